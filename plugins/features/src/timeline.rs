//! How long rows last: the time axis, its usual step and its gaps.

use std::borrow::Cow;

use fieldlake_sdk::{Column, Key, Values};

use crate::cell::Model;

/// Unless the user says otherwise, a step longer than so many usual ones is a gap.
const GAP_STEPS: f64 = 5.0;

/// One table's time column.
#[derive(Default)]
pub struct Axis {
    pub model: Model,
    /// The first date or timestamp. Seconds are counted from it, which keeps their digits.
    origin: Option<i128>,
}

/// Microseconds in one step of a date or a timestamp.
fn tick(column: &Column) -> Option<f64> {
    match column.values {
        Values::Date(_) => Some(86_400e6),
        Values::Instant(_) | Values::LocalTime(_) => Some(1.0),
        _ => None,
    }
}

impl Axis {
    /// NaN where a row has no time. `None` if the column cannot be a time.
    pub fn read<'a>(&mut self, column: &'a Column, rows: usize) -> Option<Cow<'a, [f64]>> {
        self.model.learn(column);
        let (micros, per_unit) = match (tick(column), &column.values) {
            (Some(micros), _) => (micros, 1e6),
            // Nanoseconds since 1970 have more digits than a float.
            (None, Values::Int64(_) | Values::Uint64(_)) => (1.0, 1.0),
            (None, _) => return column.numbers(rows),
        };
        let time = |row| match column.key(row) {
            Key::Integer(ticks) => {
                (ticks - *self.origin.get_or_insert(ticks)) as f64 * micros / per_unit
            }
            _ => f64::NAN,
        };
        Some((0..rows).map(time).collect())
    }

    pub fn unit(&self) -> Option<&str> {
        self.model.0.as_ref().and_then(tick).map(|_| "s").or(self.model.unit())
    }
}

/// Steps of nearly one length. The usual step is known only at the end, so all are tallied.
#[derive(Clone, Default)]
struct Bin {
    /// The exponent and the first four bits of the steps' length, and whether they exceed `max_gap`.
    key: (u64, bool),
    count: u64,
    length: f64,
    weight: f64,
    area: f64,
}

/// The sum of each row's weight times its duration.
#[derive(Clone, Default)]
pub struct Timeline {
    /// Shortest first.
    bins: Vec<Bin>,
    recent: usize,
    /// The time and weight of the row before.
    last: Option<(f64, f64)>,
    weighed: bool,
}

pub struct Backwards;

impl Timeline {
    /// A weight of NaN counts for nothing, and a row whose time is not finite is left out.
    #[inline]
    pub fn add(&mut self, time: f64, weight: f64, max_gap: Option<f64>) -> Result<(), Backwards> {
        if !time.is_finite() {
            return Ok(());
        }
        self.weighed |= !weight.is_nan();
        let row = (time, if weight.is_nan() { 0.0 } else { weight });
        let Some((before, weight)) = self.last.replace(row) else { return Ok(()) };
        let step = time - before;
        if step <= 0.0 {
            return if step < 0.0 { Err(Backwards) } else { Ok(()) };
        }
        // Rounding in the times must not make a gap of a step that equals `max_gap`.
        let key = (step.to_bits() >> 48, max_gap.is_some_and(|most| step > most * (1.0 + 1e-6)));
        if self.bins.get(self.recent).is_none_or(|bin| bin.key != key) {
            self.recent =
                self.bins.binary_search_by_key(&key, |bin| bin.key).unwrap_or_else(|at| {
                    self.bins.insert(at, Bin { key, ..Bin::default() });
                    at
                });
        }
        let bin = &mut self.bins[self.recent];
        bin.count += 1;
        bin.length += step;
        bin.weight += weight;
        bin.area += weight * step;
        Ok(())
    }

    pub fn total(&self, max_gap: Option<f64>) -> Option<f64> {
        let step = |bin: &Bin| bin.length / bin.count as f64;
        let half = self.bins.iter().map(|bin| bin.count).sum::<u64>().div_ceil(2);
        let mut passed = 0;
        let usual = step(self.bins.iter().find(|bin| {
            passed += bin.count;
            passed >= half
        })?);
        let is_gap = |bin: &Bin| match max_gap {
            Some(_) => bin.key.1,
            None => step(bin) > GAP_STEPS * usual * (1.0 + 1e-6),
        };
        let lone = usual.min(max_gap.unwrap_or(usual));
        let areas =
            self.bins.iter().map(|bin| if is_gap(bin) { bin.weight * lone } else { bin.area });
        self.weighed.then_some(areas.sum::<f64>() + self.last?.1 * lone)
    }
}
