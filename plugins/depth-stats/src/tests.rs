//! The transform on synthetic frames.

use fieldlake_sdk::testing::{Recording, transform};

use super::*;

fn frames(width: i64, height: i64, frames: &[(&str, &[u8])], more: &[Column]) -> Batch {
    let (mut encoding, mut data) = (Builder::<str>::new("encoding"), Builder::<[u8]>::new("data"));
    for (name, bytes) in frames {
        encoding.push(name);
        data.push(bytes);
    }
    let size = [Column::constant::<i64>("width", width), Column::constant::<i64>("height", height)];
    Batch::new([encoding.take(), data.take()].into_iter().chain(size).chain(more.to_vec()))
}

fn counts(counts: &[u16]) -> Vec<u8> {
    counts.iter().flat_map(|count| count.to_le_bytes()).collect()
}

fn run(batch: Batch, settings: &str) -> Result<Recording> {
    transform::<DepthStats>("t", vec![batch], settings)
}

fn codes(output: &Recording) -> Vec<&str> {
    output.warnings.iter().map(|warning| &*warning.code).collect()
}

#[test]
fn statistics_agree_with_sorting_whatever_the_layout_region_and_limits() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..300 {
        let (width, height, padding) = (random.usize(1..30), random.usize(1..9), random.usize(..4));
        let (is_float, is_big) = (random.bool(), random.bool());
        let (left, top) = (random.usize(..width), random.usize(..height));
        let (right, bottom) = (random.usize(left + 1..=width), random.usize(top + 1..=height));
        let greatest = random.choice([3, 2000, u16::MAX]).unwrap();
        let near = random.u16(..greatest / 2);
        let far = random.u16(near + 1..=greatest);
        let (mut data, mut valid, mut kept) = (Vec::new(), 0.0, Vec::new());
        for y in 0..height {
            for x in 0..width {
                let count = if random.u8(..5) == 0 { 0 } else { random.u16(..=greatest) };
                let mut metres = f64::from(count) / 1000.0;
                let mut bytes = count.to_le_bytes().to_vec();
                if is_float {
                    let none = [0.0, f32::NAN, f32::INFINITY, f32::NEG_INFINITY][x % 4];
                    let float = if count == 0 { none } else { metres as f32 };
                    (metres, bytes) = (float.into(), float.to_le_bytes().to_vec());
                }
                if is_big {
                    bytes.reverse();
                }
                data.extend(bytes);
                if count > 0 && (left..right).contains(&x) && (top..bottom).contains(&y) {
                    valid += 1.0;
                    kept.extend((near..=far).contains(&count).then_some(metres));
                }
            }
            data.extend(vec![7; padding]);
        }
        let more = [
            Column::constant::<i32>("step", (data.len() / height) as i32),
            Column::constant::<i16>("is_bigendian", is_big.into()),
        ];
        let frame = (if is_float { "32FC1" } else { "16UC1" }, &data[..]);
        let [l, r] = [left, right].map(|edge| edge as f64 / width as f64);
        let [t, b] = [top, bottom].map(|edge| edge as f64 / height as f64);
        let settings = format!(
            r#"{{"near": {near}e-3, "far": {far}e-3, "percentiles": [51, 2.5],
                "region": {{"left": {l}, "right": {r}, "top": {t}, "bottom": {b}}}}}"#
        );
        let output =
            run(frames(width as i64, height as i64, &[frame; 2], &more), &settings).unwrap();

        kept.sort_by(f64::total_cmp);
        let (n, area) = (kept.len() as f64, ((right - left) * (bottom - top)) as f64);
        let mean = kept.iter().sum::<f64>() / n;
        let squares: f64 = kept.iter().map(|value| (value - mean).powi(2)).sum();
        let quantile = |q: f64| {
            let (rank, last) = (q * (n - 1.0), kept.last()?);
            let above = kept.get(rank as usize + 1).unwrap_or(last);
            Some(kept[rank as usize] * (1.0 - rank.fract()) + above * rank.fract())
        };
        for (name, expected) in [
            ("valid_share", Some(valid / area)),
            ("in_range_share", Some(n / area)),
            ("mean_m", (n > 0.0).then_some(mean)),
            ("sd_m", (n > 1.0).then(|| (squares / (n - 1.0)).sqrt())),
            ("min_m", kept.first().copied()),
            ("max_m", kept.last().copied()),
            ("median_m", quantile(0.5)),
            ("p51_m", quantile(0.51)),
            ("p2_5_m", quantile(0.025)),
        ] {
            let found = output.column::<f64>("t", name);
            let is_close = match (found[0], expected) {
                (Some(found), Some(expected)) => (found - expected).abs() < 1e-10,
                (found, expected) => found == expected,
            };
            assert!(is_close && found[0] == found[1], "{name}: {found:?}, not {expected:?}");
        }
    }
}

