//! The random forest, behind linfa's traits for fitting and predicting.

use std::ops::Range;

use fastrand::Rng;
use linfa::DatasetBase;
use linfa::traits::{Fit, PredictInplace};
use ndarray::{Array1, Array2, ArrayView1};
use serde::{Deserialize, Serialize};

use crate::grow::Grower;
use crate::ranked::Ranked;
use crate::settings::Settings;
use crate::tree::Tree;

/// Rows of weight 0 are held out, so that all folds share one ranking. Others count once.
pub type Dataset = DatasetBase<Ranked, Array1<usize>>;

/// With all else equal, a forest of fewer trees is the start of one with more.
#[derive(Clone, Copy)]
pub struct ForestParams {
    pub trees: usize,
    pub seed: u64,
    pub max_features: usize,
    pub max_depth: u32,
    pub min_leaf: usize,
}

#[derive(Serialize, Deserialize)]
pub struct Forest {
    pub classes: usize,
    pub trees: Vec<Tree>,
}

impl ForestParams {
    /// For the largest forest of the grid.
    pub fn new(settings: &Settings, features: usize) -> fieldlake_sdk::Result<Self> {
        Ok(Self {
            trees: settings.trees.0.iter().map(|trees| trees.get().into()).max().unwrap_or(0),
            seed: 0,
            max_features: settings.max_features.of(features)?,
            max_depth: settings.max_depth.map_or(u32::MAX, Into::into),
            min_leaf: settings.min_samples_leaf.get() as usize,
        })
    }
}

/// Scales to a sum of 1, unless all are 0.
fn normalised(values: Vec<f64>) -> Array1<f64> {
    let sum: f64 = values.iter().sum();
    Array1::from(values) / if sum > 0.0 { sum } else { 1.0 }
}

impl Fit<Ranked, Array1<usize>, linfa::Error> for ForestParams {
    /// The forest, and each feature's importance in it.
    type Object = (Forest, Vec<f64>);

    fn fit(&self, dataset: &Dataset) -> Result<Self::Object, linfa::Error> {
        let rows: Vec<u32> = (0..dataset.targets.len() as u32)
            .filter(|&row| dataset.weight_for(row as usize) > 0.0)
            .collect();
        let last = dataset.targets.iter().max().filter(|_| !rows.is_empty());
        let classes = last.ok_or(linfa::Error::NotEnoughSamples)? + 1;
        let (mut grower, mut random) = (Grower::new(*self, dataset), Rng::with_seed(self.seed));
        let mut importances = Array1::zeros(dataset.records.features.len());
        let tree = |_| {
            let mut gains = vec![0.0; importances.len()];
            let mut drawn = grower.bootstrap(&rows, &mut random);
            let tree = grower.grow(&mut drawn, &mut random, &mut gains);
            importances += &normalised(gains);
            tree
        };
        let trees = (0..self.trees).map(tree).collect();
        Ok((Forest { classes, trees }, normalised(importances.to_vec()).to_vec()))
    }
}

impl Forest {
    /// Adds the votes of some trees to a matrix with a row for each record and a column for each
    /// class. One tree takes all rows before the next, so that it stays in the processor's cache.
    pub fn vote(&self, trees: Range<usize>, records: &Array2<f64>, votes: &mut Array2<f64>) {
        let records = records.as_standard_layout();
        let rows = records.as_slice().expect("the layout is standard").chunks(records.ncols());
        let votes = votes.as_slice_mut().expect("votes are made in the standard layout");
        for tree in &self.trees[trees] {
            for (row, votes) in rows.clone().zip(votes.chunks_mut(self.classes)) {
                tree.vote(row, votes);
            }
        }
    }
}

/// Predicts class probabilities.
impl PredictInplace<Array2<f64>, Array2<f64>> for Forest {
    fn predict_inplace(&self, records: &Array2<f64>, probabilities: &mut Array2<f64>) {
        probabilities.fill(0.0);
        self.vote(0..self.trees.len(), records, probabilities);
        *probabilities /= self.trees.len() as f64;
    }

    fn default_target(&self, records: &Array2<f64>) -> Array2<f64> {
        Array2::zeros((records.nrows(), self.classes))
    }
}

/// The first of the most probable classes.
pub fn likeliest(probabilities: ArrayView1<f64>) -> usize {
    let better =
        |best, class| if probabilities[class] > probabilities[best] { class } else { best };
    (1..probabilities.len()).fold(0, better)
}
