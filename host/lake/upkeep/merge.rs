//! Merges a table's small files. Only files of one schema that hold whole inputs are merged, so an
//! input's rows stay together and in order.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::lake::files::{Chunk, DataFile, FILE_BYTES, Reader, Writer};
use crate::lake::ledger::Removal;
use crate::lake::upload::Uploads;

/// A commit merges files up to this size once a table has so many with about as many rows. A table
/// then keeps few files however many versions it has, and a row is rewritten only a few times.
const TIDY_BYTES: u64 = 2 << 20;
const TIDY_COUNT: usize = 16;

/// What a commit does on the side.
pub fn tidy<'a>(
    uploads: &Uploads,
    table: &str,
    files: impl Iterator<Item = &'a DataFile>,
) -> Result<Vec<Removal>> {
    let mut tiers = BTreeMap::<_, Vec<&DataFile>>::new();
    for file in files.filter(|file| !file.partial && file.size <= TIDY_BYTES) {
        let columns: Vec<&String> = file.stats.nulls.keys().collect();
        tiers.entry((file.rows.max(1).ilog(TIDY_COUNT as u64), columns)).or_default().push(file);
    }
    let full = tiers.into_values().filter(|tier| tier.len() >= TIDY_COUNT);
    Ok(full.map(|tier| merge(uploads, table, tier)).collect::<Result<Vec<_>>>()?.concat())
}

pub fn all(uploads: &Uploads, table: &str, files: &[DataFile]) -> Result<Vec<Removal>> {
    let small = |file: &&DataFile| !file.partial && file.size < FILE_BYTES as u64 / 2;
    merge(uploads, table, files.iter().filter(small).collect())
}

fn merge(uploads: &Uploads, table: &str, files: Vec<&DataFile>) -> Result<Vec<Removal>> {
    let mut groups = Vec::<Vec<(&DataFile, Reader)>>::new();
    for file in files {
        let reader = Reader::open(&uploads.store, table, file)?;
        let has_room = |group: &&mut Vec<(&DataFile, Reader)>| {
            let size: u64 = group.iter().map(|(member, _)| member.size).sum();
            group[0].1.schema().fields() == reader.schema().fields()
                && size + file.size <= FILE_BYTES as u64
        };
        match groups.iter_mut().rfind(has_room) {
            Some(group) => group.push((file, reader)),
            None => groups.push(vec![(file, reader)]),
        }
    }
    let mut removals = Vec::new();
    for group in groups.into_iter().filter(|group| group.len() > 1) {
        let mut writer = Writer::new(uploads, table, group[0].1.schema().clone())?;
        for (_, reader) in &group {
            reader.check()?;
            reader.batches(None)?.try_for_each(|rows| writer.write(Chunk::from(rows?)))?;
        }
        let mut successor = Some(writer.finish()?);
        removals.extend(
            group
                .iter()
                .map(|(file, _)| Removal { successor: successor.take(), ..Removal::of(file) }),
        );
    }
    Ok(removals)
}
