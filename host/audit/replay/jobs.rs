//! One input or one step of a replay, and how it is run.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::gather::{Gather, Gathered, Rows};
use super::{Cause, Mismatch, unreadable, verdict};
use crate::digest::Digest;
use crate::engine::{Options, Reading};
use crate::lake::derivation::{Derivation, Kind, Made};
use crate::lake::files::InputId;
use crate::lake::ordered::Ranks;
use crate::lake::provenance::{Emitted, Input, Status};
use crate::lake::{Blob, Lake, Snapshot};
use crate::problem::Problem;
use crate::sandbox::{Chain, Step, Stop};
use crate::source;

/// What a replay's jobs have in common.
pub struct Stage<'a> {
    pub lake: &'a Lake,
    pub at: Snapshot,
    /// All of that version's, with the places that their bytes have now.
    pub inputs: Vec<Input>,
    pub options: &'a Options,
    /// Whether other plugins stand in for the pinned ones.
    pub trying: bool,
    pub seed: Option<u64>,
    pub notes: Vec<String>,
}

/// One input or one step.
pub struct Job {
    pub subject: Subject,
    /// Such as `source plate (tdms 1.0.3)`.
    pub label: String,
    pub plugins: Result<Vec<Step>, Box<Problem>>,
    pub holdings: Arc<[Holding]>,
}

pub enum Subject {
    Input(Box<Input>),
    /// `reads` is the lake as the step saw it, if the lake still has that.
    Step {
        name: String,
        step: Box<Derivation>,
        reads: Option<Box<Snapshot>>,
        ranks: Arc<Ranks>,
    },
}

/// What the record says that a job put in one table.
pub struct Holding {
    pub table: Arc<str>,
    pub original: Arc<str>,
    pub made: Made,
    pub columns: Arc<[Emitted]>,
}

impl Job {
    /// 0 for a step.
    pub fn input(&self) -> InputId {
        if let Subject::Input(input) = &self.subject { input.id } else { 0 }
    }

    pub fn size(&self) -> u64 {
        if let Subject::Input(input) = &self.subject { input.stamp.size } else { 0 }
    }

    pub fn had_failed(&self) -> bool {
        matches!(&self.subject, Subject::Input(input) if input.status == Status::Failed)
    }

    /// The model that it fitted.
    pub fn model(&self) -> Option<Digest> {
        let Subject::Step { step, .. } = &self.subject else { return None };
        step.model.filter(|_| step.formula.kind == Kind::Model)
    }

    pub fn is_as_recorded(&self, gathered: &Gathered) -> bool {
        let same = |holding: &Holding| gathered.made(&holding.original) == Some(holding.made);
        let known =
            |original: &str| self.holdings.iter().any(|holding| *holding.original == *original);
        !self.had_failed()
            && self.holdings.iter().all(same)
            && gathered
                .tables
                .iter()
                .all(|table| known(&table.original) || table.columns.is_empty())
            && gathered.model == self.model()
    }

    pub fn mismatch(&self, cause: Cause) -> Mismatch {
        let input = if let Subject::Input(input) = &self.subject { Some(input) } else { None };
        let (input, path) = input.map(|input| (input.id, input.path.clone())).unzip();
        Mismatch {
            step: self.label.clone(),
            input,
            path,
            table: None,
            cause,
            problem: None,
            difference: None,
        }
    }
}

impl Stage<'_> {
    /// The rows' receiver comes back whatever becomes of the job.
    pub fn run<R: Rows>(
        &self,
        job: &Job,
        sink: Gather<R>,
    ) -> Result<(R, Result<Gathered, Box<Problem>>)> {
        let reads =
            if let Subject::Step { reads, .. } = &job.subject { reads.as_deref() } else { None };
        self.run_on(self.lake, reads, job, sink)
    }

    /// The same, with a step reading these tables.
    pub fn run_on<R: Rows>(
        &self,
        lake: &Lake,
        at: Option<&Snapshot>,
        job: &Job,
        sink: Gather<R>,
    ) -> Result<(R, Result<Gathered, Box<Problem>>)> {
        ensure!(!self.options.interrupted(), "interrupted");
        let (sink, result) = match (&job.subject, &job.plugins) {
            (_, Err(problem)) => (sink, Err(Stop::Failed(problem.clone()))),
            (Subject::Input(input), Ok(plugins)) => {
                match source::stored(self.lake, input, |_| Ok(())) {
                    Err(stop) => (sink, Err(stop)),
                    Ok(bytes) => {
                        let chain = Chain::new(plugins.clone(), true)?;
                        let (sink, result) =
                            chain.run(source::file_name(&input.path), bytes.content, sink);
                        (sink, result.map(|()| None))
                    }
                }
            }
            (Subject::Step { name, step, ranks, .. }, Ok(plugins)) => {
                let model = step.model.filter(|_| step.formula.kind == Kind::Prediction);
                let fitted = model.map(|model| {
                    lake.blob(Blob::Model, model)?.context("the lake has lost the fitted model")
                });
                let reading = Reading {
                    lake,
                    at: at.context("a step has tables to read")?,
                    ranks,
                    options: self.options,
                };
                match fitted.transpose() {
                    Ok(fitted) => {
                        reading.compute(name, &step.formula, plugins, fitted.as_deref(), sink)
                    }
                    Err(error) => (sink, Err(unreadable(&error).into())),
                }
            }
        };
        Ok(match result {
            Ok(fitted) => sink.finish(fitted),
            Err(stop) => (sink.finish(None).0, Err(verdict(stop)?)),
        })
    }
}
