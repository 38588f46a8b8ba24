//! The transform that estimates each inertial sensor's orientation.
//!
//! This file deals rows out to a `track` for each sensor, and reports what became of them. `runs`
//! cuts a track at its gaps, and `vqf` is the filter.

mod algebra;
mod bias;
mod heading;
mod low_pass;
mod reading;
mod runs;
#[cfg(test)]
mod tests;
mod track;
mod vqf;

use std::collections::BTreeMap;

use fieldlake_sdk::{Batch, Key, Output, Problem, Result, Shape, Transform, same_name};

use crate::track::{ADDED, MARGIN, Tally, Track};

const TABLE: &str = "orientation";
const SENSOR: &str = "sensor";

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// `offline` also uses what came after each sample, and is the more accurate. `online` uses
    /// only what came before, as a live system must.
    variant: Variant,
    /// Whether to find north with the magnetometer. Without it, yaw starts anywhere and drifts;
    /// roll and pitch are the same either way.
    magnetometer: bool,
    /// Seconds over which acceleration is averaged to find gravity. More trusts the gyroscope more.
    #[schemars(range(min = 0.01, max = 1000))]
    tau_acc: f64,
    /// Seconds over which the magnetic field is averaged to find north.
    #[schemars(range(min = 0.01, max = 1000))]
    tau_mag: f64,
    /// Rows per second of each sensor, for rows that have no `time_s`.
    #[schemars(range(min = 1, max = 100_000))]
    rate_hz: Option<f64>,
    /// The column that tells sensors apart. By default `sensor`, if there is one.
    sensor: Option<String>,
    /// What the names of the acceleration's columns have before `_x`, `_y` and `_z`.
    acc: String,
    /// What the names of the angular velocity's columns have before `_x`, `_y` and `_z`.
    gyr: String,
    /// What the names of the magnetic field's columns have before `_x`, `_y` and `_z`.
    mag: String,
    /// The unit of an angular velocity whose columns state none.
    gyr_unit: GyrUnit,
}

#[derive(Clone, Copy, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
enum Variant {
    Offline,
    Online,
}

#[derive(Clone, Copy, PartialEq, serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[schemars(inline)]
enum GyrUnit {
    #[serde(rename = "rad/s")]
    Radians,
    #[serde(rename = "deg/s")]
    Degrees,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            variant: Variant::Offline,
            magnetometer: true,
            tau_acc: 3.0,
            tau_mag: 9.0,
            rate_hz: None,
            sensor: None,
            acc: "acc".into(),
            gyr: "gyr".into(),
            mag: "mag".into(),
            gyr_unit: GyrUnit::Radians,
        }
    }
}

struct Orientation {
    settings: Settings,
    input: Received,
}

/// What has come of the present input.
#[derive(Default)]
struct Received {
    table: Option<String>,
    /// Every column so far, with no rows.
    columns: Option<Batch>,
    /// By the sensor's name.
    tracks: BTreeMap<Option<String>, Track>,
    has_own_orientation: bool,
}

fieldlake_sdk::export_transform!(Orientation);

const TABLES: &[(&str, &str)] = &[(
    "orientation",
    "Every row and column of the input, with `roll`, `pitch` and `yaw` in degrees, and \
         `quat_w` to `quat_z`.",
)];

impl Transform for Orientation {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;

    fn start(settings: Settings, _: Option<Vec<u8>>) -> Result<Self> {
        Ok(Self { settings, input: Received::default() })
    }

    fn push(&mut self, table: &str, mut batch: Batch, output: &mut Output) -> Result<()> {
        let first = self.input.table.get_or_insert_with(|| table.into());
        if first != table {
            let message = format!("it was given two tables, {first:?} and {table:?}");
            return Err(Problem::new("several-tables", message)
                .hint("name the one with the inertial sensors in the step's `on`"));
        }
        self.set_aside(&mut batch)?;
        self.announce(&batch, output);
        self.deal(batch, output)
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        let mut input = std::mem::take(&mut self.input);
        for track in input.tracks.values_mut() {
            track.finish(&self.settings, output)?;
        }
        let Some(columns) = input.columns.filter(|_| !input.tracks.is_empty()) else {
            return Ok(());
        };
        self.settings.sensor.as_ref().map(|name| columns.require(name)).transpose()?;
        let is_fruitless = input.tracks.values().all(|track| track.tally.estimated == 0);
        for (sensor, Track { tally, .. }) in &input.tracks {
            let place = |problem: Problem| match sensor {
                Some(sensor) => problem.at(format!("sensor {sensor}")),
                None => problem,
            };
            if is_fruitless && !input.has_own_orientation {
                return Err(place(self.lack(tally, &columns)));
            }
            self.warnings(tally, &columns).for_each(|warning| output.warn(place(warning)));
        }
        if input.has_own_orientation {
            let message =
                "the input's own orientation is kept, in columns that start with `device_`";
            output.warn(Problem::new("device-orientation", message));
        }
        Ok(())
    }
}

