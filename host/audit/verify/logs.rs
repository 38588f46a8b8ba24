//! Compares each table's Delta log with what the ledger says that it must be.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::{Finding, Verified};
use crate::lake::ledger::{self, Record, Version};
use crate::lake::store::Store;
use crate::lake::{Lake, Snapshot, checkpoint, delta};

pub struct Logs<'a> {
    store: &'a Store,
    /// The one version whose commits a crash may have left out.
    unfinished: Option<Version>,
    /// The files of all logs that no record has accounted for yet.
    unexplained: BTreeSet<String>,
    /// For each table, what its pointer to the last checkpoint has said.
    pointers: BTreeMap<String, Vec<String>>,
    findings: Vec<Finding>,
    /// By table, its first missing commit and how many are missing.
    missing: BTreeMap<String, (Finding, usize)>,
    left_out: bool,
    whole: bool,
}

fn finding(table: &String, path: &str, problem: &str, from: Version) -> Finding {
    Finding::new(path, problem, delta::rebuild_hint(table)).touches([from, Version::MAX], [table])
}

impl<'a> Logs<'a> {
    /// `finished` tells whether the newest version's writer is known to have got to its end.
    pub fn new(lake: &'a Lake, newest: Version, finished: bool) -> Result<Self> {
        let files = lake.store.list_all("tables")?.into_iter().map(|file| file.path);
        Ok(Self {
            store: &lake.store,
            unfinished: (!finished).then_some(newest),
            unexplained: files
                .filter(|path| path.split('/').nth(2) == Some("_delta_log"))
                .collect(),
            pointers: BTreeMap::new(),
            findings: Vec::new(),
            missing: BTreeMap::new(),
            left_out: false,
            whole: true,
        })
    }

    /// `after` is the lake as of the record, unless an earlier one is damaged.
    pub fn check(&mut self, record: &Record, after: Option<&Snapshot>) -> Result<()> {
        self.whole &= after.is_some();
        for (table, change) in &record.tables {
            let path = delta::commit_path(table, record.delta_versions[table]);
            self.unexplained.remove(&path);
            match self.store.get(&path)? {
                Some(bytes) if bytes == delta::commit(table, change, record) => {}
                Some(_) => self.findings.push(finding(
                    table,
                    &path,
                    "is damaged, or another program's",
                    record.version,
                )),
                None if self.unfinished == Some(record.version) => self.left_out = true,
                None => {
                    let first = || (finding(table, &path, "is missing", record.version), 0);
                    self.missing.entry(table.clone()).or_insert_with(first).1 += 1;
                }
            }
        }
        for (name, table, path) in after.iter().flat_map(|after| checkpoint::due(after, record)) {
            self.unexplained.remove(&path);
            let Some(stored) = self.store.get(&path)? else { continue };
            self.pointers.entry(name.into()).or_default().push(checkpoint::pointer(table));
            let actions = checkpoint::actions(name, table, record)?;
            // Another release may encode the same actions in other bytes.
            let same_rows = |stored: Bytes| {
                let mut batches =
                    ParquetRecordBatchReader::try_new(stored, actions.num_rows() + 1).ok()?;
                Some(batches.next()?.ok()?.columns() == actions.columns())
            };
            if stored != checkpoint::encode(&actions)?
                && (record.engine == ledger::ENGINE || same_rows(stored) != Some(true))
            {
                self.findings.push(finding(
                    &name.into(),
                    &path,
                    "is damaged, or another program's",
                    record.version,
                ));
            }
        }
        Ok(())
    }

    pub fn finish(mut self, head: &Snapshot, verified: &mut Verified) -> Result<()> {
        for (mut first, count) in self.missing.into_values() {
            first.problem += &if count > 1 {
                format!(", and so are {} later commits", count - 1)
            } else {
                String::new()
            };
            self.findings.push(first);
        }
        // With a record lost, or a writer at work, what is not accounted for may be fieldlake's own.
        let settled = self.whole
            && head.version == verified.version
            && ledger::last_listed(self.store)? == verified.version;
        for path in self.unexplained.iter().filter(|_| settled) {
            let table = path.split('/').nth(1).unwrap_or_default().to_owned();
            let known = |bytes: Bytes| {
                self.pointers
                    .get(&table)
                    .is_some_and(|texts| texts.iter().any(|text| bytes == *text))
            };
            let problem = match path.rsplit('/').next().unwrap_or_default() {
                checkpoint::POINTER if self.store.get(path)?.is_none_or(known) => continue,
                checkpoint::POINTER => "is damaged, or another program's",
                // Such as a file manager leaves. No Delta reader looks at them.
                name if !name.starts_with(|c: char| c.is_ascii_digit()) => continue,
                _ => {
                    "was written by another program, and other readers now see a table that the ledger does not"
                }
            };
            self.findings.push(finding(&table, path, problem, head.version));
        }
        verified.findings.extend(self.findings);
        verified.notes.extend(self.left_out.then(|| {
            format!("the writer of version {} stopped before its Delta commits; the next run writes them", head.version)
        }));
        Ok(())
    }
}
