//! Deletes the files that no version refers to and, on request, the tables and models of old versions.
//! Raw inputs, plugins and provenance stay, so that those can be rebuilt.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

use crate::lake::inventory::Inventory;
use crate::lake::ledger::{Kept, Record, Version};
use crate::lake::lock::Lock;
use crate::lake::store::Listed;
use crate::lake::{Lake, Snapshot, folder};

pub struct Collect {
    /// A younger file that no version refers to may be a running writer's.
    pub min_age: Duration,
    /// Whether to drop the tables of every version but the newest and the tagged ones.
    pub superseded: bool,
    pub dry_run: bool,
}

impl Default for Collect {
    fn default() -> Self {
        Self { min_age: Duration::from_secs(24 * 3600), superseded: false, dry_run: false }
    }
}

/// Each with its size.
#[derive(Default, Serialize)]
pub struct Collected {
    pub version: Version,
    pub deleted: BTreeMap<String, u64>,
    /// Those that no version refers to, but that a running writer may need.
    pub young: BTreeMap<String, u64>,
    /// Those that `superseded` would delete.
    pub superseded: BTreeMap<String, u64>,
}

/// With the versions that their out-of-date steps read.
fn newest_and_tagged(lake: &Lake, head: &Snapshot) -> Result<Kept> {
    let mut also = BTreeSet::new();
    for version in head.tags.values().copied().chain([head.version]).collect::<BTreeSet<_>>() {
        let at = lake.snapshot(Some(version).filter(|&version| version > 0))?;
        also.extend(lake.holder(&at, &head.kept)?.map(|holder| holder.version));
        also.extend(
            at.outdated_steps().map(|(_, step)| step.version).filter(|&made| head.kept.has(made)),
        );
    }
    also.remove(&head.version);
    Ok(Kept { from: head.version, also })
}

/// Whether fieldlake could have written a file at this path. It deletes no other.
fn is_ours(path: &str) -> bool {
    let named = |name: &str| {
        let stem = name.split('.').next().unwrap_or(name);
        stem.parse::<crate::digest::Digest>().is_ok() || stem.parse::<uuid::Uuid>().is_ok()
    };
    match path.split('/').collect::<Vec<_>>()[..] {
        ["raw" | "plugins" | "models", name]
        | ["ledger", "provenance", name]
        | ["tables", _, name] => named(name),
        _ => false,
    }
}

impl Lake {
    pub fn gc(&self, request: &Collect) -> Result<Collected> {
        // Listed first: a file that a writer commits meanwhile is then known, or else not listed.
        let files = folder::FOLDERS
            .iter()
            .map(|name| self.store.list_all(name))
            .collect::<Result<Vec<_>>>()?;
        let drafts = folder::drafts(&self.folder);
        if !request.dry_run {
            self.amend(|head| {
                let kept = newest_and_tagged(self, head)?;
                let inventory =
                    request.superseded.then(|| Inventory::of(self, head.version)).transpose()?;
                let mut items = inventory.iter().flat_map(|inventory| inventory.items.values());
                let drops =
                    items.any(|item| item.is_dropped(&kept) && !item.is_dropped(&head.kept));
                Ok(drops.then(|| Record {
                    kept: Some(kept),
                    ..head.next_record("gc", BTreeMap::new())
                }))
            })?;
        }
        let lock = Lock::for_gc(&self.folder);
        let is_old = |file: &Listed| {
            lock.is_some() && file.modified.elapsed().is_ok_and(|age| age >= request.min_age)
        };
        let head = self.snapshot(None)?;
        let (inventory, most) =
            (Inventory::of(self, head.version)?, newest_and_tagged(self, &head)?);
        let kept = if request.superseded && request.dry_run { &most } else { &head.kept };
        let raw: HashSet<_> = self.inputs(&head)?.into_iter().map(|input| input.raw.file).collect();

        let mut collected = Collected { version: head.version, ..Collected::default() };
        let files = files
            .into_iter()
            .flatten()
            .filter(|file| is_ours(&file.path) && !raw.contains(&*file.path));
        for file in files.chain(drafts) {
            let list = match inventory.items.get(&file.path) {
                Some(item) if item.is_dropped(kept) => &mut collected.deleted,
                Some(item) if item.is_dropped(&most) => &mut collected.superseded,
                Some(_) => continue,
                None if is_old(&file) => &mut collected.deleted,
                None => &mut collected.young,
            };
            list.insert(file.path, file.size);
        }
        for path in collected.deleted.keys().filter(|_| !request.dry_run) {
            if folder::is_draft(path) {
                match std::fs::remove_file(self.folder.join(path)) {
                    // Its writer has finished it.
                    Err(error) if error.kind() == ErrorKind::NotFound => {}
                    other => other?,
                }
            } else {
                self.store.delete(path)?;
            }
        }
        Ok(collected)
    }
}
