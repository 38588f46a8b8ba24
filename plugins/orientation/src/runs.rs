//! Cuts a sensor's readings into runs without a break, and estimates each run by itself.

use crate::algebra::{Rotation, Vector, each};
use crate::reading::Reading;
use crate::vqf::{Sample, Vqf};
use crate::{Settings, Variant};

/// The gyroscope is interpolated across a gap of up to so many seconds or usual intervals,
/// whichever is longer. Across more, a moving limb may have turned any way.
const BRIDGED_SECONDS: f64 = 0.1;
const BRIDGED_INTERVALS: f64 = 3.5;
/// Samples further apart than this never belong to one run.
pub const LONGEST_INTERVAL: f64 = 1.0;

/// A row that the filter can use.
struct Usable {
    row: usize,
    time: f64,
    gyr: Vector,
    acc: Vector,
    mag: Option<Vector>,
}

/// Rows without a break between them, with their orientations.
pub struct Run {
    pub estimates: Vec<(usize, Rotation)>,
    /// Whether a magnetic field fixes the heading.
    pub has_north: bool,
}

pub fn estimate(readings: &[Reading], settings: &Settings) -> Vec<Run> {
    let usable = usable(readings);
    let mut intervals: Vec<f64> =
        usable.windows(2).map(|pair| pair[1].time - pair[0].time).collect();
    intervals.retain(|interval| *interval > 0.0);
    let middle = intervals.len() / 2;
    if intervals.is_empty() {
        return Vec::new();
    }
    let usual = *intervals.select_nth_unstable_by(middle, f64::total_cmp).1;
    // The slack keeps rounding from deciding about a gap of exactly the limit.
    let bridged = (BRIDGED_INTERVALS * usual).clamp(BRIDGED_SECONDS, LONGEST_INTERVAL) + 1e-6;
    let runs = usable.chunk_by(|one, next| (0.0..=bridged).contains(&(next.time - one.time)));
    runs.filter_map(|rows| run(rows, usual, settings)).collect()
}

/// The rows with a time and an angular velocity. The accelerometer and the magnetometer may be
/// slower or have rows of their own: a recent acceleration is held, and a field is used once.
fn usable(readings: &[Reading]) -> Vec<Usable> {
    let (mut acc, mut mag) = (None, None);
    let row = |(row, reading): (usize, &Reading)| {
        let time = reading.time?;
        let recent = |(taken, value): (f64, Vector)| {
            ((time - taken).abs() <= BRIDGED_SECONDS).then_some(value)
        };
        acc = reading.acc.map(|value| (time, value)).or(acc);
        mag = reading.mag.map(|value| (time, value)).or(mag);
        let (gyr, acc) = (reading.gyr?, acc.and_then(recent)?);
        Some(Usable { row, time, gyr, acc, mag: mag.take().and_then(recent) })
    };
    readings.iter().enumerate().filter_map(row).collect()
}

/// The mean time between rows, to the nanosecond so that it does not depend on their number.
fn period<'a>(rows: impl Iterator<Item = &'a Usable>) -> Option<f64> {
    let mut times = rows.map(|row| row.time).enumerate();
    let ((_, first), (steps, last)) = (times.next()?, times.last()?);
    Some(((last - first) / steps as f64 * 1e9).round() / 1e9).filter(|period| *period > 0.0)
}

fn run(rows: &[Usable], usual: f64, settings: &Settings) -> Option<Run> {
    let mag_period = period(rows.iter().filter(|row| row.mag.is_some()));
    let period = period(rows.iter())?;
    let vqf = Vqf {
        tau_acc: settings.tau_acc,
        tau_mag: settings.tau_mag,
        period,
        mag_period: mag_period.unwrap_or(period),
    };
    let sample = |(index, row): (usize, &Usable)| {
        let before = &rows[index.saturating_sub(1)];
        let elapsed = if index == 0 { period } else { row.time - before.time };
        // The earlier sample stands for half of the time that was lost.
        let share = if elapsed > 1.5 * usual { (1.0 - usual / elapsed) / 2.0 } else { 0.0 };
        let gyr = each(|i| row.gyr[i] + share * (before.gyr[i] - row.gyr[i]));
        Sample { elapsed, gyr, acc: row.acc, mag: row.mag }
    };
    let samples: Vec<Sample> = rows.iter().enumerate().map(sample).collect();
    let rotations = match settings.variant {
        Variant::Offline => vqf.offline(&samples),
        Variant::Online => vqf.online(&samples),
    };
    Some(Run {
        estimates: rows.iter().map(|row| row.row).zip(rotations).collect(),
        has_north: rows.iter().any(|row| row.mag.is_some()),
    })
}
