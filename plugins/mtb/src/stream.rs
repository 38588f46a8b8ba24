//! The rows of one sensor that stores its values as they are: an MTi's packets or an export's lines.
//!
//! Adds what follows from them: times, gaps, and angles from a quaternion or a matrix.

use std::ops::Range;

use chrono::NaiveDate;
use fieldlake_sdk::{Builder, Column, Problem};

use crate::angles;
use crate::catalog::{BATCH_ROWS, Catalog, Gap, Sensor};
use crate::clock::{self, Clock, Readings};
use crate::quantity::{self, SLOTS};
use crate::singles::Singles;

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
    /// Groups of slots that are missing in a row where all of them are zero.
    pub never_zero: Vec<Range<usize>>,
    extras: Vec<String>,
    /// Extra columns of text. Each takes a value for every row.
    pub texts: Vec<Builder<str>>,
    /// A slot for each known column and then each extra one, with its values up to the last that
    /// was set. NaN is missing.
    columns: Vec<Vec<f64>>,
    /// In place of `columns` for the quantities that are `float32`, by their first slots.
    singles: Vec<Singles>,
    /// The batch's ended rows, and so the index of the open one.
    rows: usize,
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
            never_zero: Vec::new(),
            extras: Vec::new(),
            texts: Vec::new(),
            columns: vec![Vec::new(); SLOTS],
            singles: vec![Singles::default(); SLOTS],
            rows: 0,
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
        self.columns.len() - 1
    }

    /// Whether a slot of the open row was set.
    pub fn has(&self, slot: usize) -> bool {
        self.columns[slot].len() > self.rows
    }

    #[inline(always)]
    pub fn set(&mut self, slot: usize, value: f64) {
        put(&mut self.columns[slot], self.rows, value);
    }

    /// Sets consecutive slots of the open row.
    pub fn set_all(&mut self, first: usize, values: impl Iterator<Item = f64>) {
        values.zip(first..).for_each(|(value, slot)| self.set(slot, value));
    }

    /// Sets all of a `float32` quantity in the open row.
    #[inline(always)]
    pub fn set_singles(&mut self, first: usize, item: &[u8]) {
        self.singles[first].put(self.rows, item);
    }

    #[inline]
    pub fn end_row(&mut self, catalog: &mut Catalog) {
        self.rows += 1;
        if self.rows == BATCH_ROWS {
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

    #[inline(never)]
    fn emit(&mut self, catalog: &mut Catalog) {
        let rows = std::mem::take(&mut self.rows);
        self.drop_placeholders(rows);
        let mut singles = vec![Vec::new(); SLOTS];
        for (quantity, slot) in quantity::slotted() {
            singles[slot] = self.singles[slot].take(rows, quantity.names.len());
        }
        self.derive(&singles);
        let readings = self.readings(rows);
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
            let next = Vec::with_capacity(self.columns[slot].len());
            let mut values = std::mem::replace(&mut self.columns[slot], next);
            if !values.is_empty() {
                values.resize(rows, f64::NAN);
            }
            values
        };
        let mut columns = Vec::new();
        for (quantity, slot) in quantity::slotted() {
            let parts = 0..quantity.names.len();
            columns.extend(parts.filter_map(|part| quantity.sparse(part, take(slot + part))));
            for (part, values) in singles[slot].drain(..).enumerate() {
                columns.extend(quantity::sparse(values, |values| quantity.column(part, values)));
            }
        }
        for (name, slot) in self.extras.iter().zip(SLOTS..) {
            columns.extend(quantity::sparse(take(slot), |values| Column::new(name, values)));
        }
        columns.extend(self.texts.iter_mut().map(Builder::take));
        catalog.samples(&mut self.sensor, rows, columns);
    }

    fn drop_placeholders(&mut self, rows: usize) {
        for slots in &self.never_zero {
            let columns = &mut self.columns[slots.clone()];
            for row in 0..rows {
                if !columns.iter().any(|column| get(column, row).abs() > 0.0) {
                    let values = columns.iter_mut().filter_map(|column| column.get_mut(row));
                    values.for_each(|value| *value = f64::NAN);
                }
            }
        }
    }

    /// Fills the columns that follow from others.
    fn derive(&mut self, singles: &[Vec<Vec<f32>>]) {
        let parts = &mut self.columns[UTC_PARTS..][..7];
        let utc = |row| instant(std::array::from_fn(|part| get(&parts[part], row)));
        let utc = (0..parts[1].len()).map(|row| utc(row).unwrap_or(f64::NAN)).collect();
        parts.iter_mut().for_each(Vec::clear);
        self.columns[UTC] = utc;

        let slots = [EULER..EULER + 3, QUAT..QUAT + 4, MATRIX..MATRIX + 9];
        let [euler, quaternion, matrix] =
            self.columns.get_disjoint_mut(slots).expect("each quantity has its own slots");
        // A quantity is of one type or the other, so one of each pair has no rows.
        angles::from_quaternion(euler, quaternion);
        angles::from_quaternion(euler, &singles[QUAT]);
        angles::from_matrix(euler, matrix);
        angles::from_matrix(euler, &singles[MATRIX]);
    }

    fn readings(&mut self, rows: usize) -> Vec<Readings> {
        let [counters, ticks, utc] = [COUNTER, TICKS, UTC].map(|slot| &self.columns[slot][..]);
        let reading = |row: usize| {
            let index = self.sensor.samples + row as i64;
            let position = match (get(counters, row), self.counted) {
                (counter, None) if counter.is_nan() => index as f64,
                (counter, _) if counter.is_nan() => f64::NAN,
                (counter, counted) => {
                    let counter = counter as i64;
                    let (last, total) = counted.unwrap_or((counter, index));
                    let total = total + clock::counted(last, counter);
                    self.counted = Some((counter, total));
                    total as f64
                }
            };
            Readings { position, ticks: get(ticks, row), utc: get(utc, row) }
        };
        (0..rows).map(reading).collect()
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

#[inline(always)]
fn get(column: &[f64], row: usize) -> f64 {
    column.get(row).copied().unwrap_or(f64::NAN)
}

/// Makes a value the column's last. Of two for one row, the second counts.
#[inline(always)]
fn put(column: &mut Vec<f64>, row: usize, value: f64) {
    #[cold]
    #[inline(never)]
    fn put_elsewhere(column: &mut Vec<f64>, row: usize, value: f64) {
        column.resize(row, f64::NAN);
        column.push(value);
    }
    if column.len() == row && row < column.capacity() {
        column.push(value);
    } else {
        put_elsewhere(column, row, value);
    }
}

/// Microseconds since 1970. A device whose clock was never set counts from that year.
fn instant([nano, year, month, day, hour, minute, second]: [f64; 7]) -> Option<f64> {
    if year.is_nan() || year <= 1970.0 {
        return None;
    }
    let date = NaiveDate::from_ymd_opt(year as i32, month as u32, day as u32)?;
    let midnight = date.and_hms_opt(0, 0, 0)?.and_utc().timestamp() as f64;
    Some((midnight + hour * 3600.0 + minute * 60.0 + second) * 1e6 + (nano / 1e3).round())
}
