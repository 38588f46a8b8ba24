//! `remove`: retracts inputs in a new version. Their rows go and their raw bytes stay, and no later
//! run takes them in again.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::commit::Edits;
use super::known::{Known, likeness};
use super::select::{identifies, select};
use super::work::lies_at;
use crate::lake::ledger::{OnChange, Version};
use crate::lake::provenance::{Input, Output, Status};
use crate::lake::{Lake, Snapshot};
use crate::problem::{choices, refusal};

#[derive(Default)]
pub struct Remove {
    /// Each an `_input`, a SHA-256, or the path of a file or a folder. If there are none, all.
    pub inputs: Vec<String>,
    /// Only those of this source.
    pub source: Option<String>,
    /// Only those that failed, and so have no rows.
    pub failed: bool,
    /// Lets removed inputs back in, when a run next finds their files.
    pub undo: bool,
    pub dry_run: bool,
}

#[derive(Default, Serialize)]
pub struct Removed {
    pub version: Version,
    pub paths: Vec<String>,
    /// The rows that leave each table.
    pub rows: BTreeMap<String, u64>,
    /// The steps whose tables were made from those rows.
    pub stale: Vec<String>,
}

/// The rows of `_inputs` as they are to be.
fn changed(at: &Snapshot, inputs: &[Input], request: &Remove) -> Result<Vec<Input>> {
    if let Some(source) = request.source.as_ref().filter(|&source| !at.sources.contains_key(source))
    {
        return Err(refusal(
            format!("the lake has no source `{source}`"),
            choices(source, at.sources.keys().map(String::as_str)),
        ));
    }
    let named =
        request.inputs.iter().map(|text| select(at, inputs, text)).collect::<Result<Vec<_>>>()?;
    let mut chosen = if named.is_empty() { inputs.iter().collect() } else { named.concat() };
    let applies = |input: &Input| match input.status {
        Status::Removed => request.undo,
        // Only by its number or digest: a path means what is there now.
        Status::Replaced => {
            !request.undo
                && !request.failed
                && request.inputs.iter().any(|text| identifies(text, input))
        }
        status => !request.undo && (!request.failed || status == Status::Failed),
    };
    chosen.retain(|input| {
        applies(input) && request.source.as_deref().is_none_or(|source| source == &*input.source)
    });
    // Or a copy would take the place of its original.
    let like = |input: &Input| likeness(&input.source, &input.path, &input.captures, input.sha256);
    let bytes: HashSet<_> = chosen.iter().map(|input| (&input.source, input.sha256)).collect();
    // Or a file would still be kept out under the name that it had before.
    let is_old_name = |input: &Input| {
        let root = at.sources[&*input.source].origin.as_ref().map_or("", |origin| &origin.root);
        bytes.contains(&(&input.source, input.sha256))
            && !lies_at(input, &Path::new(root).join(&*input.path))
    };
    let alike: HashSet<_> = chosen.into_iter().map(like).collect();
    let (status, version) =
        (if request.undo { Status::Replaced } else { Status::Removed }, at.version + 1);
    let rows = inputs.iter().filter(|input| {
        applies(input) && (alike.contains(&like(input)) || (request.undo && is_old_name(input)))
    });
    let mut rows: Vec<Input> = rows
        .map(|input| {
            // The nights before the last have no file to come back from.
            let chain = if request.undo && at.is_keyed(&input.source) {
                Input::UNTRIED
            } else {
                input.chain
            };
            Input { status, version, chain, ..input.clone() }
        })
        .collect();

    let known: Known = inputs.iter().chain(&rows).cloned().collect();
    let held_up = |input: &Input| {
        at.sources[&*input.source].on_change == OnChange::Replace
            && !at.is_keyed(&input.source)
            && known.at(&input.source, &input.path).any(|other| other.status == Status::Failed)
    };
    let freed = known.all().filter(|input| {
        input.status == Status::Stale && input.error().is_none() && !held_up(input)
    });
    rows.extend(freed.map(|input| Input { status: Status::Delivered, version, ..input.clone() }));
    rows.sort_by_key(|input| (input.path.clone(), input.id));
    Ok(rows)
}

pub fn remove(lake: &Lake, request: &Remove) -> Result<Removed> {
    let mut removed = Removed::default();
    let mut change = |at: &Snapshot| {
        let rows = changed(at, &lake.inputs(at)?, request)?;
        let retracted = || rows.iter().filter(|input| input.status != Status::Delivered);
        let (leaving, outputs): (HashSet<_>, _) =
            (retracted().map(|input| input.id).collect(), lake.outputs(at)?);
        removed = Removed {
            paths: retracted().map(|input| input.path.to_string()).collect(),
            ..Removed::default()
        };
        for output in leaving.iter().filter_map(|id| outputs.get(id)).flatten() {
            *removed.rows.entry(output.table.to_string()).or_default() += output.rows;
        }
        if rows.is_empty() || request.dry_run {
            return Ok(None);
        }
        let mut edits = Edits::new(lake, at);
        edits.provenance(&rows.iter().map(|input| input.id).collect(), &rows)?;
        edits.provenance::<Output>(&leaving, &[])?;
        for table in removed.rows.keys() {
            edits.revise(table, &at.tables[table].definition, &leaving)?;
        }
        let mut record = at.next_record("remove", edits.changes()?);
        record.inputs.insert(
            if request.undo { "let back in" } else { "removed" }.into(),
            leaving.len() as u64,
        );
        edits.finish().map(|_| Some(record))
    };
    let after = match request.dry_run {
        true => lake.snapshot(None).and_then(|at| change(&at).map(|_| at))?,
        false => lake.amend(change).map(|[_, after]| after)?,
    };
    let readers = after.readers(removed.rows.keys().cloned().collect());
    let stale = readers.into_iter().filter(|name| !after.steps[name].outputs.is_empty());
    Ok(Removed { version: after.version, stale: stale.collect(), ..removed })
}
