//! `replay`: runs the pinned plugins on the raw inputs again, and then the SQL and model steps, and
//! compares their rows both with the recorded digests and with the rows that are stored.

mod cast;
mod compare;
mod gather;
mod jobs;
mod plan;
mod rebuild;
mod stored;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};
use serde::Serialize;

pub use compare::{ColumnChange, Difference};

use super::on_every_thread;
use crate::digest::Digest;
use crate::engine::Options;
use crate::lake::files::InputId;
use crate::lake::ledger::Version;
use crate::lake::{At, Lake};
use crate::problem::{Problem, explain};
use crate::query;
use crate::registry::Reference;
use crate::sandbox::Stop;
use compare::Comparer;
use gather::{Gather, Gathered};
use jobs::{Job, Stage, Subject};
use stored::Stored;

#[derive(Default)]
pub struct Replay {
    pub at: At,
    /// Only what makes this table.
    pub table: Option<String>,
    /// Only these inputs, as [`crate::engine::select`] takes them, and no steps.
    pub inputs: Vec<String>,
    /// Only so many inputs, drawn at random, and no steps.
    pub sample: Option<usize>,
    /// For the sample. By default, a new one each time.
    pub seed: Option<u64>,
    /// Plugins to try in place of the pinned ones of the same names.
    pub with: Vec<Reference>,
    /// A folder to rebuild the lake in.
    pub into: Option<PathBuf>,
    pub options: Options,
}

