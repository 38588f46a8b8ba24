//! A random forest classifier, with cross-validation: the steps of training and of predicting.

mod classes;
mod examples;
mod features;
mod fitted;
mod folds;
mod forest;
mod grid;
mod grow;
mod metrics;
mod ranked;
mod report;
mod settings;
#[cfg(test)]
mod tests;
mod tree;

use fieldlake_sdk::{Batch, Model, Output, Problem, Result};
use linfa::traits::{Fit, Predict};
use ndarray::{Array2, Axis};

use examples::Examples;
use fitted::Fitted;
use forest::ForestParams;
use settings::{Report, Settings};

struct Classifier {
    fitted: Fitted,
    /// The features whose gaps the user has been told of.
    warned: Vec<bool>,
}
fieldlake_sdk::export_model!(Classifier);

#[cfg(target_arch = "wasm32")]
getrandom::register_custom_getrandom!(no_entropy);

/// Every random choice comes from a seed in the settings.
#[cfg(target_arch = "wasm32")]
fn no_entropy(_: &mut [u8]) -> std::result::Result<(), getrandom::Error> {
    Err(getrandom::Error::UNSUPPORTED)
}

fn failed(error: linfa::Error) -> Problem {
    Problem::new("not-fitted", error.to_string())
}

const TABLES: &[(&str, &str)] = &[
    (
        "scores",
        "A row for each number of trees and seed: `trees`, `seed`, `auroc`, `auprc`, \
         `auroc_by_fold`, `auprc_by_fold`, `accuracy`, `mcc`, `refitted`.",
    ),
    (
        "summary",
        "A row for each number of trees: `trees`, `seeds`, `auroc_mean`, `auroc_sd`, \
         `auprc_mean`, `auprc_sd`, `best`.",
    ),
    (
        "out_of_fold",
        "A row for each training row: its own columns, `trees`, `seed`, `fold` (from 1), \
         `predicted`, `probability_CLASS`.",
    ),
    (
        "curves",
        "A row for each scored class and threshold: `trees`, `seed`, `class`, `threshold`, \
         `false_positive_rate`, `true_positive_rate` (recall), `precision`.",
    ),
    ("importances", "A row for each feature: `feature`, `importance`."),
    ("classes", "A row for each class: `class`, `examples`, `positive`, `probability_column`."),
    (
        "predictions",
        "A row for each row of `predict`: its own columns, `predicted`, `probability_CLASS`.",
    ),
];

impl Model for Classifier {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;

    fn train(mut settings: Settings, rows: Vec<Batch>, output: &mut Output) -> Result<Vec<u8>> {
        settings.check()?;
        settings.trees.0.sort();
        let mut examples = Examples::read(&settings, rows, output)?;
        let params = ForestParams::new(&settings, examples.features.len())?;

        let (mut scores, mut first_seed) = (Vec::new(), Vec::new());
        for &seed in &settings.seeds.0 {
            let cells = grid::validate(&mut examples, &settings, params, seed).map_err(failed)?;
            for cell in &cells {
                scores.push(cell.score(&examples).map_err(failed)?);
                if settings.report == Report::All {
                    report::cell(cell, &examples, output);
                }
            }
            if first_seed.is_empty() {
                first_seed = cells;
            }
        }
        scores.sort_by_key(|score| score.trees);
        let summaries = grid::summarise(&scores);
        // A seed that scores higher is luckier and no better, so only the trees are chosen.
        let best = &first_seed[grid::best(&summaries)];
        if settings.report == Report::Best {
            report::cell(best, &examples, output);
        }

        examples.dataset.weights.fill(1.0);
        let params = ForestParams { trees: best.trees, seed: best.seed.into(), ..params };
        let (forest, importances) = params.fit(&examples.dataset).map_err(failed)?;
        report::scores(&scores, best, output);
        report::summary(&summaries, best, output);
        report::importances(&examples.features, importances, output);
        report::classes(&examples, output);
        Ok(Fitted { features: examples.features, classes: examples.classes, forest }.to_bytes())
    }

    fn load(bytes: &[u8]) -> Result<Self> {
        let fitted = Fitted::from_bytes(bytes)?;
        Ok(Self { warned: vec![false; fitted.features.len()], fitted })
    }

    fn predict(&mut self, rows: Batch, output: &mut Output) -> Result<()> {
        let Fitted { features, classes, forest } = &self.fitted;
        let found = |name: &String| Ok(rows.require(name)?.name.clone());
        let names = features.iter().map(found).collect::<Result<Vec<_>>>()?;
        let values = features::read(std::slice::from_ref(&rows), &names)?;
        for ((name, column), warned) in names.iter().zip(values.columns()).zip(&mut self.warned) {
            if !*warned && column.iter().any(|value| !value.is_finite()) {
                *warned = true;
                let message = format!("rows with {name:?} missing or infinite get no prediction");
                output.warn(Problem::new("incomplete-rows", message));
            }
        }
        let complete = features::complete(&values);
        let probabilities: Array2<f64> =
            forest.predict(&values.select(Axis(0), &features::chosen(&complete)));
        let added = report::verdicts(classes, probabilities.view(), &complete);
        output.emit_batch("predictions", report::beside(rows, added));
        Ok(())
    }
}