impl Orientation {
    /// Renames the input's columns that have the names of the estimates.
    fn set_aside(&mut self, batch: &mut Batch) -> Result<()> {
        for name in ADDED {
            let aside = format!("device_{name}");
            let is_taken = batch.find(&aside).is_some();
            if let Some(column) = batch.columns.iter_mut().find(|own| same_name(&own.name, name)) {
                if is_taken {
                    let message = format!("the input already has both {name:?} and {aside:?}");
                    return Err(Problem::new("repeated-column", message));
                }
                column.name = aside;
                self.input.has_own_orientation = true;
            }
        }
        Ok(())
    }

    /// Emits new columns with no rows, so that the table has them all, in the input's order.
    fn announce(&mut self, batch: &Batch, output: &mut Output) {
        let known = self.input.columns.get_or_insert_with(|| Batch::new([]));
        let new = batch.columns.iter().filter(|column| known.column(&column.name).is_none());
        let new: Vec<_> = new.map(|column| column.take(&[])).collect();
        if !new.is_empty() {
            known.columns.extend(new.iter().cloned());
            output.emit(TABLE, new.into_iter().chain(track::columns(&[])));
        }
    }

    /// Gives each row to its sensor's track.
    fn deal(&mut self, batch: Batch, output: &mut Output) -> Result<()> {
        let count = batch.rows as usize;
        let sensors = batch.find(self.settings.sensor.as_deref().unwrap_or(SENSOR));
        if let Some(column) = sensors.filter(|column| matches!(column.shape, Shape::Lists(_))) {
            let message = format!("column {:?} holds lists, and cannot name sensors", column.name);
            return Err(Problem::new("bad-sensor", message));
        }
        let key = |row| sensors.map_or(Key::Missing, |column| column.key(row));
        let name = |key: Key| (key != Key::Missing).then(|| key.to_string());
        let mut groups: BTreeMap<Key, Vec<usize>> = BTreeMap::new();
        (0..count).for_each(|row| groups.entry(key(row)).or_default().push(row));

        // Pieces are pushed in the order of their last rows, as if the rows came one by one.
        let mut pieces = Vec::new();
        for (key, rows) in &groups {
            let track = self.input.tracks.entry(name(*key)).or_default();
            let (first, rest) = rows.split_at(track.room().min(rows.len()));
            let all = [first].into_iter().chain(rest.chunks(MARGIN));
            pieces.extend(all.map(|rows| (name(*key), rows)));
        }
        pieces.sort_by_key(|(_, rows)| rows.last());
        for (name, rows) in pieces {
            let columns = match rows.len() == count {
                true => batch.columns.clone(),
                false => batch.columns.iter().map(|column| column.take(rows)).collect(),
            };
            let piece = Batch { rows: rows.len() as u32, columns };
            self.input.tracks.entry(name).or_default().push(piece, &self.settings, output)?;
        }
        Ok(())
    }

    /// Why a sensor has no estimate at all.
    fn lack(&self, tally: &Tally, columns: &Batch) -> Problem {
        let vector = |what: &str, prefix: &str| {
            let absent = ["x", "y", "z"]
                .into_iter()
                .find_map(|axis| columns.require(&format!("{prefix}_{axis}")).err());
            let message = format!("no row has {what} in {prefix}_x, {prefix}_y and {prefix}_z");
            let list = absent
                .and_then(|problem| problem.hint)
                .map_or(String::new(), |list| format!("; {list}"));
            (message, format!("if other columns hold it, see the settings `acc` and `gyr`{list}"))
        };
        let (cause, hint) = match tally.having {
            [_, 0, _] => vector("an angular velocity", &self.settings.gyr),
            [_, _, 0] => vector("an acceleration", &self.settings.acc),
            [0, ..] => ("no row has a `time_s`".into(), "give the setting `rate_hz`".into()),
            _ => (
                format!("no two usable rows are within {} s of each other", runs::LONGEST_INTERVAL),
                "`time_s` must be in seconds, and rise from row to row".into(),
            ),
        };
        Problem::new("no-estimate", format!("nothing can be estimated: {cause}")).hint(hint)
    }

    fn warnings(&self, tally: &Tally, columns: &Batch) -> impl Iterator<Item = Problem> {
        let Tally { rows, estimated, runs, without_north, too_fast, .. } = *tally;
        let missing = (estimated < rows).then(|| match estimated {
            0 => self.lack(tally, columns),
            _ => Problem::new(
                "no-estimate",
                format!(
                    "{} of {rows} rows lack values or neighbours, and have no estimate",
                    rows - estimated
                ),
            ),
        });
        let restarted = (runs > 1).then(|| {
            let message = format!("the estimate starts afresh after {} break(s) in time", runs - 1);
            Problem::new("restarted", message)
        });
        let no_north = (without_north > 0 && self.settings.magnetometer).then(|| {
            Problem::new(
                "no-north",
                "there is no magnetic field, so yaw starts anywhere and drifts",
            )
            .hint("if that is expected, set `magnetometer` to false")
        });
        let too_fast = (too_fast > 0).then(|| {
            Problem::new(
                "too-fast",
                format!("{too_fast} row(s) turn faster than a gyroscope measures"),
            )
            .hint("if the values are in degrees per second, set `gyr_unit` to deg/s")
        });
        [missing, restarted, no_north, too_fast].into_iter().flatten()
    }
}
