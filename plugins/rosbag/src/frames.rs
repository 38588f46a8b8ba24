//! One RealSense stream: its frames, each joined to the metadata that is recorded apart from it.
//!
//! The two share only a record time, and in a snapshot so do all frames. So the nth frame with a
//! time gets the nth set of metadata with that time, whichever of them comes first in the file.

use std::collections::{BTreeMap, VecDeque};

use fieldlake_sdk::{Batch, Builder, Column, Instant, Output};

use crate::container::Message;
use crate::names::snake;
use crate::table::{BATCH_BYTES, Flaw, Table, depth_units};

pub const STRAY_METADATA: &str = "stray_metadata";
/// How many bytes of frames wait for their metadata, or of metadata for its frames.
const PATIENCE: usize = 24 << 20;
/// What a key and its value weigh beyond their text.
const PAIR_BYTES: usize = 64;

/// Metadata that also gets a column of whole numbers: key, column and unit.
const NUMBERS: [(&str, &str, Option<&str>); 7] = [
    ("frame_counter", "frame_counter", None),
    ("frame_timestamp", "frame_timestamp_us", Some("us")),
    ("sensor_timestamp", "sensor_timestamp_us", Some("us")),
    ("time_of_arrival", "time_of_arrival_ms", Some("ms")),
    ("backend_timestamp", "backend_timestamp_ms", Some("ms")),
    ("actual_exposure", "actual_exposure", None),
    ("gain_level", "gain_level", None),
];

/// One frame's keys and values.
#[derive(Default)]
struct Metadata(Vec<(String, String)>);

impl Metadata {
    /// Releases of the SDK spell a key `Frame Counter` or `FRAME_COUNTER`.
    fn get(&self, name: &str) -> Option<&str> {
        let plain = |byte: u8| if byte == b' ' { b'_' } else { byte.to_ascii_lowercase() };
        let named = |key: &str| key.len() == name.len() && key.bytes().map(plain).eq(name.bytes());
        self.0.iter().find(|(key, _)| named(key)).map(|(_, value)| value.trim())
    }

    /// From milliseconds since 1970.
    fn instant(&self, name: &str) -> Option<Instant> {
        let milliseconds: f64 = self.get(name)?.parse().ok()?;
        plausible((milliseconds * 1e3).round() as i64)
    }

    fn bytes(&self) -> usize {
        self.0.iter().map(|(key, value)| key.len() + value.len() + PAIR_BYTES).sum()
    }
}

/// A time before 2001 or after 2286 counts from something other than 1970.
fn plausible(microseconds: i64) -> Option<Instant> {
    (10i64.pow(15)..10i64.pow(16)).contains(&microseconds).then_some(Instant(microseconds))
}

#[derive(Default)]
pub struct Stream {
    pub name: String,
    depth: bool,
    images: bool,
    /// `None` until its first frame.
    table: Option<Table>,
    /// How many of the last frames held share a record time.
    alike: usize,
    metadata: BTreeMap<i64, VecDeque<Metadata>>,
    metadata_bytes: usize,
}

/// A sensor's `Depth Units`, by the record time from which each holds.
pub type Units = BTreeMap<i64, Option<f64>>;

impl Stream {
    pub fn new(name: String, depth: bool) -> Self {
        Self { name, depth, ..Self::default() }
    }

    /// Gives the stream its frames' table and says its name, unless it already has one.
    pub fn open(&mut self, table: Table, images: bool) -> Option<&str> {
        self.table.is_none().then(|| {
            (self.table, self.images) = (Some(table), images);
            &*self.name
        })
    }

    pub fn frame(
        &mut self,
        message: Message,
        units: Option<&Units>,
        output: &mut Output,
    ) -> Option<Flaw> {
        // Metadata usually follows its frame, so a batch is complete only when the next one starts.
        let table = self.table.as_ref()?;
        if table.bytes >= BATCH_BYTES {
            let sets = table.times.last().and_then(|time| self.metadata.get(time));
            let described = sets.is_some_and(|sets| sets.len() >= self.alike);
            let scaled = !self.depth || units.is_some() || table.has_unit();
            if (described && scaled) || table.bytes + message.data.len() >= PATIENCE {
                self.emit(true, units, output);
            }
        }
        let table = self.table.as_mut()?;
        let (rows, before) = (table.times.len(), table.times.last().copied());
        let flaw = table.push(message);
        if table.times.len() > rows {
            self.alike = if before == Some(message.time) { self.alike + 1 } else { 1 };
        }
        flaw
    }

