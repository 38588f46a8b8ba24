//! Cross-validation over the grid of trees and seeds, its scores, and the choice of the best.

use std::rc::Rc;

use fastrand::Rng;
use linfa::metrics::ToConfusionMatrix;
use linfa::traits::Fit;
use ndarray::{Array1, Array2, Axis};

use crate::examples::Examples;
use crate::folds;
use crate::forest::{ForestParams, likeliest};
use crate::metrics::{Areas, Curve};
use crate::settings::Settings;

/// The out-of-fold predictions for one number of trees and one seed.
pub struct Cell {
    pub trees: usize,
    pub seed: u32,
    /// The rows that each fold holds out.
    pub folds: Rc<[Vec<usize>]>,
    /// A row for each example, and a column for each class.
    pub probabilities: Array2<f64>,
}

pub struct Score {
    pub trees: usize,
    pub seed: u32,
    /// Over all rows together.
    pub pooled: Areas,
    /// The mean of each fold's own, if every fold has them.
    pub by_fold: Option<Areas>,
    pub accuracy: f32,
    pub mcc: Option<f32>,
}

/// The scores of one number of trees, over the seeds.
pub struct Summary {
    pub trees: usize,
    pub seeds: usize,
    pub auroc: Spread,
    pub auprc: Spread,
}

pub struct Spread {
    pub mean: f64,
    /// The sample standard deviation, which one seed does not have.
    pub sd: Option<f64>,
}

/// One seed's cells, for `settings.trees` in ascending order. Each fold grows only the largest
/// forest, whose first trees are the smaller ones.
pub fn validate(
    examples: &mut Examples,
    settings: &Settings,
    params: ForestParams,
    seed: u32,
) -> Result<Vec<Cell>, linfa::Error> {
    let Examples { dataset, groups, sizes, .. } = examples;
    let mut random = Rng::with_seed(seed.into());
    let count = settings.folds.into();
    let dealt = folds::deal(&dataset.targets.to_vec(), groups, sizes, count, &mut random);
    let mut folds = vec![Vec::new(); count];
    dealt.iter().enumerate().for_each(|(row, &fold)| folds[fold].push(row));
    let folds: Rc<[Vec<usize>]> = folds.into();

    let cell = |trees: u16| {
        let probabilities = Array2::zeros((dealt.len(), sizes.len()));
        Cell { trees: trees.into(), seed, folds: folds.clone(), probabilities }
    };
    let mut cells: Vec<Cell> = settings.trees.0.iter().map(|trees| cell(trees.get())).collect();
    for (fold, held_out) in folds.iter().enumerate() {
        dataset.weights = dealt.iter().map(|&own| f32::from(own != fold)).collect();
        let (forest, _) = ForestParams { seed: random.u64(..), ..params }.fit(dataset)?;
        let records = dataset.records.values.select(Axis(0), held_out);
        let (mut votes, mut voted) = (Array2::zeros((held_out.len(), sizes.len())), 0);
        for Cell { trees, probabilities, .. } in &mut cells {
            forest.vote(voted..*trees, &records, &mut votes);
            voted = *trees;
            for ((index, class), sum) in votes.indexed_iter() {
                probabilities[[held_out[index], class]] = sum / voted as f64;
            }
        }
    }
    Ok(cells)
}

impl Cell {
    /// Of one class against the rest, over some rows.
    pub fn curve(
        &self,
        examples: &Examples,
        class: usize,
        rows: impl Iterator<Item = usize>,
    ) -> Curve {
        let targets = &examples.dataset.targets;
        Curve::new(rows.map(|row| (self.probabilities[[row, class]], targets[row] == class)))
    }

    pub fn score(&self, examples: &Examples) -> Result<Score, linfa::Error> {
        let areas = |rows: &Vec<usize>| {
            let curve = |&class| self.curve(examples, class, rows.iter().copied());
            Areas::mean(examples.scored.iter().map(|class| curve(class).areas()))
        };
        let predicted: Array1<usize> = self.probabilities.outer_iter().map(likeliest).collect();
        let confusion = predicted.confusion_matrix(&examples.dataset.targets)?;
        Ok(Score {
            trees: self.trees,
            seed: self.seed,
            pooled: areas(&self.folds.concat()).ok_or(linfa::Error::NotEnoughSamples)?,
            by_fold: Areas::mean(self.folds.iter().map(areas)),
            accuracy: confusion.accuracy(),
            mcc: Some(confusion.mcc()).filter(|mcc| mcc.is_finite()),
        })
    }
}

/// From scores in the order of their trees.
pub fn summarise(scores: &[Score]) -> Vec<Summary> {
    let summary = |scores: &[Score]| {
        let spread = |area: fn(&Score) -> f64| {
            let values: Array1<f64> = scores.iter().map(area).collect();
            let sd = (values.len() > 1).then(|| values.std(1.0));
            Spread { mean: values.sum() / values.len() as f64, sd }
        };
        Summary {
            trees: scores[0].trees,
            seeds: scores.len(),
            auroc: spread(|score| score.pooled.roc),
            auprc: spread(|score| score.pooled.precision),
        }
    };
    scores.chunk_by(|one, other| one.trees == other.trees).map(summary).collect()
}

/// The index of the highest mean AUROC; among equals, of the highest AUPRC and then the most trees.
pub fn best(summaries: &[Summary]) -> usize {
    let merit = |index: usize| (summaries[index].auroc.mean, summaries[index].auprc.mean);
    (1..summaries.len())
        .fold(0, |best, index| if merit(index) >= merit(best) { index } else { best })
}
