//! Takes times and sensor values out of a batch, in the units that the filter needs.

use fieldlake_sdk::{Batch, Problem, Result};

use crate::algebra::{Vector, dot, each};
use crate::{GyrUnit, Settings};

const TIME: &str = "time_s";
const STANDARD_GRAVITY: f64 = 9.806_65;
/// No sensor measures this in any unit, and sums of its squares still fit a float.
const ABSURD: f64 = 1e12;

/// One row, with `None` for what it lacks.
#[derive(Clone, Copy)]
pub struct Reading {
    pub time: Option<f64>,
    pub gyr: Option<Vector>,
    pub acc: Option<Vector>,
    pub mag: Option<Vector>,
}

/// The readings of a batch, whose first row is the sensor's row `first`.
pub fn readings(batch: &Batch, first: usize, settings: &Settings) -> Result<Vec<Reading>> {
    let degree = 1f64.to_radians();
    let gyr = vectors(batch, &settings.gyr, |unit| match unit {
        "" if settings.gyr_unit == GyrUnit::Degrees => Some(degree),
        "" | "rad/s" => Some(1.0),
        "deg/s" | "°/s" | "dps" => Some(degree),
        _ => None,
    })?;
    let acc = vectors(batch, &settings.acc, |unit| match unit {
        "" | "m/s^2" | "m/s²" | "m/s2" => Some(1.0),
        "g" => Some(STANDARD_GRAVITY),
        "mg" => Some(STANDARD_GRAVITY / 1000.0),
        _ => None,
    })?;
    let mag = match settings.magnetometer {
        true => vectors(batch, &settings.mag, |_| Some(1.0))?,
        false => vec![None; batch.rows as usize],
    };
    let times = numbers(batch, TIME, |_| Some(1.0))?;
    // Loggers write zeros where an accelerometer or a magnetometer gave nothing.
    let is_measured = |vector: &Vector| dot(*vector, *vector) > 0.0;
    let reading = |row: usize| Reading {
        time: match settings.rate_hz {
            _ if times[row].is_finite() => Some(times[row]),
            rate => rate.map(|rate| (first + row) as f64 / rate),
        },
        gyr: gyr[row],
        acc: acc[row].filter(is_measured),
        mag: mag[row].filter(is_measured),
    };
    Ok((0..batch.rows as usize).map(reading).collect())
}

fn vectors(
    batch: &Batch,
    prefix: &str,
    scale: impl Fn(&str) -> Option<f64>,
) -> Result<Vec<Option<Vector>>> {
    let [x, y, z] = ["x", "y", "z"].map(|axis| numbers(batch, &format!("{prefix}_{axis}"), &scale));
    let parts = [x?, y?, z?];
    let vector = |row: usize| {
        Some(each(|i| parts[i][row])).filter(|vector| vector.iter().all(|part| part.abs() < ABSURD))
    };
    Ok((0..batch.rows as usize).map(vector).collect())
}

/// With NaN where a value is missing, or the whole column is. `scale` is the factor for a unit.
fn numbers(batch: &Batch, name: &str, scale: impl Fn(&str) -> Option<f64>) -> Result<Vec<f64>> {
    let rows = batch.rows as usize;
    let Some(column) = batch.find(name) else { return Ok(vec![f64::NAN; rows]) };
    let place = || format!("column {:?}", column.name);
    let unit = column.unit.as_deref().unwrap_or("");
    let scale = scale(unit).ok_or_else(|| {
        Problem::new("unknown-unit", format!("its unit, {unit:?}, cannot be converted"))
            .at(place())
            .hint("angular velocity may be in rad/s or deg/s, and acceleration in m/s^2, g or mg")
    })?;
    let values = column.numbers(rows);
    let values =
        values.ok_or_else(|| Problem::new("not-a-number", "expected numbers").at(place()))?;
    Ok(values.iter().map(|value| value * scale).collect())
}
