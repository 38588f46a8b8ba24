//! The rows of one sensor that stores its values as they are: an MTi's packets or an export's lines.
//!
//! Adds what follows from them: times, gaps, and angles from a quaternion or a matrix.

use chrono::NaiveDate;
use fieldlake_sdk::{Builder, Column, Problem};

use crate::catalog::{BATCH_ROWS, Catalog, Gap, Sensor};
use crate::clock::{self, Clock, Readings};
use crate::quantity::{self, SLOTS};

const TIME: usize = quantity::TIME.slot();
const COUNTER: usize = quantity::COUNTER.slot();
const TICKS: usize = quantity::TICKS.slot();
const UTC: usize = quantity::UTC.slot();
const UTC_PARTS: usize = quantity::UTC_PARTS.slot();

const EULER: usize = quantity::EULER.slot();
const QUAT: usize = quantity::QUAT.slot();
const MATRIX: usize = quantity::MATRIX.slot();

pub struct Stream {
    pub sensor: Sensor,
    /// The open row: a slot for each known column and then each extra one. NaN is missing.
    pub row: Vec<f64>,
    extras: Vec<String>,
    /// Extra columns of text. Each takes a value for every row.
    pub texts: Vec<Builder<str>>,
    /// For each slot, its values up to the last that is not missing.
    columns: Vec<Vec<f64>>,
    readings: Vec<Readings>,
    given_rate: Option<f64>,
    clock: Option<Clock>,
    /// The last counter, and the packets from the first to it.
    counted: Option<(i64, i64)>,
    /// The position, counter and time of the packet that is furthest on.
    furthest: Option<(f64, i32, f64)>,
    out_of_order: u64,
}

impl Stream {
    pub fn new(sensor: Sensor, given_rate: Option<f64>) -> Self {
        Self {
            sensor,
            row: vec![f64::NAN; SLOTS],
            extras: Vec::new(),
            texts: Vec::new(),
            columns: vec![Vec::new(); SLOTS],
            readings: Vec::new(),
            given_rate,
            clock: None,
            counted: None,
            furthest: None,
            out_of_order: 0,
        }
    }

    /// Adds a column of numbers that is no known quantity, and gives its slot.
    pub fn extra(&mut self, name: String) -> usize {
        self.extras.push(name);
        self.columns.push(Vec::new());
        self.row.push(f64::NAN);
        self.row.len() - 1
    }

    pub fn end_row(&mut self, catalog: &mut Catalog) {
        derive(&mut self.row);
        let index = self.readings.len();
        let position = match (self.row[COUNTER], self.counted) {
            (counter, None) if counter.is_nan() => (self.sensor.samples + index as i64) as f64,
            (counter, _) if counter.is_nan() => f64::NAN,
            (counter, counted) => {
                let counter = counter as i64;
                let (last, total) =
                    counted.unwrap_or((counter, self.sensor.samples + index as i64));
                let total = total + clock::counted(last, counter);
                self.counted = Some((counter, total));
                total as f64
            }
        };
        self.readings.push(Readings { position, ticks: self.row[TICKS], utc: self.row[UTC] });
        for (value, column) in self.row.iter_mut().zip(&mut self.columns) {
            if !value.is_nan() {
                if column.len() < index {
                    column.resize(index, f64::NAN);
                }
                column.push(std::mem::replace(value, f64::NAN));
            }
        }
        if self.readings.len() == BATCH_ROWS {
            self.emit(catalog);
        }
    }

    pub fn finish(mut self, catalog: &mut Catalog) -> Sensor {
        self.emit(catalog);
        if self.sensor.samples > 0 && matches!(self.clock, Some(Clock::Unknown)) {
            let message = "the file states neither a rate nor times, so `time_s` is missing";
            catalog
                .output
                .warn(Problem::new("no-rate", message).hint(
                    "give its rate in the setting `rate_hz`, or ingest the .mtb log instead",
                ));
        }
        if self.out_of_order > 0 {
            let message = format!(
                "the counter repeats or goes back in {} row(s), which are kept where they stand",
                self.out_of_order
            );
            catalog.output.warn(Problem::new("out-of-order", message));
        }
        self.sensor
    }

