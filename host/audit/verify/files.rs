//! Hashes the raw inputs, plugins, models and Parquet files that the ledger refers to.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};

use super::records::Ledger;
use super::{Finding, RESTORE, Verified};
use crate::audit::on_every_thread;
use crate::digest::Digest;
use crate::engine::Options;
use crate::lake::inventory::{Item, Role};
use crate::lake::ledger::Version;
use crate::lake::provenance::{self, Input, Status};
use crate::lake::{Lake, Snapshot, raw};

enum Job<'a> {
    Listed(&'a Item),
    /// With the inputs that lie in it.
    Raw(Vec<&'a Input>),
}

pub fn check(
    lake: &Lake,
    ledger: &Ledger,
    options: &Options,
    verified: &mut Verified,
) -> Result<()> {
    let Ledger { head, inventory, whole } = ledger;
    let inputs = lake.inputs(head).ok().filter(|_| *whole);
    let mut raw = BTreeMap::<String, (Vec<&Input>, u64)>::new();
    for input in inputs.iter().flatten().filter(|input| !input.raw.is_nowhere()) {
        let (within, size) = raw.entry(input.raw.file.to_string()).or_default();
        within.push(input);
        *size += input.stamp.size;
    }
    if inputs.is_none() {
        verified.notes.push(
            "`_inputs` cannot be read, so raw files were only checked against their own names"
                .into(),
        );
        let files = lake
            .store
            .list_all("raw")?
            .into_iter()
            .filter(|file| !file.path.ends_with(".incoming"));
        raw.extend(files.map(|file| (file.path, (Vec::new(), file.size))));
    }
    let listed = inventory.items.iter().filter(|(_, item)| !item.is_dropped(&head.kept));
    let blobs = [lake.store.list_all("plugins")?, lake.store.list_all("models")?];
    let sizes: BTreeMap<_, _> =
        blobs.iter().flatten().map(|file| (&file.path, file.size)).collect();
    let size = |path, item: &Item| item.size.or(sizes.get(path).copied()).unwrap_or(0);
    let listed = listed.map(|(path, item)| (path.clone(), size(path, item), Job::Listed(item)));
    let mut jobs: Vec<_> = raw
        .into_iter()
        .map(|(path, (within, size))| (path, size, Job::Raw(within)))
        .chain(listed)
        .collect();
    // One file's SHA-256 cannot be split among threads, so the largest go first.
    jobs.sort_by_key(|(_, size, _)| std::cmp::Reverse(*size));
    (verified.files, verified.bytes) =
        (jobs.len() as u64, jobs.iter().map(|(_, size, _)| size).sum());
    options.progress.planned(verified.files, verified.bytes);

    let (found, _) = on_every_thread(&jobs, Vec::new, |buffer, (path, size, job)| {
        ensure!(!options.interrupted(), "interrupted");
        let finding = match job {
            Job::Listed(item) => {
                compare(lake, path, item.sha256).map(|problem| of_item(path, problem, item, head))
            }
            Job::Raw(inputs) => of_raw(lake, path, inputs, head, buffer),
        };
        options.progress.advance(*size);
        options.progress.input_done();
        Ok(finding)
    })?;
    let mut findings: Vec<Finding> = found.into_iter().flatten().collect();
    findings.sort_by(|a, b| a.path.cmp(&b.path));
    verified.findings.extend(findings);
    Ok(())
}

/// What is wrong with a file, if anything.
fn compare(lake: &Lake, path: &str, expected: Digest) -> Option<String> {
    match lake.store.sha256(path) {
        Ok(Some(found)) => {
            (found != expected).then(|| "is damaged: its bytes have another SHA-256".into())
        }
        Ok(None) => Some("is missing".into()),
        Err(error) => Some(format!("cannot be read: {}", error.root_cause())),
    }
}

fn of_item(path: &str, problem: String, item: &Item, head: &Snapshot) -> Finding {
    let versions = [*item.versions.start(), *item.versions.end()];
    let name = path.rsplit('/').next().unwrap_or(path);
    let (tables, hint) = match &item.role {
        Role::Rows { table } => {
            let version = versions[1].min(head.version);
            (
                vec![table],
                format!("{RESTORE}, or rebuild it with `fieldlake replay {version} --into LAKE`"),
            )
        }
        Role::Provenance { table } => {
            let other = if path.starts_with("tables/") {
                provenance::copy_path(name)
            } else {
                format!("tables/{table}/{name}")
            };
            (vec![table], format!("{other} is a second copy of it"))
        }
        Role::Blob { users, .. } => {
            let made =
                head.tables.iter().filter(|(_, table)| users.contains(&table.definition.source));
            (made.map(|(name, _)| name).collect(), RESTORE.into())
        }
        Role::Document => (Vec::new(), RESTORE.into()),
    };
    Finding::new(path, problem, hint).touches(versions, tables)
}

fn of_raw(
    lake: &Lake,
    path: &str,
    inputs: &[&Input],
    head: &Snapshot,
    tar: &mut Vec<u8>,
) -> Option<Finding> {
    let (problem, lost): (String, Vec<&&Input>) = if path.ends_with(".tar") {
        tar.clear();
        let exists = lake.store.scan(path, |piece| {
            tar.extend_from_slice(piece);
            Ok(())
        });
        let (intact, whole) = raw::unpack(tar);
        // Those after a damaged header are not listed as intact, and may be.
        let is_lost = |input: &&&Input| {
            let bytes = || tar.get(input.raw.offset as usize..)?.get(..input.stamp.size as usize);
            !intact.contains(&(input.raw.offset, input.sha256))
                && bytes().map(Digest::sha256) != Some(input.sha256)
        };
        let lost: Vec<_> = inputs.iter().filter(is_lost).collect();
        let problem = match exists {
            Err(error) => format!("cannot be read: {}", error.root_cause()),
            Ok(false) => "is missing".into(),
            Ok(true) if !lost.is_empty() => "is damaged".into(),
            Ok(true) if !whole => {
                "is damaged, though not within any input that the lake lists".into()
            }
            Ok(true) => return None,
        };
        (problem, lost)
    } else {
        let named = || path.strip_prefix("raw/")?.parse().ok();
        (
            compare(lake, path, inputs.first().map(|input| input.sha256).or_else(named)?)?,
            inputs.iter().collect(),
        )
    };

    let finding = Finding::new(path, problem, RESTORE);
    let Some(first) = lost.iter().map(|input| input.first_version).min() else {
        return Some(finding);
    };
    let last = |input: &&&Input| match input.status {
        Status::Replaced | Status::Removed => (input.version - 1).max(input.first_version),
        _ => Version::MAX,
    };
    let last = lost.iter().map(last).max().unwrap_or(first);
    let then = (last < head.version).then(|| lake.snapshot(Some(last)).ok()).flatten();
    let outputs = lake.outputs(then.as_ref().unwrap_or(head)).unwrap_or_default();
    let tables = lost
        .iter()
        .filter_map(|input| outputs.get(&input.id))
        .flatten()
        .map(|output| output.table.to_string());
    let inputs =
        Vec::from_iter(lost.iter().map(|input| input.path.to_string()).collect::<BTreeSet<_>>());
    Some(Finding { inputs, ..finding.touches([first, last], &tables.collect::<BTreeSet<_>>()) })
}