#[test]
fn the_encoding_and_the_source_decide_what_is_depth() {
    let recorded = [Column::constant::<f32>("depth_unit", 0.0001)];
    let unknown = [Column::new("depth_unit", fieldlake_sdk::Values::Unknown)];
    let unit = r#"{"unit": 0.01}"#;
    for (encoding, more, settings, expected) in [
        ("mono16", &recorded[..], "{}", Some(0.07)),
        ("mono16", &recorded, unit, Some(0.07)),
        ("mono16", &unknown, unit, Some(7.0)),
        ("16UC1", &recorded, "{}", None),
        ("16UC1", &unknown, unit, None),
        ("16UC1", &[], "{}", Some(0.7)),
        ("16UC1", &[], unit, Some(7.0)),
        ("mono16", &[], "{}", None),
        ("mono16", &[], unit, Some(7.0)),
        ("bayer_rggb16", &[], unit, None),
    ] {
        let batch = frames(1, 1, &[(encoding, &counts(&[700]))], more);
        let output = run(batch.clone(), settings).unwrap();
        if expected.is_some() {
            assert_eq!(output.column::<f64>("t", "median_m"), [expected]);
            assert!(output.warnings.is_empty() && !output.columns("t").contains(&"data"));
        } else {
            assert_eq!(output.batches, [("t".into(), batch)]);
            assert_eq!(codes(&output), ["no-frames"]);
        }
    }
    let problem = run(frames(1, 1, &[("mono16", &[1, 0])], &unknown), "{}").unwrap_err();
    assert!(problem.hint.unwrap().contains("setting `unit`"));
}

#[test]
fn rows_that_are_not_measured_keep_their_data_and_place_however_batches_are_cut() {
    let rows: [(&str, &[u8]); 5] = [
        ("16UC1", &[1, 0]),
        ("rgb8", &[1, 2, 3]),
        ("16UC1", &[9]),
        ("16UC1", &[2, 0]),
        ("16UC1", &[3, 0]),
    ];
    for size in 1..=5 {
        let batches = [&[][..]].into_iter().chain(rows.chunks(size));
        let batches = batches.map(|rows| frames(1, 1, rows, &[])).collect();
        let output = transform::<DepthStats>("t", batches, "{}").unwrap();
        let least = [Some(0.001), None, None, Some(0.002), Some(0.003)];
        assert_eq!(output.column::<f64>("t", "min_m"), least);
        let data = [None, Some(rows[1].1), Some(rows[2].1), None, None];
        assert_eq!(output.column::<[u8]>("t", "data"), data);
        assert_eq!(codes(&output), ["bad-frame"]);
        assert_eq!(output.warnings[0].place.as_deref(), Some("table \"t\", row 3"));
    }
}

#[test]
fn a_batch_of_many_megabytes_keeps_its_rows_in_order() {
    let large = vec![0; 9 << 20];
    let rows = [("16UC1", &[1, 0][..]), ("x", &large), ("x", &large), ("16UC1", &[2, 0])];
    let output = run(frames(1, 1, &rows, &[Column::new("n", vec![1, 2, 3, 4])]), "{}").unwrap();
    assert_eq!(output.column::<i32>("t", "n"), [1, 2, 3, 4].map(Some));
    assert_eq!(output.column::<f64>("t", "max_m"), [Some(0.001), None, None, Some(0.002)]);
}

#[test]
fn a_size_that_lies_is_a_warning() {
    let sizes = [-1, 0, 1, 3, u32::MAX.into(), i64::MAX];
    for (width, height) in sizes.iter().flat_map(|&width| sizes.map(|height| (width, height))) {
        for step in [0, 1, u32::MAX.into(), i64::MAX] {
            let step = [Column::constant::<i64>("step", step)];
            let output = run(frames(width, height, &[("32FC1", &[1; 3])], &step), "{}").unwrap();
            assert_eq!(codes(&output), ["bad-frame", "no-frames"]);
        }
    }
}

#[test]
fn another_table_goes_on_with_its_heading() {
    let batch = Batch::new([Column::new("data", vec![1.5])]);
    let output = run(batch.clone(), "{}").unwrap();
    assert_eq!(output.batches, [("t".into(), batch)]);
    assert_eq!(output.headings, [Heading::new("t", fieldlake_sdk::Role::Data)]);
}

#[test]
fn a_table_with_no_rows_still_gets_the_columns() {
    assert_eq!(run(frames(1, 1, &[], &[]), "{}").unwrap().column::<f64>("t", "p95_m"), []);
}

#[test]
fn settings_that_make_no_sense_are_refused_by_key() {
    for (settings, key) in [
        (r#"{"near": 2, "far": 1}"#, "far"),
        (r#"{"region": {"left": 1}}"#, "region.right"),
        (r#"{"region": {"bottom": 0}}"#, "region.bottom"),
        (r#"{"percentiles": [5, 5.0]}"#, "percentiles"),
        (r#"{"unit": 0}"#, "unit"),
    ] {
        assert_eq!(run(Batch::new([]), settings).unwrap_err().place.as_deref(), Some(key));
    }
}
