//! The lake as of one version: the sum of the ledger's records up to it.
//!
//! Now and then that sum is saved, so that opening a lake reads only the records since. A saved
//! sum is derived: if it is missing or damaged, the one before it serves.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::definition::Definition;
use super::derivation::Derivation;
use super::files::DataFile;
use super::ledger::{self, Change, Kept, Pin, Record, Source, Version};
use super::store::Store;
use crate::digest::Digest;
use crate::signature::Signature;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub version: Version,
    /// The SHA-256 of that version's record.
    pub digest: Option<Digest>,
    pub sources: BTreeMap<String, Source>,
    pub steps: BTreeMap<String, Derivation>,
    /// Every plugin that a source or a step has ever had.
    pub plugins: BTreeSet<Pin>,
    /// Of those that were signed, by their digests.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub signatures: BTreeMap<Digest, Signature>,
    pub tables: BTreeMap<String, Table>,
    pub tags: BTreeMap<String, Version>,
    pub kept: Kept,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Table {
    pub definition: Definition,
    pub delta_version: u64,
    /// The Delta version that last changed its rows or columns.
    pub rows_version: u64,
    /// In the order of their rows.
    pub files: Vec<DataFile>,
}

impl Table {
    pub fn rows(&self) -> u64 {
        self.files.iter().map(|file| file.rows).sum()
    }

    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }
}

pub const SUMS: &str = "ledger/sums";

fn path(version: Version) -> String {
    format!("{SUMS}/{version:020}")
}

impl Snapshot {
    pub(crate) const SAVE_EVERY: Version = 16;

    pub(super) fn load(store: &Store, version: Version) -> Result<Self> {
        // The record of `version` itself is always read, for its format and its link.
        let mut saved = (1..=version.saturating_sub(1) / Self::SAVE_EVERY).rev();
        let mut snapshot =
            saved.find_map(|nth| Self::saved(store, nth * Self::SAVE_EVERY)).unwrap_or_default();
        for next in snapshot.version + 1..=version {
            let (record, digest) = ledger::read(store, next)?;
            ensure!(
                record.version == next && record.previous == snapshot.digest,
                "the lake's ledger is damaged: version {next} does not follow from the one before it"
            );
            snapshot.apply(&record, digest);
        }
        Ok(snapshot)
    }

    /// The file is JSON, after a line with the JSON's SHA-256.
    pub(crate) fn saved(store: &Store, version: Version) -> Option<Self> {
        let bytes = store.get(&path(version)).ok()??;
        let (digest, json) = str::from_utf8(&bytes).ok()?.split_once('\n')?;
        (Digest::sha256(json) == digest.parse().ok()?).then(|| serde_json::from_str(json).ok())?
    }

    pub(crate) fn save_if_due(&self, store: &Store) -> Result<()> {
        if !self.version.is_multiple_of(Self::SAVE_EVERY) {
            return Ok(());
        }
        let json = serde_json::to_string(self)?;
        store.put(&path(self.version), format!("{}\n{json}", Digest::sha256(&json)))
    }

    pub(crate) fn apply(&mut self, record: &Record, digest: Digest) {
        (self.version, self.digest) = (record.version, Some(digest));
        self.sources.extend(record.sources.clone());
        for (name, &version) in &record.tags {
            self.tags.entry(name.clone()).or_insert(version);
        }
        self.kept = record.kept.as_ref().unwrap_or(&self.kept).clone();
        self.steps.extend(record.steps.clone());
        let derived = record.steps.values().flat_map(|step| &step.formula.chain);
        let steps = record.sources.values().flat_map(|source| &source.chain).chain(derived);
        for step in steps {
            self.plugins.insert(step.plugin.clone());
            self.signatures.extend(step.signature.clone().map(|it| (step.plugin.sha256, it)));
        }
        for (name, change) in &record.tables {
            let before = self
                .tables
                .remove(name)
                .map(|table| (table.definition, table.files, table.rows_version));
            let (definition, mut files, rows_version) = before.unwrap_or_default();
            if !change.remove.is_empty() {
                let successors: HashMap<_, _> =
                    change.remove.iter().map(|gone| (&gone.name, &gone.successor)).collect();
                let successor = |file: DataFile| {
                    successors.get(&file.name).map_or(Some(file), |&next| next.clone())
                };
                files = files.into_iter().filter_map(successor).collect();
            }
            files.extend_from_slice(&change.add);
            let definition = change.definition.clone().unwrap_or(definition);
            let delta_version = record.delta_versions.get(name).copied().unwrap_or(0);
            let rows_version = if change.same_rows { rows_version } else { delta_version };
            self.tables
                .insert(name.clone(), Table { definition, delta_version, rows_version, files });
        }
    }

    /// The record of the version that would follow this one with these changes.
    pub(crate) fn next_record(&self, command: &str, tables: BTreeMap<String, Change>) -> Record {
        let mut delta_versions: BTreeMap<_, _> =
            self.tables.iter().map(|(name, table)| (name.clone(), table.delta_version)).collect();
        for name in tables.keys() {
            delta_versions.entry(name.clone()).and_modify(|version| *version += 1).or_insert(0);
        }
        Record {
            format: ledger::FORMAT,
            version: self.version + 1,
            previous: self.digest,
            id: uuid::Uuid::new_v4().to_string(),
            time: chrono::SubsecRound::trunc_subsecs(chrono::Utc::now(), 3),
            engine: ledger::ENGINE.into(),
            command: command.into(),
            inputs: BTreeMap::new(),
            sources: BTreeMap::new(),
            steps: BTreeMap::new(),
            tables,
            delta_versions,
            tags: BTreeMap::new(),
            kept: None,
            documents: None,
        }
    }
}
