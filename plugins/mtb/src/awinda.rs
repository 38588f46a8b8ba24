//! Puts each Awinda sensor's snapshots in order, and makes a row of every two consecutive ones.

use fieldlake_sdk::{Column, Problem, Result};

use crate::catalog::{BATCH_ROWS, Catalog, Gap, Sensor};
use crate::configuration::Configuration;
use crate::quantity::{self, CLIPPING};
use crate::snapshot::Snapshot;

/// Snapshots held, over all sensors, before the older half of each sensor's becomes rows. With 32
/// sensors a packet may still be 8,192 frames late; retransmissions are some hundreds late.
const HELD: usize = if cfg!(test) { 1 << 12 } else { 1 << 19 };
/// More sensors than there are bus ids.
const MOST_SENSORS: usize = 256;

pub struct Awinda {
    pub rate_hz: f64,
    tracks: Vec<Track>,
    held: usize,
    /// The frame at `time_s` 0: the second of the recording, which is the first to have a row.
    origin: Option<i64>,
}

struct Track {
    device: u32,
    sensor: Sensor,
    held: Vec<Snapshot>,
    /// The newest snapshot that is no longer held.
    last: Option<Snapshot>,
    /// Snapshots whose frame was already taken or passed. Exact repeats do not count.
    dropped: u64,
}

impl Awinda {
    pub fn new(rate_hz: f64) -> Self {
        Self { rate_hz, tracks: Vec::new(), held: 0, origin: None }
    }

    #[inline]
    pub fn push(
        &mut self,
        snapshot: Snapshot,
        configuration: &Configuration,
        catalog: &mut Catalog,
    ) -> Result<()> {
        let device = snapshot.device;
        match self.tracks.binary_search_by_key(&device, |track| track.device) {
            Ok(index) => self.tracks[index].held.push(snapshot),
            Err(_) if self.tracks.len() == MOST_SENSORS => {
                let message = format!("the snapshots name more than {MOST_SENSORS} sensors");
                return Err(Problem::new("damaged", message));
            }
            Err(index) => {
                let sensor =
                    Sensor { rate_hz: Some(self.rate_hz), ..configuration.sensor(device.into()) };
                let track = Track { device, sensor, held: vec![snapshot], last: None, dropped: 0 };
                self.tracks.insert(index, track);
            }
        }
        self.held += 1;
        if self.held == HELD {
            self.release(|held| held / 2, catalog);
        }
        Ok(())
    }

    pub fn finish(mut self, catalog: &mut Catalog) -> Vec<Sensor> {
        self.release(|held| held, catalog);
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

    /// Makes rows of the oldest so many of each sensor's snapshots.
    fn release(&mut self, share: fn(usize) -> usize, catalog: &mut Catalog) {
        for track in &mut self.tracks {
            // Stable, so that the first of two packets with one frame number counts.
            track.held.sort_by_key(|snapshot| snapshot.frame);
        }
        let first = self.tracks.iter().filter_map(|track| Some(track.held.first()?.frame)).min();
        let origin = *self.origin.get_or_insert(i64::from(first.unwrap_or(0)) + 1);
        for track in &mut self.tracks {
            let mut held = std::mem::take(&mut track.held);
            let count = share(held.len());
            for snapshots in held[..count].chunks(BATCH_ROWS) {
                track.emit(snapshots, origin, self.rate_hz, catalog);
            }
            held.drain(..count);
            track.held = held;
            self.held -= count;
        }
    }
}

impl Track {
    fn emit(&mut self, snapshots: &[Snapshot], origin: i64, rate: f64, catalog: &mut Catalog) {
        let time = |snapshot: &Snapshot| (i64::from(snapshot.frame) - origin) as f64 / rate;
        let counter = |snapshot: &Snapshot| i64::from(snapshot.frame as u16);
        let mut rows = Vec::with_capacity(snapshots.len());
        let mut motion: [Vec<f64>; 6] =
            std::array::from_fn(|_| Vec::with_capacity(snapshots.len()));
        let mut last = self.last.as_ref().map(|last| (last, last.rotation()));
        for snapshot in snapshots {
            let rotation = snapshot.rotation();
            match last {
                Some((before, _)) if snapshot.frame <= before.frame => {
                    self.dropped += u64::from(!snapshot.same_integrals(before));
                    continue;
                }
                Some((before, from)) if snapshot.frame - before.frame == 1 => {
                    let values = snapshot.since(before, [from, rotation], rate);
                    for (column, value) in motion.iter_mut().zip(values.as_flattened()) {
                        column.push(*value);
                    }
                    rows.push(snapshot);
                }
                Some((before, _)) => {
                    let lost = i64::from(snapshot.frame - before.frame - 1);
                    let gap = Gap { time_s: time(before), counter: counter(before), lost };
                    catalog.gap(&mut self.sensor, gap);
                }
                None => {}
            }
            last = Some((snapshot, rotation));
        }
        self.last = last.map(|(last, _)| *last);

        fn all<T>(rows: &[&Snapshot], value: impl Fn(&Snapshot) -> T) -> Vec<T> {
            rows.iter().map(|row| value(row)).collect()
        }
        let mut columns: Vec<Column> = vec![
            quantity::TIME.column(0, all(&rows, time)),
            quantity::COUNTER.column(0, all(&rows, counter)),
            quantity::FRAME.column(0, all(&rows, |row| i64::from(row.frame))),
            quantity::STATUS.column(0, all(&rows, Snapshot::status)),
            quantity::CLIPPED.column(0, all(&rows, |row| row.status() & CLIPPING != 0)),
        ];
        for (index, values) in motion.into_iter().enumerate() {
            columns.push([quantity::ACC, quantity::GYR][index / 3].column(index % 3, values));
        }
        columns.extend((0..3).map(|i| quantity::MAG.column(i, all(&rows, |row| row.mag(i)))));
        // Sensors without a barometer send zero.
        let pressure =
            |row: &Snapshot| if row.pressure == 0 { f64::NAN } else { row.pressure.into() };
        columns.extend(quantity::PRESSURE.sparse(0, all(&rows, pressure)));
        let rssi = |row: &Snapshot| row.rssi.map_or(f64::NAN, f64::from);
        columns.extend(quantity::RSSI.sparse(0, all(&rows, rssi)));
        catalog.samples(&mut self.sensor, rows.len(), columns);
    }
}