    fn emit(&mut self, catalog: &mut Catalog) {
        let readings = std::mem::take(&mut self.readings);
        let stated = self.sensor.rate_hz;
        let clock =
            self.clock.get_or_insert_with(|| Clock::choose(&readings, stated, self.given_rate));
        let times: Vec<f64> = readings.iter().map(|row| clock.time(row)).collect();
        self.sensor.rate_hz = stated.or_else(|| clock.rate(&readings, &times));
        if !matches!(clock, Clock::Ticks(_)) {
            self.columns[TICKS]
                .iter_mut()
                .filter(|tick| **tick == 0.0)
                .for_each(|tick| *tick = f64::NAN);
        }
        self.find_gaps(&readings, &times, catalog);
        self.columns[TIME] = times;

        let mut take = |slot: usize| {
            let mut values = std::mem::take(&mut self.columns[slot]);
            if !values.is_empty() {
                values.resize(readings.len(), f64::NAN);
            }
            values
        };
        let mut columns = Vec::new();
        for (quantity, slot) in quantity::slotted() {
            let parts = 0..quantity.names.len();
            columns.extend(parts.filter_map(|part| quantity.sparse(part, take(slot + part))));
        }
        for (name, slot) in self.extras.iter().zip(SLOTS..) {
            columns.extend(quantity::sparse(take(slot), |values| Column::new(name, values)));
        }
        columns.extend(self.texts.iter_mut().map(Builder::take));
        catalog.samples(&mut self.sensor, readings.len(), columns);
    }

    fn find_gaps(&mut self, readings: &[Readings], times: &[f64], catalog: &mut Catalog) {
        for ((row, &time), &counter) in readings.iter().zip(times).zip(&self.columns[COUNTER]) {
            match self.furthest {
                _ if counter.is_nan() => continue,
                Some((position, ..)) if row.position <= position => {
                    self.out_of_order += 1;
                    continue;
                }
                Some((position, counter, time_s)) if row.position > position + 1.0 => {
                    let lost = (row.position - position) as i64 - 1;
                    catalog.gap(&mut self.sensor, Gap { time_s, counter, lost });
                }
                _ => {}
            }
            self.furthest = Some((row.position, counter as i32, time));
        }
    }
}

/// Fills the slots that follow from others.
fn derive(row: &mut [f64]) {
    let parts = &mut row[UTC_PARTS..][..7];
    let utc = instant(parts);
    parts.fill(f64::NAN);
    row[UTC] = utc.unwrap_or(f64::NAN);

    if row[EULER..][..3].iter().all(|angle| angle.is_nan()) {
        // The first column of the rotation matrix, and the rest of its last row.
        let [m11, m21, m31, m32, m33] = match (&row[QUAT..][..4], &row[MATRIX..][..9]) {
            (&[w, x, y, z], _) if !w.is_nan() => [
                1.0 - 2.0 * (y * y + z * z),
                2.0 * (w * z + x * y),
                2.0 * (z * x - w * y),
                2.0 * (w * x + y * z),
                1.0 - 2.0 * (x * x + y * y),
            ],
            (_, m) if !m[0].is_nan() => [m[0], m[1], m[2], m[5], m[8]],
            _ => return,
        };
        let angles = [m32.atan2(m33), (-m31).clamp(-1.0, 1.0).asin(), m21.atan2(m11)];
        row[EULER..][..3].copy_from_slice(&angles.map(f64::to_degrees));
    }
}

/// Microseconds since 1970. A device whose clock was never set counts from that year.
fn instant(parts: &[f64]) -> Option<f64> {
    let &[nano, year, month, day, hour, minute, second] = parts else { return None };
    if year.is_nan() || year <= 1970.0 {
        return None;
    }
    let date = NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)?;
    let midnight = date.and_hms_opt(0, 0, 0)?.and_utc().timestamp() as f64;
    Some((midnight + hour * 3600.0 + minute * 60.0 + second) * 1e6 + (nano / 1e3).round())
}
