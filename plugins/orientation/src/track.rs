//! Holds one sensor's rows until they can be estimated, and emits them with the estimates.
//!
//! A long recording is estimated in windows, each with a margin of rows on either side, so that
//! memory stays flat. Windows are counted in the sensor's own rows, whatever the batches.

use std::collections::VecDeque;

use fieldlake_sdk::{Batch, Builder, Column, Output, Result};

use crate::algebra::{Rotation, dot};
use crate::reading::{Reading, readings};
use crate::{Settings, TABLE, runs};

/// Five and a half minutes at 100 Hz, which is several of the filter's longest time constants.
pub const MARGIN: usize = if cfg!(test) { 1 << 11 } else { 1 << 15 };
const WINDOW: usize = 4 * MARGIN;
/// 4,000°/s is the range of the fastest gyroscopes.
const FASTEST: f64 = 4000f64.to_radians();

pub const ADDED: [&str; 7] = ["roll", "pitch", "yaw", "quat_w", "quat_x", "quat_y", "quat_z"];

/// What became of a sensor's rows.
#[derive(Default)]
pub struct Tally {
    pub rows: usize,
    pub estimated: usize,
    pub runs: usize,
    pub without_north: usize,
    pub too_fast: usize,
    /// How many rows have a time, an angular velocity and an acceleration.
    pub having: [usize; 3],
}

#[derive(Default)]
pub struct Track {
    pub tally: Tally,
    /// No batch here spans a multiple of [`MARGIN`] rows.
    held: VecDeque<Batch>,
    held_rows: usize,
    /// The last rows that were emitted.
    past: Vec<Reading>,
    /// The last of those with an estimate, by its place among them.
    anchor: Option<(usize, Rotation)>,
}

impl Track {
    /// The most rows that the next batch may have.
    pub fn room(&self) -> usize {
        MARGIN - self.held_rows % MARGIN
    }

    pub fn push(&mut self, batch: Batch, settings: &Settings, output: &mut Output) -> Result<()> {
        self.held_rows += batch.rows as usize;
        self.held.push_back(batch);
        if self.held_rows == WINDOW + MARGIN {
            self.emit(WINDOW, settings, output)?;
        }
        Ok(())
    }

    pub fn finish(&mut self, settings: &Settings, output: &mut Output) -> Result<()> {
        self.emit(self.held_rows, settings, output)
    }

    /// Emits the oldest so many rows.
    fn emit(&mut self, count: usize, settings: &Settings, output: &mut Output) -> Result<()> {
        let mut all = std::mem::take(&mut self.past);
        let (start, end) = (all.len(), all.len() + count);
        for batch in &self.held {
            all.extend(readings(batch, self.tally.rows + all.len() - start, settings)?);
        }
        let mut estimates = vec![None; all.len()];
        for run in runs::estimate(&all, settings) {
            let turn = self.continuing(&run);
            run.estimates
                .iter()
                .for_each(|&(row, rotation)| estimates[row] = Some(turn * rotation));
            let own = run.estimates.iter().filter(|(row, _)| (start..end).contains(row)).count();
            self.tally.estimated += own;
            self.tally.without_north += if run.has_north { 0 } else { own };
            self.tally.runs += usize::from((start..end).contains(&run.estimates[0].0));
        }
        self.count(&all[start..end]);
        let kept = end.saturating_sub(MARGIN);
        self.anchor = (kept..end).rev().find_map(|row| Some((row - kept, estimates[row]?)));
        self.past = all[kept..end].to_vec();

        let mut left = &estimates[start..end];
        while let Some(mut batch) = self.held.pop_front_if(|_| !left.is_empty()) {
            let own;
            (own, left) = left.split_at(batch.rows as usize);
            batch.columns.extend(columns(own));
            output.emit_batch(TABLE, batch);
        }
        self.held_rows -= count;
        Ok(())
    }

    /// The turn that carries on the last window's heading, where nothing else fixes it.
    fn continuing(&self, run: &runs::Run) -> Rotation {
        let turn = self.anchor.filter(|_| !run.has_north).and_then(|(row, emitted)| {
            let (_, fresh) = run.estimates.iter().find(|(at, _)| *at == row)?;
            let difference = emitted * fresh.reversed();
            Some(Rotation::about_vertical(2.0 * difference.v[2].atan2(difference.w)))
        });
        turn.unwrap_or(Rotation::NONE)
    }

    fn count(&mut self, readings: &[Reading]) {
        self.tally.rows += readings.len();
        for Reading { time, gyr, acc, .. } in readings {
            let has = [time.is_some(), gyr.is_some(), acc.is_some()];
            self.tally
                .having
                .iter_mut()
                .zip(has)
                .for_each(|(count, has)| *count += usize::from(has));
            self.tally.too_fast +=
                usize::from(gyr.is_some_and(|gyr| dot(gyr, gyr) > FASTEST * FASTEST));
        }
    }
}

pub fn columns(estimates: &[Option<Rotation>]) -> Vec<Column> {
    let mut builders = ADDED.map(Builder::<f64>::new);
    for estimate in estimates {
        let values = estimate.map(|rotation| {
            let ([roll, pitch, yaw], [x, y, z]) = (rotation.angles(), rotation.v);
            // A quaternion and its negative are one rotation.
            let sign = 1f64.copysign(rotation.w);
            [roll, pitch, yaw, sign * rotation.w, sign * x, sign * y, sign * z]
        });
        for (index, builder) in builders.iter_mut().enumerate() {
            builder.push_option(values.map(|values| values[index]));
        }
    }
    let column = |(index, builder): (usize, &mut Builder<f64>)| match index {
        ..3 => builder.take().unit("deg"),
        _ => builder.take(),
    };
    builders.iter_mut().enumerate().map(column).collect()
}