#[derive(Debug, Default, Serialize)]
pub struct Replayed {
    pub version: Version,
    pub digest: Option<Digest>,
    /// How many were replayed.
    pub inputs: u64,
    pub steps: u64,
    pub rows: u64,
    /// The seed that draws the same sample again.
    pub seed: Option<u64>,
    /// With `with`, these are what the other plugins would change.
    pub mismatches: Vec<Mismatch>,
    /// With `with`, the steps that read a table which would change.
    pub affected_steps: BTreeSet<String>,
    /// Whether the lake of `into` was made.
    pub rebuilt: bool,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Mismatch {
    /// A source with its plugins, or a SQL or model step.
    pub step: String,
    pub input: Option<InputId>,
    pub path: Option<Arc<str>>,
    pub table: Option<String>,
    pub cause: Cause,
    /// Why it failed, or what cannot be read.
    pub problem: Option<Problem>,
    /// Between the stored rows and the replayed ones.
    pub difference: Option<Difference>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The replay gives the recorded rows, and the lake stores others.
    StoredRows,
    /// The lake stores the recorded rows, and the replay gives others.
    Replay,
    /// The same, under another SQL engine than the recorded one.
    Engine,
    /// It reads a table whose stored rows are not the recorded ones.
    Upstream,
    /// Neither gives the recorded digest.
    Record,
    /// The replay fits another model than the stored one.
    Model,
    Failed,
    /// With another plugin, an input that had failed gives rows.
    Mended,
}

impl Replayed {
    fn new(stage: &Stage, jobs: &[Job]) -> Self {
        let steps =
            jobs.iter().filter(|job| matches!(job.subject, Subject::Step { .. })).count() as u64;
        let rows =
            jobs.iter().flat_map(|job| &*job.holdings).map(|holding| holding.made.rows).sum();
        let (version, digest, notes) = (stage.at.version, stage.at.digest, stage.notes.clone());
        Self {
            version,
            digest,
            inputs: jobs.len() as u64 - steps,
            steps,
            rows,
            seed: stage.seed,
            notes,
            ..Self::default()
        }
    }
}

enum Task<'a> {
    Read(stored::Share<'a>),
    Run(&'a Job),
}

enum Done {
    Read(Stored),
    Ran(Result<Gathered, Box<Problem>>),
}

/// A mismatch is no error here. It writes nothing, unless there is a lake to rebuild `into`.
pub fn replay(lake: &Lake, request: &Replay) -> Result<Replayed> {
    let options = &request.options;
    options.install(|sandbox| {
        let (stage, jobs) = plan::plan(lake, request, sandbox)?;
        options.progress.planned(jobs.len() as u64, jobs.iter().map(Job::size).sum());
        if let Some(folder) = &request.into {
            return rebuild::rebuild(&stage, &jobs, folder);
        }
        let (shares, mut stored) = stored::shares(&stage, &jobs, request);
        let tasks: Vec<Task> =
            shares.into_iter().map(Task::Read).chain(jobs.iter().map(Task::Run)).collect();
        let (done, _) = on_every_thread(
            &tasks,
            || (),
            |(), task| match task {
                Task::Read(share) => Ok(Done::Read(share.digests(lake))),
                Task::Run(job) => {
                    let ((), gathered) = stage.run(job, Gather::new(job, ()))?;
                    options.progress.advance(job.size());
                    options.progress.input_done();
                    Ok(Done::Ran(gathered))
                }
            },
        )?;
        let mut ran = Vec::new();
        for done in done {
            match done {
                Done::Read(part) => stored.absorb(part),
                Done::Ran(gathered) => ran.push(gathered),
            }
        }

        let mut replayed = Replayed::new(&stage, &jobs);
        let suspect = |(job, gathered): &(&Job, _)| match gathered {
            Ok(gathered) => !job.is_as_recorded(gathered) || !stored.is_as_recorded(job),
            Err(_) => !job.had_failed(),
        };
        let suspects: Vec<_> = jobs.iter().zip(ran).filter(suspect).collect();
        let (found, _) = on_every_thread(
            &suspects,
            || (),
            |(), (job, gathered)| examine(&stage, job, gathered, &stored),
        )?;
        let damaged = found
            .iter()
            .flatten()
            .chain(&stored.faults)
            .filter(|one| matches!(one.cause, Cause::StoredRows | Cause::Record));
        let readers = stage.at.readers(damaged.filter_map(|one| one.table.clone()).collect());
        for ((job, _), mismatches) in suspects.iter().zip(found) {
            let follows =
                matches!(&job.subject, Subject::Step { name, .. } if readers.contains(name));
            replayed.mismatches.extend(mismatches.into_iter().map(
                |mismatch| match mismatch.cause {
                    Cause::Replay | Cause::Engine | Cause::Model if follows => {
                        Mismatch { cause: Cause::Upstream, problem: None, ..mismatch }
                    }
                    _ => mismatch,
                },
            ));
        }
        replayed.mismatches.extend(stored.faults);
        if !request.with.is_empty() {
            replayed.affected_steps = stage
                .at
                .readers(replayed.mismatches.iter().filter_map(|one| one.table.clone()).collect());
        }
        Ok(replayed)
    })
}

/// Runs a job once more, beside its stored rows, to find where they differ.
fn examine(
    stage: &Stage,
    job: &Job,
    gathered: &Result<Gathered, Box<Problem>>,
    stored: &Stored,
) -> Result<Vec<Mismatch>> {
    let gathered = match gathered {
        Err(problem) => {
            return Ok(vec![Mismatch {
                problem: Some((**problem).clone()),
                ..job.mismatch(Cause::Failed)
            }]);
        }
        Ok(_) if job.had_failed() => return Ok(vec![job.mismatch(Cause::Mended)]),
        Ok(gathered) => gathered,
    };
    let (comparer, _) = stage.run(job, Gather::new(job, Comparer::new(stage, job, stored)))?;
    let other_engine = match &job.subject {
        Subject::Step { step, .. } if step.engine != query::engine() && !stage.trying => {
            Some(Problem::warning(
                "engine",
                format!("{} made it, and this is {}", step.engine, query::engine()),
            ))
        }
        _ => None,
    };
    let mut mismatches = Vec::new();
    for (original, table, difference) in comparer.finish(gathered) {
        let recorded = job
            .holdings
            .iter()
            .find(|holding| holding.original == original)
            .map(|holding| holding.made);
        let replays = gathered.made(&original) == recorded;
        let cause = match () {
            // Widening a column can alter the bits of a NaN, and so the stored rows' digest.
            () if replays && difference.is_none() => continue,
            () if replays => Cause::StoredRows,
            () if recorded.is_some() && stored.made(&table, job.input()) != recorded => {
                Cause::Record
            }
            () if other_engine.is_some() => Cause::Engine,
            () => Cause::Replay,
        };
        let problem = other_engine.clone().filter(|_| cause == Cause::Engine);
        mismatches.push(Mismatch {
            table: Some(table),
            difference,
            problem,
            ..job.mismatch(cause)
        });
    }
    mismatches.extend(
        (gathered.model != job.model())
            .then(|| Mismatch { problem: other_engine, ..job.mismatch(Cause::Model) }),
    );
    Ok(mismatches)
}

/// What a job's failure means for the replay as a whole: a problem of that job, or the end.
fn verdict(stop: Stop) -> Result<Box<Problem>> {
    match stop {
        Stop::Failed(problem) => Ok(problem),
        Stop::Unreadable(error) => Ok(Problem::unreadable(&error).into()),
        Stop::Interrupted => bail!("interrupted"),
        Stop::Broken(error) => Err(error),
    }
}

fn unreadable(error: &anyhow::Error) -> Problem {
    Problem::error("unreadable", explain(error))
}
