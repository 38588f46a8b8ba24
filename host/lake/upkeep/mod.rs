//! Looking after a lake: naming versions, merging small files, and deleting what nothing needs.

mod gc;
pub(crate) mod merge;

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

pub use gc::{Collect, Collected};

use super::ledger::{self, Change, Record, Version};
use super::upload::Uploads;
use super::{At, Lake, Snapshot};
use crate::digest::{Digest, Prefix};
use crate::problem::refusal;

#[derive(Serialize)]
pub struct Compacted {
    pub version: Version,
    /// For each table that changed, how many files it had and has.
    pub tables: BTreeMap<String, [usize; 2]>,
}

#[derive(Serialize)]
pub struct Tag {
    pub name: String,
    pub version: Version,
    pub digest: Digest,
}

impl Lake {
    pub fn tags(&self) -> Result<Vec<Tag>> {
        let tag = |(name, version)| {
            Ok(Tag { name, version, digest: ledger::read(&self.store, version)?.1 })
        };
        self.snapshot(None)?.tags.into_iter().map(tag).collect()
    }

    /// Commits what `change` makes of the newest version, and asks again if another writer got in
    /// first. Gives the version before and the one after, which are the same if there is no change.
    pub(crate) fn amend(
        &self,
        mut change: impl FnMut(&Snapshot) -> Result<Option<Record>>,
    ) -> Result<[Snapshot; 2]> {
        loop {
            let before = self.head()?;
            let mut after = before.clone();
            let Some(record) = change(&before)? else { return Ok([before, after]) };
            if self.commit(&mut after, record.clone())? {
                return Ok([before, after]);
            }
            record.new_files().for_each(|(table, file)| self.store.discard(&file.path(table)));
        }
    }

    /// Gives the tagged version. A tag is a version of its own, and never moves.
    pub fn tag(&self, name: &str, at: &At) -> Result<Snapshot> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let is_name = matches!(name.parse(), Ok(At::Name(_))) && name.parse::<Prefix>().is_err();
        if !is_name
            || name.len() > 64
            || !name.chars().all(plain)
            || !name.starts_with(char::is_alphanumeric)
        {
            let hint = "use up to 64 letters, digits, dots, hyphens and underscores, such as paper-2027, that are no number or digest";
            return Err(refusal(format!("`{name}` cannot be a tag"), hint));
        }
        let tagged = self.with_rows_at(at)?;
        self.amend(|head| match head.tags.get(name) {
            Some(&version) if version == tagged.version => Ok(None),
            Some(version) => Err(refusal(
                format!("`{name}` already names version {version}"),
                "a tag never moves; choose another name",
            )),
            None => Ok(Some(Record {
                tags: [(name.into(), tagged.version)].into(),
                ..head.next_record("tag", BTreeMap::new())
            })),
        })?;
        Ok(tagged)
    }

    /// Merges each table's small files, in a version that changes no row.
    pub fn compact(&self) -> Result<Compacted> {
        let [before, after] = self.amend(|head| {
            let uploads = Uploads::new(&self.store);
            let merged = head.tables.par_iter().filter(|(_, table)| !table.definition.derived).map(
                |(name, table)| {
                    let remove = merge::all(&uploads, name, &table.files)?;
                    Ok((name.clone(), Change { remove, same_rows: true, ..Change::default() }))
                },
            );
            let mut changes: BTreeMap<String, Change> = merged.collect::<Result<_>>()?;
            uploads.wait()?;
            changes.retain(|_, change| !change.remove.is_empty());
            Ok((!changes.is_empty()).then(|| head.next_record("compact", changes)))
        })?;
        let counts =
            |name: &String| (name.clone(), [&before, &after].map(|at| at.tables[name].files.len()));
        let tables = before
            .tables
            .keys()
            .map(counts)
            .filter(|(_, [before, after])| before != after)
            .collect();
        Ok(Compacted { version: after.version, tables })
    }
}