    pub fn describe(&mut self, time: i64, key: String, value: String) {
        self.metadata_bytes += key.len() + value.len() + PAIR_BYTES;
        let sets = self.metadata.entry(time).or_default();
        // Each frame's metadata starts with the same key.
        match sets.back_mut() {
            Some(Metadata(pairs)) if pairs[0].0 != key => pairs.push((key, value)),
            _ => sets.push_back(Metadata(vec![(key, value)])),
        }
    }

    pub fn is_overdue(&self) -> bool {
        self.metadata_bytes > PATIENCE
    }

    pub fn emit(&mut self, again: bool, units: Option<&Units>, output: &mut Output) {
        let Some(table) = self.table.as_mut().filter(|table| !table.times.is_empty()) else {
            return;
        };
        let times = table.times.clone();
        let mut rows = Batch::new(table.take(again));
        let sets: Vec<Metadata> = times.iter().map(|&time| self.claim(time)).collect();
        for column in &mut rows.columns {
            match &*column.name {
                "header_seq" => column.name = "frame_number".into(),
                "header_stamp_ns" => column.name = "stamp_ns".into(),
                _ => {}
            }
        }
        let clocks = clocks(rows.column("stamp_ns"), &sets);
        rows.columns.splice(1..1, clocks);
        if self.images {
            let own = rows.columns.pop_if(|column| column.name == "depth_unit");
            let unit = |(row, &time): (usize, &i64)| {
                let option = || *units?.range(..=time).next_back().or(units?.first_key_value())?.1;
                own.as_ref()
                    .and_then(|own| own.get::<f64>(row))
                    .or_else(option)
                    .filter(|_| self.depth)
            };
            rows.columns.push(depth_units(times.iter().enumerate().map(unit)));
        }
        for (key, name, unit) in NUMBERS {
            let mut numbers = Builder::<i64>::new(name);
            sets.iter()
                .for_each(|set| numbers.push_option(set.get(key).and_then(|n| n.parse().ok())));
            rows.columns.push(Column { unit: unit.map(Into::into), ..numbers.take() });
        }
        rows.columns.extend(lists(&sets));
        // Only a definition that is not the stock one can have a field with one of these names.
        let mut names = crate::names::Names::default();
        rows.columns.iter_mut().for_each(|column| column.name = names.claim(&column.name));
        output.emit_batch(&self.name, rows);
    }

    fn claim(&mut self, time: i64) -> Metadata {
        let Some(sets) = self.metadata.get_mut(&time) else { return Metadata::default() };
        let set = sets.pop_front().unwrap_or_default();
        if sets.is_empty() {
            self.metadata.remove(&time);
        }
        self.metadata_bytes -= set.bytes();
        set
    }

    /// Gives up on the metadata that no frame has claimed.
    pub fn strays(&mut self) -> Option<Vec<Column>> {
        self.metadata_bytes = 0;
        let all = std::mem::take(&mut self.metadata).into_iter();
        let (times, sets): (Vec<i64>, Vec<Metadata>) =
            all.flat_map(|(time, sets)| sets.into_iter().map(move |set| (time, set))).unzip();
        let stream = Column::constant::<str>("stream", &self.name);
        let [keys, values] = lists(&sets);
        let times = Column::new("time_ns", times).unit("ns").axis();
        (!sets.is_empty()).then(|| vec![stream, times, keys, values])
    }
}

fn clocks(stamps: Option<&Column>, sets: &[Metadata]) -> [Column; 3] {
    let [mut wall, mut system] = ["wall_time", "system_time"].map(Builder::<Instant>::new);
    let mut domains = Builder::<str>::new("timestamp_domain");
    for (row, set) in sets.iter().enumerate() {
        let (domain, host) = (set.get("timestamp_domain"), set.instant("system_time"));
        let unix =
            domain.is_some_and(|domain| matches!(&*snake(domain), "system_time" | "global_time"));
        let stamp =
            stamps.filter(|_| unix).and_then(|stamps| plausible(stamps.get::<i64>(row)? / 1000));
        wall.push_option(stamp.or(host).or_else(|| set.instant("time_of_arrival")));
        system.push_option(host);
        domains.push_option(domain);
    }
    [wall.take().axis(), system.take(), domains.take()]
}

fn lists(sets: &[Metadata]) -> [Column; 2] {
    let [mut keys, mut values] = ["metadata_keys", "metadata_values"].map(Builder::<str>::new);
    let mut ends = Vec::new();
    for Metadata(pairs) in sets {
        for (key, value) in pairs {
            keys.push(key);
            values.push(value);
        }
        ends.push(keys.len() as u32);
    }
    [keys.take().lists(ends.clone()), values.take().lists(ends)]
}
