//! The ledger: one record for each version of the lake, each holding the digest of the one before.
//!
//! Creating a record is the commit point. A record grows with the tables and files that changed,
//! never with the number of inputs.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::Result;
use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::definition::Definition;
use super::derivation::Derivation;
use super::files::DataFile;
use super::metadata::Metadata;
use super::store::Store;
use super::{Blob, DAMAGE_HINT};
use crate::digest::Digest;
use crate::problem::refusal;
use crate::signature::Signature;
use crate::span::Span;

/// The newest lake format that this build reads, and the one that it writes.
pub const FORMAT: u32 = 1;

/// This program, as records name it.
pub const ENGINE: &str = concat!("fieldlake ", env!("CARGO_PKG_VERSION"));

pub const HINT: &str = "ledger/newest.json";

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
    /// New names of versions.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, Version>,
    /// Given when earlier versions lose their tables' files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<Kept>,
    /// In a copy of a lake, the files that describe it, with their SHA-256. They take the place of any before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub documents: Option<BTreeMap<String, Digest>>,
}

impl Record {
    /// Each with its table.
    pub fn new_files(&self) -> impl Iterator<Item = (&str, &DataFile)> {
        self.tables
            .iter()
            .flat_map(|(table, change)| change.new_files().map(move |file| (&**table, file)))
    }

    /// The plugins and models that it names, each after the source or step that uses it.
    pub fn blobs(&self) -> impl Iterator<Item = (&str, Blob, Digest)> {
        let sources = self.sources.iter().map(|(name, source)| (name, &source.chain));
        let chains =
            sources.chain(self.steps.iter().map(|(name, step)| (name, &step.formula.chain)));
        let plugins = chains.flat_map(|(name, chain)| {
            chain.iter().map(move |step| (&**name, Blob::Plugin, step.plugin.sha256))
        });
        plugins.chain(
            self.steps.iter().filter_map(|(name, step)| Some((&**name, Blob::Model, step.model?))),
        )
    }
}

/// The versions whose tables the lake still has. It keeps all else of every version.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Kept {
    /// This one and all later ones.
    pub from: Version,
    pub also: BTreeSet<Version>,
}

impl Kept {
    pub fn has(&self, version: Version) -> bool {
        self.has_any(&(version..=version))
    }

    pub fn has_any(&self, versions: &RangeInclusive<Version>) -> bool {
        *versions.end() >= self.from || self.also.iter().any(|version| versions.contains(version))
    }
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
    /// Whether the rows only move to other files.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub same_rows: bool,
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
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// In place of the key that its decoder declares. If empty, its tables have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expect_every: Option<Span>,
    #[serde(default, skip_serializing_if = "Metadata::is_empty")]
    pub metadata: Metadata,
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
    /// The address that it fetches from, as a template and without its query.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub http: Option<String>,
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
    #[serde(flatten)]
    pub signature: Option<Signature>,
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
    /// Stands for the plugins, their settings and the key: equal digests give equal rows.
    pub fn chain_digest(&self) -> Digest {
        let steps: Vec<_> = self
            .chain
            .iter()
            .map(|step| (step.plugin.sha256, &step.settings, &step.on, step.keep))
            .collect();
        let json = match (&self.key, &self.newest_by) {
            (None, None) => serde_json::to_vec(&steps),
            key => serde_json::to_vec(&(steps, key)),
        };
        Digest::sha256(json.expect("settings are JSON"))
    }
}

pub fn path(version: Version) -> String {
    format!("ledger/{version:020}.json")
}

/// A record's last field is the SHA-256 of all its bytes before that field. So damage shows in the
/// newest record too, and can be told from damage to the next record's link.
fn seal(open: &[u8]) -> String {
    format!(",\"seal\":\"{}\"}}\n", Digest::sha256(open))
}

pub fn is_sealed(bytes: &[u8]) -> bool {
    let (open, end) = bytes.split_at(bytes.len().saturating_sub(seal(&[]).len()));
    seal(open).as_bytes() == end
}

pub fn parse(bytes: &[u8], version: Version) -> Result<Record> {
    #[derive(Deserialize)]
    struct Header {
        format: u32,
        #[serde(default)]
        engine: String,
    }
    let record = serde_json::from_slice::<Record>(bytes).ok();
    if let Some(record) = record.filter(|record| record.format <= FORMAT && is_sealed(bytes)) {
        return Ok(record);
    }
    Err(match serde_json::from_slice(bytes) {
        Ok(Header { format, engine }) if format > FORMAT => refusal(
            format!(
                "version {version} of the lake is in format {format}, and this fieldlake reads up to format {FORMAT}"
            ),
            format!("upgrade fieldlake; that version was written by {engine}"),
        ),
        _ => refusal(format!("the lake's {} is damaged", path(version)), DAMAGE_HINT),
    })
}

pub(crate) fn read(store: &Store, version: Version) -> Result<(Record, Digest)> {
    let missing = || refusal(format!("the lake's {} is missing", path(version)), DAMAGE_HINT);
    let bytes = store.get(&path(version))?.ok_or_else(missing)?;
    Ok((parse(&bytes, version)?, Digest::sha256(&bytes)))
}

/// The commit point. Gives the record's digest, or `None` if another writer took its version.
pub(super) fn append(store: &Store, record: &Record) -> Result<Option<Digest>> {
    let mut bytes = serde_json::to_vec(record)?;
    bytes.pop();
    bytes.extend(seal(&bytes).as_bytes());
    let digest = Digest::sha256(&bytes);
    let created = store.create_all(vec![(path(record.version), bytes.into())])?;
    Ok(created[0].then_some(digest))
}

/// A version that exists, usually the newest, so that opening a lake lists no folder. It is written
/// last, so that version's Delta commits exist too.
#[derive(Serialize, Deserialize)]
pub struct Hint {
    pub version: Version,
    pub sha256: Digest,
}

pub(super) fn hint(store: &Store, version: Version, sha256: Digest) -> Result<()> {
    store.put(HINT, serde_json::to_vec(&Hint { version, sha256 })?)
}

/// Going by the folder alone.
pub(crate) fn last_listed(store: &Store) -> Result<Version> {
    let version = |name: &String| name.strip_suffix(".json")?.parse().ok();
    Ok(store.list("ledger")?.iter().filter_map(version).max().unwrap_or(0))
}

pub(super) fn newest(store: &Store) -> Result<Version> {
    let hint = store.get(HINT)?.and_then(|bytes| serde_json::from_slice::<Hint>(&bytes).ok());
    let mut newest = hint.map_or_else(|| last_listed(store), |hint| Ok(hint.version))?;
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
