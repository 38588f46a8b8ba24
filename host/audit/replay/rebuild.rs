//! `replay --into`: a copy of the lake whose tables are written anew from the raw inputs. It needs
//! none of the old Parquet files or Delta logs, and is whole or not there at all.

use std::collections::{BTreeMap, HashMap};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array};
use arrow::datatypes::SchemaRef;

use super::gather::{Gather, Gathered, Part, Rows};
use super::jobs::{Holding, Job, Stage, Subject};
use super::{Cause, Mismatch, Replayed};
use crate::audit::copy::Copy;
use crate::audit::on_every_thread;
use crate::lake::definition::{INPUT, arrow_schema};
use crate::lake::derivation::{Basis, Derivation, State};
use crate::lake::files::{Chunk, DataFile, FILE_BYTES, InputId, Writer};
use crate::lake::ledger::{Change, Kept, Removal};
use crate::lake::upload::Uploads;
use crate::lake::{Blob, Snapshot, provenance};
use crate::problem::Problem;
use crate::table::Scalar;

/// What one thread's open files may hold in memory.
const OPEN_BYTES: usize = 96 << 20;

/// A table and the schema of some of its files.
type Key = (Arc<str>, SchemaRef);

/// One thread's files.
struct Files {
    uploads: Uploads,
    open: HashMap<Key, Writer>,
    closed: Vec<(Arc<str>, DataFile)>,
    /// The job at hand, and the file of each of its holdings.
    job: (InputId, Arc<[Holding]>, Vec<Key>),
}

impl Files {
    fn new(uploads: &Uploads) -> Self {
        Self {
            uploads: uploads.clone(),
            open: HashMap::new(),
            closed: Vec::new(),
            job: (0, Arc::default(), Vec::new()),
        }
    }

    /// Files end between jobs, so that each holds whole inputs.
    fn close(&mut self, least_bytes: usize) -> Result<()> {
        for ((table, _), writer) in self.open.extract_if(|_, writer| writer.size() >= least_bytes) {
            self.closed.push((table, writer.finish()?));
        }
        Ok(())
    }

    fn begin(&mut self, job: &Job, at: &Snapshot) {
        let key = |holding: &Holding| {
            let definition = &at.tables[&*holding.table].definition;
            let kinds: HashMap<&str, _> =
                definition.columns.iter().map(|own| (&*own.name, own.column.kind)).collect();
            let typed = holding.columns.iter().filter(|emitted| emitted.column.is_typed());
            let columns = typed.map(|emitted| {
                (&*emitted.name, kinds.get(&*emitted.name).copied().unwrap_or(emitted.column.kind))
            });
            let input = (!definition.derived).then_some((INPUT, Scalar::Int64.into()));
            (holding.table.clone(), arrow_schema(input.into_iter().chain(columns)))
        };
        self.job = (job.input(), job.holdings.clone(), job.holdings.iter().map(key).collect());
    }
}

impl Rows for Files {
    fn add(&mut self, part: &Part) -> Result<()> {
        let (input, holdings, keys) = &self.job;
        let (key, by_name) = (&keys[part.holding], part.by_name());
        if part.rows == 0 {
            return Ok(());
        }
        let typed =
            holdings[part.holding].columns.iter().filter(|emitted| emitted.column.is_typed());
        let mut arrays: Vec<_> =
            typed.map(|emitted| by_name.get(&*emitted.column.original).copied().cloned()).collect();
        if arrays.len() < key.1.fields().len() {
            arrays.insert(0, Some(Arc::new(Int64Array::from_value(*input, part.rows)) as ArrayRef));
        }
        if !self.open.contains_key(key) {
            self.open.insert(key.clone(), Writer::new(&self.uploads, &key.0, key.1.clone())?);
        }
        self.open
            .get_mut(key)
            .expect("it was just opened")
            .write(Chunk { rows: part.rows, arrays })?;
        if self.open.values().map(Writer::memory).sum::<usize>() > OPEN_BYTES {
            self.open.values_mut().try_for_each(Writer::end_row_group)?;
        }
        Ok(())
    }
}

fn judge(job: &Job, gathered: Result<Gathered, Box<Problem>>) -> Result<Gathered, Box<Mismatch>> {
    match gathered {
        Ok(gathered) if job.is_as_recorded(&gathered) => Ok(gathered),
        Ok(gathered) => {
            let differing = job
                .holdings
                .iter()
                .find(|holding| gathered.made(&holding.original) != Some(holding.made));
            Err(Mismatch {
                table: differing.map(|holding| holding.table.to_string()),
                ..job.mismatch(Cause::Replay)
            }
            .into())
        }
        Err(problem) => {
            Err(Mismatch { problem: Some(*problem), ..job.mismatch(Cause::Failed) }.into())
        }
    }
}

