//! A test transform: multiplies every `float64` column that is no axis, and counts the rows.

use fieldlake_sdk::{Batch, Column, Heading, Output, Problem, Result, Role, Transform, Values};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Settings {
    /// What to multiply by.
    factor: f64,
    /// A value above this fails the input.
    ceiling: Option<f64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { factor: 2.0, ceiling: None }
    }
}

struct Doubler {
    settings: Settings,
    rows: i64,
}
fieldlake_sdk::export_transform!(Doubler);

impl Transform for Doubler {
    type Settings = Settings;

    fn start(settings: Settings, _: Option<Vec<u8>>) -> Result<Self> {
        Ok(Self { settings, rows: 0 })
    }

    fn push(&mut self, table: &str, mut batch: Batch, output: &mut Output) -> Result<()> {
        for column in batch.columns.iter_mut().filter(|column| column.properties.is_empty()) {
            let Values::Float64(values) = &mut column.values else { continue };
            if self
                .settings
                .ceiling
                .is_some_and(|ceiling| values.iter().any(|&value| value > ceiling))
            {
                return Err(
                    Problem::new("too-high", "a value is above the ceiling").at(&column.name)
                );
            }
            values.iter_mut().for_each(|value| *value *= self.settings.factor);
        }
        self.rows += i64::from(batch.rows);
        output.emit_batch(table, batch);
        Ok(())
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        output.declare(Heading::new("counts", Role::Side));
        output.emit("counts", [Column::new("seen", vec![self.rows])]);
        Ok(())
    }
}

#[test]
fn a_transform_runs_natively() {
    let batch = Batch::new([Column::new("t", vec![1.0]).axis(), Column::new("v", vec![1.5])]);
    let output = fieldlake_sdk::testing::transform::<Doubler>("a", vec![batch], "{}").unwrap();
    assert_eq!(
        [output.column::<f64>("a", "t"), output.column::<f64>("a", "v")],
        [[Some(1.0)], [Some(3.0)]]
    );
    assert_eq!(output.column::<i64>("counts", "seen"), [Some(1)]);
}
