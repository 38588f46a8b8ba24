//! What a run did, for the user.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use crate::digest::Digest;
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
    pub path: Arc<str>,
    pub problems: Vec<Problem>,
    /// Whether earlier rows from its path remain, marked stale.
    pub stale: bool,
}

impl Summary {
    /// Whether every input is in the lake as it should be. Warnings do not count.
    pub fn succeeded(&self) -> bool {
        self.failed.is_empty() && !self.interrupted
    }
}
