//! The transform that turns each depth frame into numbers.
//!
//! This file owns the settings and the columns. `measure` does the arithmetic.

mod measure;
#[cfg(test)]
mod tests;

use std::ops::Range;

use fieldlake_sdk::{Batch, Builder, Column, Heading, Output, Problem, Result, Transform};
use frames::{Converter, Fate, Fault, Frame, Tables};

use crate::measure::Meter;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The part of the frame to measure, in fractions of its width and height from the top left.
    region: Region,
    /// Metres. Nearer readings are left out of the distances.
    #[schemars(range(min = 0))]
    near: Option<f64>,
    /// Metres. Farther readings, such as the floor, are left out of the distances.
    #[schemars(range(min = 0))]
    far: Option<f64>,
    /// Percentiles of distance to give. 5 makes the column `p5_m`, and 2.5 makes `p2_5_m`.
    #[schemars(length(max = 101), inner(range(min = 0, max = 100)))]
    percentiles: Vec<f64>,
    /// Metres for each count, for 16-bit frames that record no unit. It also makes `mono16` from a
    /// ROS driver count as depth.
    #[schemars(extend("exclusiveMinimum" = 0))]
    unit: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        let percentiles = vec![5.0, 95.0];
        Self { region: Region::default(), near: None, far: None, percentiles, unit: None }
    }
}

#[derive(serde::Deserialize, serde::Serialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
struct Region {
    #[schemars(range(min = 0, max = 1))]
    left: f64,
    #[schemars(range(min = 0, max = 1))]
    top: f64,
    #[schemars(range(min = 0, max = 1))]
    right: f64,
    #[schemars(range(min = 0, max = 1))]
    bottom: f64,
}

impl Default for Region {
    fn default() -> Self {
        Self { left: 0.0, top: 0.0, right: 1.0, bottom: 1.0 }
    }
}

/// The pixels along one side whose centres lie between two fractions of it.
fn span(from: f64, to: f64, pixels: usize) -> Range<usize> {
    let edge = |fraction: f64| ((fraction * pixels as f64 - 0.5).ceil() as usize).min(pixels);
    edge(from)..edge(to)
}

struct DepthStats {
    tables: Tables,
    statistics: Statistics,
}

struct Statistics {
    region: Region,
    unit: Option<f64>,
    meter: Meter,
    /// The two shares, the mean, the deviation, and then one for each of the meter's percentiles.
    columns: Vec<Builder<f64>>,
}

fieldlake_sdk::export_transform!(DepthStats);

const TABLES: &[(&str, &str)] = &[(
    "TABLE",
    "Each table of frames, with `valid_share`, `in_range_share`, `mean_m`, `sd_m`, `min_m`, \
         `max_m`, `median_m` and the percentiles in place of `data`.",
)];

impl Transform for DepthStats {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;

    fn start(settings: Settings, _: Option<Vec<u8>>) -> Result<Self> {
        let Settings { region, near, far, percentiles, unit } = settings;
        let limits = near.unwrap_or(0.0)..=far.unwrap_or(f64::INFINITY);
        frames::check_unit(unit)?;
        for (key, is_ordered, other) in [
            ("region.right", region.left < region.right, "left"),
            ("region.bottom", region.top < region.bottom, "top"),
            ("far", limits.start() < limits.end(), "near"),
        ] {
            if !is_ordered {
                return Err(Problem::setting(key, format!("must be greater than `{other}`")));
            }
        }
        let mut names = ["mean_m", "sd_m", "min_m", "max_m", "median_m"].map(String::from).to_vec();
        for percentile in &percentiles {
            let name = format!("p{}_m", percentile.abs()).replace('.', "_");
            if names.contains(&name) {
                return Err(Problem::setting("percentiles", format!("has {percentile} twice")));
            }
            names.push(name);
        }
        let shares = ["valid_share", "in_range_share"].map(Builder::new);
        let distances = names.into_iter().map(|name| Builder::new(name).unit("m"));
        let columns = shares.into_iter().chain(distances).collect();
        let meter = Meter::new(limits, [0.0, 100.0, 50.0].into_iter().chain(percentiles));
        let statistics = Statistics { region, unit, meter, columns };
        Ok(Self { tables: Tables::default(), statistics })
    }

    fn begin(&mut self, _: &str, table: Heading, output: &mut Output) -> Result<()> {
        output.declare(table);
        Ok(())
    }

    fn push(&mut self, table: &str, rows: Batch, output: &mut Output) -> Result<()> {
        self.tables.push(&mut self.statistics, table, rows, output)
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        self.tables.finish(&mut self.statistics, output)
    }
}

impl Converter for Statistics {
    fn convert(&mut self, frame: &Frame) -> std::result::Result<Fate, Fault> {
        let Some(depth) = frame.depth(self.unit)? else { return Ok(Fate::Passed) };
        let pixels = frame.pixels()?;
        let across = span(self.region.left, self.region.right, pixels.width);
        let down = span(self.region.top, self.region.bottom, pixels.height);
        let area = across.len() * down.len();
        let found = self.meter.measure(&pixels, depth, across, down);
        let share = |count: usize| (area > 0).then(|| count as f64 / area as f64);
        let values = [share(found.valid), share(found.in_range), found.mean, found.sd];
        for (column, value) in
            self.columns.iter_mut().zip(values.into_iter().chain(found.percentiles))
        {
            column.push_option(value);
        }
        Ok(Fate::Replaced)
    }

    fn take(&mut self) -> Vec<Column> {
        self.columns.iter_mut().map(Builder::take).collect()
    }

    fn nothing_taken(&self) -> Problem {
        Problem::new("no-frames", "no depth frame was measured, and all rows go on unchanged").hint(
            "frames need the columns data, width, height and encoding; if `mono16` frames with no \
             `depth_unit` are depth, give the setting `unit`",
        )
    }
}
