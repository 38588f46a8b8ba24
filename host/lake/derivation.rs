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
    /// Each table's Delta version.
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
        Some(&view.formula.sql)
    }

    /// Of every table and view, sorted.
    pub fn names(&self) -> Vec<&str> {
        let views = self.steps.keys().filter(|name| self.view(name).is_some());
        Vec::from_iter(BTreeSet::from_iter(self.tables.keys().chain(views).map(String::as_str)))
    }

    /// Of a table or a view.
    pub fn state(&self, name: &str) -> State {
        let definition = self.tables.get(name).map(|table| &table.definition);
        let (owner, derived) = definition.map_or((name, true), |own| (&own.source, own.derived));
        let Some(step) = self.steps.get(owner).filter(|_| derived) else {
            let retired = self.sources.get(owner).is_some_and(|source| source.retired);
            return if retired { State::Retired } else { State::Current };
        };
        let moved_on = |(table, &version): (&String, &u64)| {
            self.tables.get(table).is_none_or(|now| now.delta_version != version)
        };
        match step.state {
            State::Current if step.basis.reads.iter().any(moved_on) => State::Stale,
            state => state,
        }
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
