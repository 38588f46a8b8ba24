//! What a run did, for the user.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::digest::Digest;
use crate::lake::derivation::Kind;
use crate::lake::files::InputId;
use crate::lake::held::Silent;
use crate::lake::ledger::Version;
use crate::problem::Problem;
use crate::source::Passed;
use crate::table::Role;

/// What became of one file or input in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Delivered,
    /// Its rows took the place of those of older bytes at its path.
    Replaced,
    /// It was run again from the raw store.
    Reprocessed,
    Moved,
    Unchanged,
    /// Another input has the same name and bytes.
    Copy,
    /// `remove` retracted it, so it stays out.
    Removed,
    /// It changed while it was read, and waits for the next run.
    Waiting,
    Failed,
}

impl fmt::Display for Fate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    /// The lake's newest version, and the SHA-256 of its record.
    pub version: Version,
    pub digest: Option<Digest>,
    /// Whether this run made a version.
    pub committed: bool,
    pub interrupted: bool,
    /// How many inputs met each fate.
    pub inputs: BTreeMap<Fate, u64>,
    /// Data rows of the inputs that were replaced, and of those that replaced them.
    pub rows_replaced: u64,
    pub rows_replacing: u64,
    /// The tables that this run delivered to.
    pub tables: Vec<TableSummary>,
    /// In path order.
    pub failed: Vec<Report>,
    pub warned: Vec<Report>,
    pub skipped: Vec<Passed>,
    /// A pipeline's SQL and model steps, in the order that they ran.
    pub steps: Vec<StepReport>,
    pub silent: Vec<Silent>,
    /// Why a recipient of `notify` could not be told.
    pub unsent: Vec<String>,
    pub notes: Vec<String>,
    pub suggested_query: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct TableSummary {
    pub name: String,
    pub role: Role,
    pub rows_delivered: u64,
    pub rows: u64,
}

/// The problems of one input.
#[derive(Debug, Serialize)]
pub struct Report {
    pub source: Option<Arc<str>>,
    pub path: Arc<str>,
    /// If the lake has it.
    pub input: Option<InputId>,
    pub problems: Vec<Problem>,
    /// Whether earlier rows from its path remain, marked stale.
    pub stale: bool,
}

/// What became of one SQL or model step in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum StepFate {
    Ran,
    Unchanged,
    /// It reads an optional source that has no files.
    Skipped,
    /// It reads something that failed.
    Blocked,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct StepReport {
    pub name: String,
    pub kind: Kind,
    /// In the pipeline file.
    pub place: String,
    pub fate: StepFate,
    /// Why it ran, or why it could not.
    pub why: Option<String>,
    /// Those that it made in this run.
    pub tables: Vec<String>,
    /// Warnings, and last any error.
    pub problems: Vec<Problem>,
    /// Whether its earlier tables remain, marked stale.
    pub stale: bool,
}

impl StepReport {
    pub(super) fn new(name: &str, kind: Kind, place: String) -> Self {
        let (name, fate) = (name.into(), StepFate::Unchanged);
        Self {
            name,
            kind,
            place,
            fate,
            why: None,
            tables: Vec::new(),
            problems: Vec::new(),
            stale: false,
        }
    }
}

impl Summary {
    /// Whether every input and step is in the lake as it should be. Warnings do not count.
    pub fn succeeded(&self) -> bool {
        self.failed.is_empty()
            && !self.interrupted
            && self.steps.iter().all(|step| step.fate < StepFate::Blocked)
    }
}
