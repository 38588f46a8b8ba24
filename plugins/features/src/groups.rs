//! Which group each row of an input belongs to.

use std::hash::BuildHasher;
use std::ops::Range;

use fieldlake_sdk::{Column, Key};
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::cell::{Cell, Model};

/// Neighbouring rows of one group.
pub struct Run {
    pub group: usize,
    pub rows: Range<usize>,
}

/// Groups are numbered in the order that they first appear.
pub struct Groups {
    models: Vec<Model>,
    keys: Vec<Vec<Cell>>,
    /// Each group's hash and number.
    index: HashTable<(u64, usize)>,
}

impl Groups {
    pub fn new(width: usize) -> Self {
        let models = (0..width).map(|_| Model::default()).collect();
        Self { models, keys: Vec::new(), index: HashTable::new() }
    }

    pub fn count(&self) -> usize {
        self.keys.len()
    }

    /// `by` has `None` for a column that the batch leaves out.
    pub fn runs(&mut self, by: &[Option<&Column>], rows: usize) -> Vec<Run> {
        for (model, column) in self.models.iter_mut().zip(by) {
            column.inspect(|column| model.learn(column));
        }
        if by.is_empty() {
            return vec![Run { group: self.number(&[]), rows: 0..rows }];
        }
        let mut runs: Vec<Run> = Vec::new();
        let (mut keys, mut before) = (Vec::new(), Vec::new());
        for row in 0..rows {
            keys.clear();
            keys.extend(by.iter().map(|column| column.map_or(Key::Missing, |it| it.key(row))));
            match runs.last_mut() {
                Some(run) if keys == before => run.rows.end += 1,
                _ => runs.push(Run { group: self.number(&keys), rows: row..row + 1 }),
            }
            std::mem::swap(&mut keys, &mut before);
        }
        runs
    }

    fn number(&mut self, keys: &[Key]) -> usize {
        let hash = FxBuildHasher.hash_one(keys);
        let same = |&(_, group): &(u64, usize)| {
            self.keys[group].iter().map(Cell::key).eq(keys.iter().copied())
        };
        if let Some(&(_, group)) = self.index.find(hash, same) {
            return group;
        }
        self.index.insert_unique(hash, (hash, self.keys.len()), |&(hash, _)| hash);
        self.keys.push(keys.iter().map(|&key| key.into()).collect());
        self.keys.len() - 1
    }

    /// The wanted groups' numbers in the order of their keys, and those keys. If none is wanted,
    /// there is one group whose keys are missing.
    pub fn finish(
        &mut self,
        names: &[String],
        wanted: impl Fn(usize) -> bool,
    ) -> (Vec<usize>, Vec<Column>) {
        let mut order: Vec<usize> = (0..self.count()).filter(|&group| wanted(group)).collect();
        if order.is_empty() {
            order.push(self.number(&vec![Key::Missing; names.len()]));
        }
        let keys = |group: usize| self.keys[group].iter().map(Cell::key);
        order.sort_unstable_by(|&one, &other| keys(one).cmp(keys(other)));
        let column = |(nth, (name, model)): (usize, (&String, &Model))| {
            let keys: Vec<Key> = order.iter().map(|&group| self.keys[group][nth].key()).collect();
            model.column(name, &keys).axis()
        };
        let columns = names.iter().zip(&self.models).enumerate().map(column).collect();
        (order, columns)
    }
}
