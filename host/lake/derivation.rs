//! What the ledger says of a step that derives tables from tables: SQL, a view, or a model.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::Snapshot;
use super::ledger::{PinnedStep, Version};
use crate::digest::Digest;
use crate::problem::Problem;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Derivation {
    #[serde(flatten)]
    pub formula: Formula,
    pub state: State,
    /// For the view of a key, the source whose table it reads. No pipeline declares such a step.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// The version that made its tables. What it read is as it stands in that version.
    pub version: Version,
    /// What ran its SQL, such as `DataFusion 56.1.0`.
    pub engine: String,
    /// The fitted model that it made or predicted with, in `models/`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<Digest>,
    #[serde(flatten)]
    pub basis: Basis,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub outputs: BTreeMap<String, Made>,
    /// The steps that come directly before it.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub after: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Problem>,
}

/// What a step does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Formula {
    pub kind: Kind,
    /// The rows that it starts from.
    pub sql: String,
    /// A table's transforms, or the one plugin of a model or a prediction.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<PinnedStep>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Table,
    View,
    Model,
    Prediction,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Current,
    /// Its tables remain because what should have replaced them failed.
    Stale,
    /// It was taken out of the pipeline.
    Retired,
}

/// What a query reads, through any views.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Basis {
    /// For each table, the Delta version that last changed its rows.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub reads: BTreeMap<String, u64>,
    /// Each view's SQL.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub views: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Made {
    pub rows: u64,
    pub digest: Digest,
}

impl Snapshot {
    /// A view's SQL.
    pub fn view(&self, name: &str) -> Option<&str> {
        let view = self.steps.get(name).filter(|step| step.formula.kind == Kind::View)?;
        // The view of a key gives its name up to the table that has none.
        (view.source.is_none() || view.state != State::Retired).then_some(&*view.formula.sql)
    }

    /// Of every table and view, sorted.
    pub fn names(&self) -> Vec<&str> {
        let views = self.steps.keys().filter(|name| self.view(name).is_some());
        Vec::from_iter(BTreeSet::from_iter(self.tables.keys().chain(views).map(String::as_str)))
    }

    /// Of a table or a view.
    pub fn state(&self, name: &str) -> State {
        if let Some(history) = self.history_of(name) {
            return self.state(&history);
        }
        match self
            .tables
            .get(name)
            .map(|table| &table.definition)
            .filter(|_| self.view(name).is_none())
        {
            Some(table) if table.retired => State::Retired,
            Some(table) if table.derived => self.step_state(&table.source),
            Some(table) if self.sources.get(&table.source).is_some_and(|own| own.retired) => {
                State::Retired
            }
            Some(_) => State::Current,
            None => self.step_state(name),
        }
    }

    /// The steps that read these tables, or the tables of those that do.
    pub fn readers(&self, mut tables: BTreeSet<String>) -> BTreeSet<String> {
        let mut steps = BTreeSet::new();
        while let Some((name, step)) = self.steps.iter().find(|(name, step)| {
            !steps.contains(*name)
                && (step.basis.reads.keys().any(|table| tables.contains(table))
                    || (step.formula.kind == Kind::Prediction && !step.after.is_disjoint(&steps)))
        }) {
            tables.extend(step.outputs.keys().cloned());
            steps.insert(name.clone());
        }
        steps
    }

    /// The steps with tables that were made from other rows than this version has. Replaying one
    /// takes the version that made it.
    pub fn outdated_steps(&self) -> impl Iterator<Item = (&String, &Derivation)> {
        let moved_on = |(table, &version): (&String, &u64)| {
            !super::provenance::is_table(table)
                && self.tables.get(table).is_none_or(|now| now.rows_version != version)
        };
        self.steps.iter().filter(move |(_, step)| {
            !step.outputs.is_empty() && step.basis.reads.iter().any(moved_on)
        })
    }

    /// A step is also stale if what it read, or a step before it read, has changed since.
    pub fn step_state(&self, name: &str) -> State {
        let moved_on = |(table, &version): (&String, &u64)| {
            self.tables.get(table).is_none_or(|now| now.rows_version != version)
        };
        let (mut seen, mut left) = (BTreeSet::new(), vec![name]);
        while let Some(next) = left.pop() {
            let Some(step) = self.steps.get(next).filter(|_| seen.insert(next)) else { continue };
            match step.state {
                State::Retired if next == name => return State::Retired,
                State::Current if !step.basis.reads.iter().any(moved_on) => {
                    left.extend(step.after.iter().map(String::as_str))
                }
                _ => return State::Stale,
            }
        }
        State::Current
    }
}

macro_rules! display_in_lower_case {
    ($($type:ty),*) => {$(
        impl std::fmt::Display for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
                f.pad(&format!("{self:?}").to_lowercase())
            }
        }
    )*};
}
display_in_lower_case!(Kind, State);
