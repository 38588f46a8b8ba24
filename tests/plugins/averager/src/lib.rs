//! A test model: predicts the mean of column `y` for every row.

use fieldlake_sdk::{Batch, Column, Model, NoSettings, Output, Problem, Result};

struct Averager(f64);
fieldlake_sdk::export_model!(Averager);

impl Model for Averager {
    type Settings = NoSettings;

    fn train(_: NoSettings, batches: Vec<Batch>, output: &mut Output) -> Result<Vec<u8>> {
        let mut labels = Vec::new();
        for batch in &batches {
            labels.extend(
                (0..batch.rows as usize).filter_map(|row| batch.column("y")?.get::<f64>(row)),
            );
        }
        output.emit("fit", [Column::new("rows", vec![labels.len() as i64])]);
        Ok((labels.iter().sum::<f64>() / labels.len() as f64).to_le_bytes().into())
    }

    fn load(fitted: &[u8]) -> Result<Self> {
        let bytes =
            fitted.try_into().map_err(|_| Problem::new("bad-model", "expected eight bytes"))?;
        Ok(Self(f64::from_le_bytes(bytes)))
    }

    fn predict(&mut self, batch: Batch, output: &mut Output) -> Result<()> {
        output.emit("", [Column::new("y", vec![self.0; batch.rows as usize])]);
        Ok(())
    }
}

#[test]
fn a_model_runs_natively() {
    let batch = |values: Vec<f64>| Batch::new([Column::new("y", values)]);
    let [fit, predictions] = fieldlake_sdk::testing::model::<Averager>(
        vec![batch(vec![1.0, 4.0])],
        batch(vec![0.0]),
        "{}",
    )
    .unwrap();
    assert_eq!(
        (fit.column::<i64>("fit", "rows"), predictions.column::<f64>("", "y")),
        (vec![Some(2)], vec![Some(2.5)])
    );
}
