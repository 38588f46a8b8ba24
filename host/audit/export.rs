//! Takes things out of a lake: one version as a folder to deposit, or one raw input.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;

use super::copy::Copy;
use super::deposit::{About, Deposit};
use crate::digest::Digest;
use crate::engine::{Options, select_one};
use crate::lake::derivation::State;
use crate::lake::files::DataFile;
use crate::lake::ledger::{self, Change, Kept, Record, Removal, Version};
use crate::lake::provenance::{self, Input, Status};
use crate::lake::{At, DAMAGE_HINT, Lake, Snapshot};
use crate::problem::refusal;
use crate::source;

#[derive(Default)]
pub struct Export {
    pub at: At,
    /// It must be empty, or not exist.
    pub folder: PathBuf,
    pub about: About,
    /// Whether to take in tables that cannot be replayed there, and may hold removed rows.
    pub with_stale: bool,
    pub options: Options,
}

#[derive(Serialize)]
pub struct Exported {
    /// The version, and the digest that it has in both lakes.
    pub version: Version,
    pub digest: Option<Digest>,
    /// That of the export's own last version, which also covers its descriptions.
    pub export_digest: Option<Digest>,
    pub inputs: usize,
    pub tables: usize,
    pub notes: Vec<String>,
}

/// The earlier versions that a replay of out-of-date steps needs. None may hold rows that were removed.
fn read_by_old_steps(
    at: &Snapshot,
    kept: &Kept,
    inputs: &[Input],
    with_stale: bool,
) -> Result<BTreeSet<Version>> {
    let mut versions = BTreeSet::new();
    for (name, step) in at.outdated_steps() {
        let since = |input: &Input| {
            input.status == Status::Removed
                && (input.first_version..input.version).contains(&step.version)
        };
        let why = match () {
            () if inputs.iter().any(since) => "may hold rows of inputs that were removed since",
            () if !kept.has(step.version) => {
                "could not be replayed, since the lake no longer keeps what it read"
            }
            () => {
                versions.insert(step.version);
                continue;
            }
        };
        if !with_stale {
            let hint = "run the pipeline with that step in it, and export the new version; --with-stale exports the step as it is";
            return Err(refusal(format!("`{name}` is out of date, and {why}"), hint));
        }
    }
    Ok(versions)
}

/// The bytes and rows of replaced and removed inputs stay behind.
pub fn export(lake: &Lake, request: &Export) -> Result<Exported> {
    request.options.on_pool(|| {
        let (at, head) = (lake.at(&request.at)?, lake.snapshot(None)?);
        let (held, inputs) =
            (lake.with_rows_at(&At::Number(at.version))?, lake.inputs_with_places(&at, &head)?);
        let mut kept = Kept {
            from: at.version,
            also: read_by_old_steps(&at, &head.kept, &inputs, request.with_stale)?,
        };
        let mut copy = Copy::start(lake, &at, &request.folder, &request.options)?;
        let stands = |input: &Input| !matches!(input.status, Status::Replaced | Status::Removed);
        if let Some(lost) = copy.history(&kept, &inputs, stands)?.first() {
            return Err(refusal(lost, DAMAGE_HINT));
        }
        let tables = || held.tables.iter().filter(|(name, _)| !provenance::is_table(name));
        let mut files: BTreeMap<String, Digest> = BTreeMap::new();
        for version in
            kept.also.iter().map(|&version| lake.snapshot(Some(version))).chain([Ok(held.clone())])
        {
            for (name, table) in
                version?.tables.into_iter().filter(|(name, _)| !provenance::is_table(name))
            {
                files.extend(table.files.iter().map(|file| (file.path(&name), file.sha256)));
            }
        }
        files.par_iter().try_for_each(|(path, &sha256)| copy.file(path, sha256))?;

        // The lake may have that version's rows only in later files.
        let mut changes = BTreeMap::new();
        for (name, table) in tables() {
            let listed = &at.tables[name].files;
            if !listed.iter().map(|file| &file.name).eq(table.files.iter().map(|file| &file.name)) {
                let is_in = |files: &[DataFile], file: &DataFile| {
                    files.iter().any(|other| other.name == file.name)
                };
                let remove = listed
                    .iter()
                    .filter(|file| !is_in(&table.files, file))
                    .map(Removal::of)
                    .collect();
                let add = table.files.iter().filter(|file| !is_in(listed, file)).cloned().collect();
                changes.insert(
                    name.clone(),
                    Change { definition: None, remove, add, same_rows: true },
                );
                kept.from = at.version + 1;
            }
        }
        let mut record = Record { kept: Some(kept), ..copy.record("export", changes)? };
        let mut after = at.clone();
        after.apply(&record, Digest([0; 32]));
        let deposit = Deposit {
            about: &request.about,
            version: at.version,
            digest: at.digest.expect("a version has a digest"),
            committed: ledger::read(&lake.store, at.version)?.0.time,
            exported: record.time,
            lake: &after,
            inputs: copy.inputs.iter().filter(|input| stands(input)).collect(),
            chains: &lake.chains(&at)?,
            outputs: &lake.outputs(&at)?,
        };
        let count = deposit.inputs.len();
        for (path, text) in deposit.documents() {
            record.documents.get_or_insert_default().insert(path.into(), Digest::sha256(&text));
            copy.to.store.put(path, text)?;
        }
        let stale = tables().filter(|(name, _)| at.state(name) == State::Stale);
        let notes =
            stale.map(|(name, _)| format!("{name} is stale, and is exported as it is")).collect();
        let export_digest = copy.finish(record)?.digest;
        Ok(Exported {
            version: at.version,
            digest: at.digest,
            export_digest,
            inputs: count,
            tables: tables().count(),
            notes,
        })
    })
}

/// Writes one input's bytes, once they are known to be intact.
pub fn raw(lake: &Lake, at: &At, input: &str, out: &mut dyn Write) -> Result<()> {
    let at = lake.at(at)?;
    let inputs = lake.inputs_with_places(&at, &lake.snapshot(None)?)?;
    let input = select_one(&at, &inputs, input)?;
    match source::stored(lake, input, |_| Ok(())) {
        Ok(bytes) => bytes.pieces().try_for_each(|piece| out.write_all(&piece?))?,
        Err(why) => bail!("{}: {why}", input.path),
    }
    Ok(())
}
