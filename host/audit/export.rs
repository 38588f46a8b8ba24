//! Takes things out of a lake: one version as a folder to deposit, or one raw input.

use std::collections::BTreeMap;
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
use crate::lake::ledger::{self, Kept, Version};
use crate::lake::provenance::{self, Status};
use crate::lake::{At, DAMAGE_HINT, Lake};
use crate::problem::refusal;
use crate::source;

#[derive(Default)]
pub struct Export {
    pub at: At,
    /// It must be empty, or not exist.
    pub folder: PathBuf,
    pub about: About,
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

/// The bytes and rows of replaced and removed inputs stay behind.
pub fn export(lake: &Lake, request: &Export) -> Result<Exported> {
    request.options.on_pool(|| {
        let at = lake.with_rows_at(&request.at)?;
        let mut copy = Copy::start(lake, &at, &request.folder, &request.options)?;
        let stands = |input: &provenance::Input| !matches!(input.status, Status::Replaced | Status::Removed);
        let inputs = lake.inputs_with_places(&at, &lake.snapshot(None)?)?;
        if let Some(lost) = copy.history(&inputs, stands)?.first() {
            return Err(refusal(lost, DAMAGE_HINT));
        }
        let tables = || at.tables.iter().filter(|(name, _)| !provenance::is_table(name));
        let files: Vec<_> = tables().flat_map(|(name, table)| table.files.iter().map(move |file| (name, file))).collect();
        files.par_iter().try_for_each(|(table, file)| copy.file(&file.path(table), file.sha256))?;

        let mut record = copy.record("export", BTreeMap::new())?;
        record.kept = Some(Kept { from: at.version, ..Kept::default() });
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
        let notes = stale.map(|(name, _)| format!("{name} is stale: it may hold rows of inputs that were replaced or removed since")).collect();
        let export_digest = copy.finish(record)?.digest;
        Ok(Exported { version: at.version, digest: at.digest, export_digest, inputs: count, tables: tables().count(), notes })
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
