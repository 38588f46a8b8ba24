//! Adds a column of forces to a table of readings.

use fieldlake_sdk::{Batch, Builder, Heading, Output, Problem, Result, Transform};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Settings {
    /// The column of readings.
    column: String,
    /// Newtons for a reading of 1.
    gain: f64,
}

impl Default for Settings {
    fn default() -> Self {
        Self { column: "reading".into(), gain: 2.5 }
    }
}

struct Calibrate(Settings);
fieldlake_sdk::export_transform!(Calibrate);

impl Transform for Calibrate {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = &[("TABLE", "Each table that it takes, with `force` in N.")];

    fn start(settings: Settings, _state: Option<Vec<u8>>) -> Result<Self> {
        Ok(Self(settings))
    }

    fn begin(&mut self, _input: &str, table: Heading, output: &mut Output) -> Result<()> {
        output.declare(table);
        Ok(())
    }

    fn push(&mut self, table: &str, mut batch: Batch, output: &mut Output) -> Result<()> {
        let Settings { column, gain } = &self.0;
        let readings = batch.require(column)?.numbers(batch.rows as usize).ok_or_else(|| {
            Problem::new("wrong-type", format!("column {column:?} does not hold numbers"))
        })?;
        let mut forces = Builder::<f64>::new("force").unit("N");
        for reading in readings.iter() {
            forces.push_option((!reading.is_nan()).then_some(reading * gain));
        }
        batch.columns.retain(|column| column.name != "force");
        batch.columns.push(forces.take());
        output.emit_batch(table, batch);
        Ok(())
    }
}