pub fn rebuild(stage: &Stage, jobs: &[Job], folder: &Path) -> Result<Replayed> {
    let (at, mut replayed) = (&stage.at, Replayed::new(stage, jobs));
    let mut copy = Copy::start(stage.lake, at, folder, stage.options)?;
    let uploads = Uploads::new(&copy.to.store);
    let (inputs, mut steps): (Vec<&Job>, Vec<&Job>) =
        jobs.iter().partition(|job| matches!(job.subject, Subject::Input(_)));
    let (judged, shelves) = on_every_thread(
        &inputs,
        || Files::new(&uploads),
        |files, job| {
            files.begin(job, at);
            let gathered;
            (*files, gathered) =
                stage.run(job, Gather::new(job, std::mem::replace(files, Files::new(&uploads))))?;
            files.close(FILE_BYTES)?;
            stage.options.progress.advance(job.size());
            stage.options.progress.input_done();
            Ok(judge(job, gathered).err().map(|mismatch| *mismatch))
        },
    )?;
    replayed.mismatches = judged.into_iter().flatten().collect();
    let mut tables = BTreeMap::<String, Vec<DataFile>>::new();
    let shelve = |mut files: Files, tables: &mut BTreeMap<String, Vec<DataFile>>| {
        files.close(0)?;
        files
            .closed
            .into_iter()
            .for_each(|(table, file)| tables.entry(table.to_string()).or_default().push(file));
        uploads.wait()
    };
    shelves.into_iter().try_for_each(|files| shelve(files, &mut tables))?;
    if !replayed.mismatches.is_empty() {
        return Ok(replayed);
    }
    let kept = Kept { from: at.version + 1, ..Kept::default() };
    replayed.notes.extend(copy.history(&kept, &stage.inputs, |_| true)?);

    let mut emptied = BTreeMap::new();
    let name_of = |job: &&Job| {
        if let Subject::Step { name, .. } = &job.subject { Some(name.clone()) } else { None }
    };
    while !steps.is_empty() {
        let waiting: Vec<String> = steps.iter().filter_map(name_of).collect();
        let is_ready = |job: &&Job| {
            let Subject::Step { step, reads, .. } = &job.subject else { return true };
            let makers = step
                .basis
                .reads
                .keys()
                .filter_map(|table| Some(&at.tables.get(table)?.definition.source));
            reads.is_none() || !makers.chain(&step.after).any(|maker| waiting.contains(maker))
        };
        let job = steps.remove(steps.iter().position(is_ready).unwrap_or(0));
        let Subject::Step { name, step, reads, .. } = &job.subject else { continue };
        let is_lost = |table: &String| {
            at.tables.get(table).is_some_and(|table| emptied.contains_key(&table.definition.source))
        };
        let mut made = None;
        if let Some(mut reads) = reads.clone().filter(|_| !step.basis.reads.keys().any(is_lost)) {
            for (name, table) in
                reads.tables.iter_mut().filter(|(name, _)| !provenance::is_table(name))
            {
                table.files = tables.get(name).cloned().unwrap_or_default();
            }
            let mut files = Files::new(&uploads);
            files.begin(job, at);
            let (files, gathered) =
                stage.run_on(&copy.to, Some(&reads), job, Gather::new(job, files))?;
            made = Some(judge(job, gathered).map(|gathered| (files, gathered)));
        }
        match made {
            Some(Ok((files, Gathered { model, fitted, .. }))) => {
                shelve(files, &mut tables)?;
                model
                    .zip(fitted)
                    .map(|(digest, bytes)| copy.to.keep(Blob::Model, digest, &bytes.into()))
                    .transpose()?;
            }
            // Out of date, or different under this engine: its stored rows serve, if they are intact.
            other => {
                replayed.steps -= 1;
                let stored = || {
                    job.holdings
                        .iter()
                        .map(|holding| (&holding.table, &at.tables[&*holding.table].files))
                };
                if stored().all(|(table, files)| {
                    files.iter().all(|file| copy.file(&file.path(table), file.sha256).is_ok())
                }) {
                    tables
                        .extend(stored().map(|(table, files)| (table.to_string(), files.clone())));
                    replayed.notes.push(format!(
                        "{name} could not be made again, so its stored rows were copied"
                    ));
                } else {
                    let outputs = BTreeMap::new();
                    let state =
                        if step.state == State::Retired { State::Retired } else { State::Stale };
                    emptied.insert(
                        name.clone(),
                        Derivation {
                            state,
                            outputs,
                            basis: Basis::default(),
                            model: None,
                            ..(**step).clone()
                        },
                    );
                    replayed.notes.push(format!("{name} could not be made again and its rows are lost; `fieldlake run` makes it anew"));
                }
                replayed.mismatches.extend(other.and_then(Result::err).map(|mismatch| *mismatch));
            }
        }
    }

    let mut changes = BTreeMap::new();
    for (name, table) in at
        .tables
        .iter()
        .filter(|(name, table)| !provenance::is_table(name) && !table.files.is_empty())
    {
        let add = tables.remove(name).unwrap_or_default();
        if add.first().is_none_or(|file| file.name != table.files[0].name) {
            let (remove, same_rows) =
                (table.files.iter().map(Removal::of).collect(), !add.is_empty());
            changes.insert(name.clone(), Change { definition: None, remove, add, same_rows });
        }
    }
    let mut record = copy.record("rebuild", changes)?;
    (record.steps, record.kept) = (emptied, Some(kept));
    copy.finish(record)?;
    replayed.rebuilt = true;
    Ok(replayed)
}
