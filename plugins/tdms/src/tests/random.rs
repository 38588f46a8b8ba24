//! Random valid files, read back whole, cut anywhere, and with any byte changed.

use fastrand::Rng;

use super::*;

const CHANNELS: usize = 6;

/// Channel `n` is named `n`, and its type follows from that. Values are small numbers, or their digits.
#[derive(Default)]
struct Model {
    bytes: Vec<u8>,
    values: [Vec<u8>; CHANNELS],
    /// The object list: each channel, and whether it has data.
    list: Vec<(usize, bool)>,
    /// Each channel's values in a chunk, by its last index.
    counts: [Option<usize>; CHANNELS],
}

fn group(channel: usize) -> &'static str {
    ["g", "h"][channel % 2]
}

enum Mention {
    New,
    Same,
    None,
}

fn add(segment: Segment, channel: usize, mention: Mention, values: &[u8]) -> Segment {
    let (group, name) = (group(channel), &channel.to_string());
    macro_rules! typed {
        ($values:expr) => {{
            let values: Vec<_> = $values.collect();
            match mention {
                Mention::New => segment.channel(group, name, &values),
                Mention::Same => segment.same(group, name, &values),
                Mention::None => segment.unlisted(&values),
            }
        }};
    }
    let digits: Vec<String> = values.iter().map(|value| format!("{value:03}")).collect();
    let values = values.iter().copied();
    match channel {
        0 => typed!(values),
        1 | 2 => typed!(values.map(i16::from)),
        3 | 4 => typed!(values.map(f64::from)),
        _ => typed!(digits.iter().map(String::as_str)),
    }
}

fn read(output: &Recording, channel: usize) -> Vec<u8> {
    let (table, name) = (group(channel), &channel.to_string());
    if !output.columns(table).contains(&name.as_str()) {
        return Vec::new();
    }
    let column: Vec<Option<u8>> = match channel {
        0..=2 => output
            .column::<i16>(table, name)
            .iter()
            .map(|value| value.map(|value| value as u8))
            .collect(),
        3 | 4 => output
            .column::<f64>(table, name)
            .iter()
            .map(|value| value.map(|value| value as u8))
            .collect(),
        _ => output
            .column::<str>(table, name)
            .iter()
            .map(|value| value.map(|value| value.parse().unwrap()))
            .collect(),
    };
    assert!(column.is_sorted_by_key(Option::is_none), "a gap comes before a value");
    column.into_iter().flatten().collect()
}

impl Model {
    fn add_segment(&mut self, rng: &mut Rng) {
        let chunks = rng.usize(1..4);
        let mut segment = Segment::new().big_endian(rng.bool()).chunks(chunks);
        let style = rng.u8(..4);
        if style == 0 {
            self.list.clear();
        } else {
            segment = if style == 1 { segment.continued() } else { segment.without_metadata() };
        }
        let carried = self.list.len();
        let unlisted: Vec<usize> = (0..CHANNELS)
            .filter(|&channel| self.list.iter().all(|listed| listed.0 != channel))
            .collect();
        self.list.extend(
            unlisted.into_iter().filter(|_| style < 2 && rng.bool()).map(|channel| (channel, true)),
        );
        rng.shuffle(&mut self.list[carried..]);

        let usual_count = rng.usize(..4);
        for (position, (channel, has_data)) in self.list.iter_mut().enumerate() {
            let mention = match rng.u8(..4) {
                _ if style >= 2 || (position < carried && rng.bool()) => Mention::None,
                0 => {
                    (segment, *has_data) =
                        (segment.object(&[group(*channel), &channel.to_string()]), false);
                    continue;
                }
                1 if self.counts[*channel].is_some() => Mention::Same,
                choice => {
                    self.counts[*channel] =
                        Some(if choice == 2 { rng.usize(..5) } else { usual_count });
                    Mention::New
                }
            };
            *has_data |= !matches!(mention, Mention::None);
            if *has_data {
                let values: Vec<u8> =
                    (0..self.counts[*channel].unwrap() * chunks).map(|_| rng.u8(..)).collect();
                segment = add(segment, *channel, mention, &values);
                self.values[*channel].extend(values);
            }
        }
        let present: Vec<usize> =
            self.list.iter().filter(|listed| listed.1).map(|listed| listed.0).collect();
        let even = present
            .iter()
            .all(|&channel| channel < 5 && self.counts[channel] == self.counts[present[0]]);
        self.bytes.extend(segment.interleaved(even && rng.bool()).bytes());
    }

    fn random(rng: &mut Rng) -> Self {
        let mut model = Self::default();
        (0..rng.usize(1..12)).for_each(|_| model.add_segment(rng));
        model
    }
}

#[test]
fn random_files_read_back() {
    for seed in 0..2000 {
        let model = Model::random(&mut Rng::with_seed(seed));
        let output =
            try_decode(&model.bytes).unwrap_or_else(|problem| panic!("seed {seed}: {problem:?}"));
        assert_eq!(
            std::array::from_fn(|channel| read(&output, channel)),
            model.values,
            "seed {seed}"
        );
        assert_eq!(warnings(&output), [""; 0], "seed {seed}");
    }
}

#[test]
fn a_file_cut_anywhere_gives_the_start_of_each_channel() {
    for seed in 0..2000 {
        let rng = &mut Rng::with_seed(seed);
        let model = Model::random(rng);
        let cut = &model.bytes[..rng.usize(4..model.bytes.len())];
        let output = match try_decode(cut) {
            Ok(output) => output,
            Err(problem) => {
                assert_eq!(
                    (&*problem.code, problem.place.as_deref()),
                    ("truncated", Some("byte 0")),
                    "seed {seed}"
                );
                continue;
            }
        };
        for (channel, values) in model.values.iter().enumerate() {
            assert!(values.starts_with(&read(&output, channel)), "seed {seed}, channel {channel}");
        }
        let between_segments = model.bytes[cut.len()..].starts_with(b"TDSm");
        assert_eq!(
            warnings(&output),
            ["truncated"][..usize::from(!between_segments)],
            "seed {seed}"
        );
    }
}

#[test]
fn changed_bytes_end_in_rows_or_in_a_problem_with_a_place() {
    for seed in 0..6000 {
        let rng = &mut Rng::with_seed(seed);
        let mut bytes = Model::random(rng).bytes;
        for _ in 0..rng.usize(1..4) {
            let position = rng.usize(..bytes.len());
            bytes[position] = [0, 0xFF, rng.u8(..)][rng.usize(..3)];
        }
        if let Err(problem) = try_decode(&bytes) {
            assert!(problem.place.is_some(), "seed {seed}: {problem:?}");
        }
    }
}
