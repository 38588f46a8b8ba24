//! Makes a row of every two consecutive snapshots of an Awinda sensor.

use fieldlake_sdk::{Column, Problem, Result};

use crate::catalog::{BATCH_ROWS, Catalog, Gap, Sensor};
use crate::configuration::Configuration;
use crate::quantity;
use crate::queue::Queue;
use crate::snapshot::{self, Snapshot};

/// How many newer packets of its sensor may come before a packet that is still put in its place.
/// A sensor's own buffer is far shorter; retransmissions are some hundreds late.
const LATEST: usize = if cfg!(test) { 1 << 10 } else { 1 << 14 };
/// More sensors than there are bus ids.
const MOST_SENSORS: usize = 256;

pub struct Awinda {
    pub rate_hz: f64,
    tracks: Vec<Track>,
    /// The frame at `time_s` 0: the second of the recording, which is the first to have a row.
    origin: Option<i64>,
}

struct Track {
    device: u32,
    sensor: Sensor,
    queue: Queue,
    /// The newest snapshot that has left the queue.
    last: Option<Snapshot>,
    /// Snapshots whose frame was already taken or passed. Exact repeats do not count.
    dropped: u64,
}

impl Awinda {
    pub fn new(rate_hz: f64) -> Self {
        Self { rate_hz, tracks: Vec::new(), origin: None }
    }

    #[inline]
    pub fn push(
        &mut self,
        snapshot: Snapshot,
        configuration: &Configuration,
        catalog: &mut Catalog,
    ) -> Result<()> {
        let index = match self.tracks.iter().position(|track| track.device == snapshot.device) {
            Some(index) => index,
            None => self.add(snapshot.device, configuration)?,
        };
        let queue = &mut self.tracks[index].queue;
        queue.push(snapshot);
        if queue.len() == LATEST + BATCH_ROWS {
            self.release(index, catalog);
        }
        Ok(())
    }

    #[cold]
    fn add(&mut self, device: u32, configuration: &Configuration) -> Result<usize> {
        if self.tracks.len() == MOST_SENSORS {
            let message = format!("the snapshots name more than {MOST_SENSORS} sensors");
            return Err(Problem::new("damaged", message));
        }
        let sensor = Sensor { rate_hz: Some(self.rate_hz), ..configuration.sensor(device.into()) };
        let track = Track { device, sensor, queue: Queue::default(), last: None, dropped: 0 };
        let index = self.tracks.partition_point(|track| track.device < device);
        self.tracks.insert(index, track);
        Ok(index)
    }

    pub fn finish(mut self, catalog: &mut Catalog) -> Vec<Sensor> {
        for index in 0..self.tracks.len() {
            while self.tracks[index].queue.len() > 0 {
                self.release(index, catalog);
            }
        }
        let dropped: u64 = self.tracks.iter().map(|track| track.dropped).sum();
        if dropped > 0 {
            let message = format!(
                "left out {dropped} packet(s) that reuse a frame number or came too late to be placed"
            );
            catalog.output.warn(
                Problem::new("out-of-order", message)
                    .hint("if logs were joined into this file, ingest them apart"),
            );
        }
        self.tracks.into_iter().map(|track| track.sensor).collect()
    }

    /// Makes a batch of a sensor's oldest snapshots.
    #[inline(never)]
    fn release(&mut self, index: usize, catalog: &mut Catalog) {
        let first = || self.tracks.iter().filter_map(|track| track.queue.first_frame()).min();
        let origin = *self.origin.get_or_insert_with(|| i64::from(first().unwrap_or(0)) + 1);
        let rate = self.rate_hz;
        let time = |snapshot: &Snapshot| (i64::from(snapshot.frame) - origin) as f64 / rate;
        let Track { sensor, queue, last, dropped, .. } = &mut self.tracks[index];
        sensor.zero_frame = Some(origin);
        queue.release(BATCH_ROWS, |oldest| {
            let mut distinct: Vec<&Snapshot> = Vec::with_capacity(oldest.len() + 1);
            distinct.extend(last.as_ref());
            let mut rows = Vec::with_capacity(oldest.len());
            for &snapshot in oldest {
                match distinct.last() {
                    Some(before) if snapshot.frame <= before.frame => {
                        *dropped += u64::from(!snapshot.same_integrals(before));
                        continue;
                    }
                    Some(before) if snapshot.follows(before) => rows.push(snapshot),
                    Some(before) => {
                        let lost = i64::from(snapshot.frame - before.frame - 1);
                        catalog.gap(
                            sensor,
                            Gap { time_s: time(before), counter: before.counter(), lost },
                        );
                    }
                    None => {}
                }
                distinct.push(snapshot);
            }
            let mut columns = stored(&rows);
            columns.push(quantity::TIME.column(0, all(&rows, time)));
            for (index, values) in snapshot::motion(&distinct, rate).into_iter().enumerate() {
                columns.push([quantity::ACC, quantity::GYR][index / 3].column(index % 3, values));
            }
            catalog.samples(sensor, rows.len(), columns);
            *last = distinct.last().map(|snapshot| **snapshot);
        });
    }
}

/// The columns that each snapshot gives by itself.
fn stored(rows: &[&Snapshot]) -> Vec<Column> {
    // Sensors without a barometer send zero, and no signal has the strength zero.
    let pressure = quantity::PRESSURE.column(0, all(rows, |row| f64::from(row.pressure)));
    let rssi = quantity::RSSI.column(0, all(rows, |row| i32::from(row.rssi)));
    let mut columns = vec![
        quantity::COUNTER.column(0, all(rows, Snapshot::counter)),
        quantity::STATUS.column(0, all(rows, Snapshot::status)),
    ];
    columns.extend(
        quantity::present(rows, |row| row.pressure != 0)
            .map(|present| Column { present, ..pressure }),
    );
    columns.extend(
        quantity::present(rows, |row| row.rssi != 0).map(|present| Column { present, ..rssi }),
    );
    columns.extend((0..3).map(|axis| quantity::MAG.column(axis, all(rows, |row| row.mag(axis)))));
    columns
}

fn all<T>(rows: &[&Snapshot], value: impl Fn(&Snapshot) -> T) -> Vec<T> {
    rows.iter().map(|row| value(row)).collect()
}
