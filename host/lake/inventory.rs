//! Every file that any version of a lake refers to, but for the raw inputs, which `_inputs` lists.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use anyhow::Result;

use super::files::DataFile;
use super::ledger::{self, Kept, Record, Version};
use super::{Blob, Lake, provenance};
use crate::digest::Digest;

#[derive(Default)]
pub struct Inventory {
    /// By path.
    pub items: BTreeMap<String, Item>,
    /// By step, the path of its model.
    models: BTreeMap<String, String>,
}

#[derive(Clone)]
pub struct Item {
    pub sha256: Digest,
    /// Of a Parquet file.
    pub size: Option<u64>,
    pub role: Role,
    /// The versions that refer to it. `Version::MAX` stands for the newest.
    pub versions: RangeInclusive<Version>,
}

#[derive(Clone, PartialEq)]
pub enum Role {
    Rows {
        table: String,
    },
    /// Either copy of a file of a provenance table.
    Provenance {
        table: String,
    },
    /// A plugin or a model, with the sources and steps that use it.
    Blob {
        blob: Blob,
        users: BTreeSet<String>,
    },
    /// What an export says of itself.
    Document,
}

impl Item {
    fn end_before(&mut self, version: Version) {
        self.versions = *self.versions.start()..=version - 1;
    }

    /// Whether it is a table's file or a model that only dropped versions refer to.
    pub fn is_dropped(&self, kept: &Kept) -> bool {
        matches!(self.role, Role::Rows { .. } | Role::Blob { blob: Blob::Model, .. })
            && !kept.has_any(&self.versions)
    }
}

impl Inventory {
    /// Of the versions up to `last`.
    pub fn of(lake: &Lake, last: Version) -> Result<Self> {
        let mut inventory = Self::default();
        for version in 1..=last {
            inventory.add(&ledger::read(&lake.store, version)?.0);
        }
        Ok(inventory)
    }

    pub fn add(&mut self, record: &Record) {
        let versions = record.version..=Version::MAX;
        for (table, change) in &record.tables {
            let paths = |name: &str| {
                let copy = provenance::is_table(table).then(|| provenance::copy_path(name));
                copy.into_iter().chain([DataFile::path_of(table, name)])
            };
            for path in change.remove.iter().flat_map(|gone| paths(&gone.name)) {
                self.items.entry(path).and_modify(|item| item.end_before(record.version));
            }
            for file in change.new_files() {
                let table = table.clone();
                let role = if provenance::is_table(&table) {
                    Role::Provenance { table }
                } else {
                    Role::Rows { table }
                };
                let item = Item {
                    sha256: file.sha256,
                    size: Some(file.size),
                    role,
                    versions: versions.clone(),
                };
                self.items.extend(paths(&file.name).map(|path| (path, item.clone())));
            }
        }
        let earlier: Vec<String> =
            record.steps.keys().filter_map(|step| self.models.remove(step)).collect();
        for (user, blob, sha256) in record.blobs() {
            let role = Role::Blob { blob, users: BTreeSet::new() };
            let item = self.items.entry(blob.path(sha256)).or_insert(Item {
                sha256,
                size: None,
                role,
                versions: versions.clone(),
            });
            item.versions = *item.versions.start()..=Version::MAX;
            if let Role::Blob { users, .. } = &mut item.role {
                users.insert(user.into());
            }
            self.models.extend((blob == Blob::Model).then(|| (user.into(), blob.path(sha256))));
        }
        for path in
            earlier.into_iter().filter(|path| !self.models.values().any(|used| used == path))
        {
            self.items.entry(path).and_modify(|item| item.end_before(record.version));
        }
        if record.documents.is_some() {
            self.items.retain(|_, item| item.role != Role::Document);
        }
        for (path, &sha256) in record.documents.iter().flatten() {
            let item =
                Item { sha256, size: None, role: Role::Document, versions: versions.clone() };
            self.items.insert(path.clone(), item);
        }
    }
}
