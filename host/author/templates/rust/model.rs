//! Fits a straight line to weights, by least squares.

use fieldlake_sdk::{Batch, Builder, Column, Model, NoSettings, Output, Problem, Result};

struct Line {
    slope: f64,
    intercept: f64,
}
fieldlake_sdk::export_model!(Line);

/// With NaN where one is missing.
fn numbers(batch: &Batch, name: &str) -> Result<Vec<f64>> {
    let wrong = || Problem::new("wrong-type", format!("column {name:?} does not hold numbers"));
    Ok(batch.require(name)?.numbers(batch.rows as usize).ok_or_else(wrong)?.into())
}

impl Model for Line {
    type Settings = NoSettings;
    const TABLES: &[(&str, &str)] = &[
        ("summary", "From training: the line's `slope` and `intercept`."),
        ("", "From predicting: `predicted`, the weight for each row's `reading`."),
    ];

    fn train(_: NoSettings, batches: Vec<Batch>, output: &mut Output) -> Result<Vec<u8>> {
        let mut points = Vec::new();
        for batch in &batches {
            points.extend(numbers(batch, "reading")?.into_iter().zip(numbers(batch, "weight")?));
        }
        points.retain(|(x, y)| !x.is_nan() && !y.is_nan());
        let mean = |of: &dyn Fn(f64, f64) -> f64| {
            points.iter().map(|&(x, y)| of(x, y)).sum::<f64>() / points.len() as f64
        };
        let (mean_x, mean_y) = (mean(&|x, _| x), mean(&|_, y| y));
        let slope = mean(&|x, y| (x - mean_x) * (y - mean_y)) / mean(&|x, _| (x - mean_x).powi(2));
        if !slope.is_finite() {
            return Err(Problem::new("too-few-rows", "a line needs two different readings"));
        }
        let intercept = mean_y - slope * mean_x;
        let summary = [("slope", slope), ("intercept", intercept)];
        output.emit("summary", summary.map(|(name, value)| Column::new(name, vec![value])));
        Ok([slope.to_le_bytes(), intercept.to_le_bytes()].concat())
    }

    fn load(fitted: &[u8]) -> Result<Self> {
        let (&[slope, intercept], []) = fitted.as_chunks() else {
            return Err(Problem::new("bad-model", "expected 16 bytes"));
        };
        Ok(Self { slope: f64::from_le_bytes(slope), intercept: f64::from_le_bytes(intercept) })
    }

    fn predict(&mut self, batch: Batch, output: &mut Output) -> Result<()> {
        let mut predicted = Builder::<f64>::new("predicted");
        for reading in numbers(&batch, "reading")? {
            let weight = self.intercept + self.slope * reading;
            predicted.push_option((!weight.is_nan()).then_some(weight));
        }
        output.emit("", [predicted.take()]);
        Ok(())
    }
}
