//! Describes an export for repositories and other tools: as an RO-Crate, and as a data package.

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, Utc};

use crate::digest::Digest;
use crate::lake::Snapshot;
use crate::lake::files::InputId;
use crate::lake::ledger::{PinnedStep, Version};
use crate::lake::provenance::{Input, Output};

/// What only the depositor can say.
#[derive(Default)]
pub struct About {
    pub title: Option<String>,
    pub description: Option<String>,
    /// An SPDX identifier, such as `CC-BY-4.0`, or a URL.
    pub license: Option<String>,
    pub authors: Vec<String>,
}

pub struct Deposit<'a> {
    pub about: &'a About,
    /// The exported version, with its digest and its time.
    pub version: Version,
    pub digest: Digest,
    pub committed: DateTime<Utc>,
    pub exported: DateTime<Utc>,
    /// The export's own sources, steps, tables and files.
    pub lake: &'a Snapshot,
    /// Those whose bytes it holds, with their places in it.
    pub inputs: Vec<&'a Input>,
    pub chains: &'a HashMap<InputId, Arc<[PinnedStep]>>,
    pub outputs: &'a HashMap<InputId, Vec<Output>>,
}

impl Deposit<'_> {
    /// Each file's name and text.
    pub fn documents(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }
}
