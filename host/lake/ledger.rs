//! The ledger: one record for each version of the lake, each holding the digest of the one before.
//!
//! Creating a record is the commit point. A record grows with the tables and files that changed,
//! never with the number of inputs.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::Definition;
use super::derivation::Derivation;
use super::files::DataFile;
use super::store::Store;
use crate::digest::Digest;
use crate::problem::refusal;

/// The newest lake format that this build reads, and the one that it writes.
pub const FORMAT: u32 = 1;

const HINT: &str = "ledger/newest.json";

/// Counts from 1. Version 0 is the empty lake.
pub type Version = u64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Record {
    pub format: u32,
    pub version: Version,
    /// The SHA-256 of the record before.
    pub previous: Option<Digest>,
    /// Random, so that two writers never write the same bytes.
    pub id: String,
    pub time: DateTime<Utc>,
    /// The program that wrote it.
    pub engine: String,
    pub command: String,
    /// How many inputs met each fate.
    pub inputs: BTreeMap<String, u64>,
    /// The sources that are new or changed.
    pub sources: BTreeMap<String, Source>,
    /// The SQL and model steps that ran, or whose state changed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub steps: BTreeMap<String, Derivation>,
    /// The tables that are new or changed.
    pub tables: BTreeMap<String, Change>,
    /// Every table's Delta version as of this version.
    pub delta_versions: BTreeMap<String, u64>,
}

/// What one version does to one table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Change {
    /// Given when the table is new or its columns changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub definition: Option<Definition>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remove: Vec<Removal>,
    /// These go after the table's other files.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub add: Vec<DataFile>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Removal {
    pub name: String,
    pub size: u64,
    pub rows: u64,
    pub sha256: Digest,
    /// The file that takes its place in the table's order, with those of its rows that remain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<DataFile>,
}

impl Removal {
    /// Of all its rows.
    pub fn of(file: &DataFile) -> Self {
        let DataFile { size, rows, sha256, .. } = *file;
        Self { name: file.name.clone(), size, rows, sha256, successor: None }
    }
}

impl Change {
    pub fn new_files(&self) -> impl Iterator<Item = &DataFile> {
        self.remove.iter().filter_map(|removal| removal.successor.as_ref()).chain(&self.add)
    }

    /// By how many rows the table grows.
    pub fn growth(&self) -> i64 {
        let removed: u64 = self.remove.iter().map(|removal| removal.rows).sum();
        self.new_files().map(|file| file.rows).sum::<u64>() as i64 - removed as i64
    }
}

/// A named origin of inputs, and what is done with them until the user says otherwise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub chain: Vec<PinnedStep>,
    pub on_change: OnChange,
    /// Whether the user named it, and so says that its files belong together.
    pub named: bool,
    /// For a source of a pipeline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// Whether it was taken out of its pipeline.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub retired: bool,
}

/// Where a pipeline's source finds its files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub files: Vec<String>,
    /// The data folder that its inputs' relative paths start from.
    pub root: String,
    /// Folders of other data that it has accepted. Their inputs have absolute paths.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_roots: Vec<String>,
}

/// What new bytes at a known path do to the rows of the old ones.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Serialize,
    Deserialize,
    clap::ValueEnum,
    schemars::JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum OnChange {
    #[default]
    Replace,
    Append,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PinnedStep {
    #[serde(flatten)]
    pub plugin: Pin,
    /// With defaults filled in.
    pub settings: BTreeMap<String, Value>,
    /// The settings that the user chose, which carry over to another version of the plugin.
    pub chosen: Vec<String>,
    /// The data tables that it takes, if not all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub on: Vec<String>,
    /// Whether what it takes is stored too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub keep: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    pub version: semver::Version,
    pub sha256: Digest,
}

impl Source {
    /// Stands for the plugins and their settings: equal digests give equal rows.
    pub fn chain_digest(&self) -> Digest {
        let steps: Vec<_> = self
            .chain
            .iter()
            .map(|step| (step.plugin.sha256, &step.settings, &step.on, step.keep))
            .collect();
        Digest::sha256(serde_json::to_vec(&steps).expect("settings are JSON"))
    }
}

fn path(version: Version) -> String {
    format!("ledger/{version:020}.json")
}

pub(super) fn read(store: &Store, version: Version) -> Result<(Record, Digest)> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
        #[serde(default)]
        engine: String,
    }
    let path = path(version);
    let bytes = store.get(&path)?.with_context(|| format!("the lake's {path} is missing"))?;
    let damaged = || format!("the lake's {path} is damaged");
    let Header { format, engine } = serde_json::from_slice(&bytes).with_context(damaged)?;
    if format > FORMAT {
        let message = format!(
            "version {version} of the lake is in format {format}, and this fieldlake reads up to format {FORMAT}"
        );
        return Err(refusal(
            message,
            format!("upgrade fieldlake; that version was written by {engine}"),
        ));
    }
    Ok((serde_json::from_slice(&bytes).with_context(damaged)?, Digest::sha256(&bytes)))
}

/// The commit point. Gives the record's digest, or `None` if another writer took its version.
pub(super) fn append(store: &Store, record: &Record) -> Result<Option<Digest>> {
    let mut bytes = serde_json::to_vec(record)?;
    bytes.push(b'\n');
    let digest = Digest::sha256(&bytes);
    let created = store.create_all(vec![(path(record.version), bytes.into())])?;
    Ok(created[0].then_some(digest))
}

/// A version that exists, usually the newest, so that opening a lake lists no folder.
#[derive(Serialize, Deserialize)]
struct Hint {
    version: Version,
    sha256: Digest,
}

pub(super) fn hint(store: &Store, version: Version, sha256: Digest) -> Result<()> {
    store.put(HINT, serde_json::to_vec(&Hint { version, sha256 })?)
}

pub(super) fn newest(store: &Store) -> Result<Version> {
    let hint = store.get(HINT)?.and_then(|bytes| serde_json::from_slice::<Hint>(&bytes).ok());
    let mut newest = match hint {
        Some(hint) => hint.version,
        None => {
            let version = |name: &String| name.strip_suffix(".json")?.parse().ok();
            store.list("ledger")?.iter().filter_map(version).max().unwrap_or(0)
        }
    };
    while store.exists(&path(newest + 1))? {
        newest += 1;
    }
    Ok(newest)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lake::Snapshot;

    #[test]
    fn a_lost_reply_is_not_a_lost_race() {
        let store = Store(std::sync::Arc::new(object_store::memory::InMemory::new()));
        let [ours, theirs] =
            [(); 2].map(|()| Snapshot::default().next_record("ingest", BTreeMap::new()));
        let digest = append(&store, &ours).unwrap();
        assert!(digest.is_some());
        // A client that hears no reply sends again, and is told that the record exists.
        assert_eq!(append(&store, &ours).unwrap(), digest);
        assert_eq!(append(&store, &theirs).unwrap(), None);
        assert_eq!(read(&store, 1).unwrap().0.id, ours.id);
    }
}
