//! Plans, works and commits until the lake has caught up with some sources' files.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;

use super::commit::{Head, commit};
use super::plan::{self, Assignment, Job, Origin};
use super::receipt::{Finding, Receipt};
use super::recipe::Recipe;
use super::tally::Tally;
use super::work::{Share, work};
use super::{Fate, Options, Summary};
use crate::lake::Lake;
use crate::lake::files::InputId;
use crate::lake::provenance::Input;
use crate::problem::Problem;

/// A run plans anew when the lake changes under it. After this many rounds in which neither it nor
/// another writer gets any further with its inputs, it leaves the rest to the next run.
const MAX_IDLE_ROUNDS: usize = 16;

pub struct Intake<'a> {
    command: &'a str,
    options: &'a Options,
    folder: &'a Path,
    /// Made when there is first something to put in it.
    pub lake: Option<Lake>,
    pub head: Head,
    pub tally: Tally,
    tried: HashSet<Key>,
    /// Whether another round of planning might find work.
    again: bool,
    idle_rounds: usize,
    /// The fewest jobs that a round has had.
    fewest: usize,
}

/// A job that this run has done: by source and path, and for a rerun by input too.
type Key = (Arc<str>, Arc<str>, Option<InputId>);

fn key(job: &Job) -> Key {
    let input = if let Origin::Raw(input) = job.origin { Some(input.id) } else { None };
    (job.recipe.name.clone(), job.path().clone(), input)
}

impl<'a> Intake<'a> {
    pub fn new(
        command: &'a str,
        options: &'a Options,
        folder: &'a Path,
        lake: Option<Lake>,
        head: Head,
        tally: Tally,
    ) -> Self {
        Self {
            command,
            options,
            folder,
            lake,
            head,
            tally,
            tried: HashSet::new(),
            again: true,
            idle_rounds: 0,
            fewest: usize::MAX,
        }
    }

    pub fn lake(&mut self) -> Result<Lake> {
        let lake = self.lake.take().map_or_else(
            || Lake::open_or_create(self.folder).map(|lake| self.options.interpose(lake)),
            Ok,
        )?;
        Ok(self.lake.insert(lake).clone())
    }

    /// After the last round.
    pub fn summary(&mut self, assignments: &[Assignment]) -> Summary {
        std::mem::take(&mut self.tally).summary(&self.head, assignments, self.options.interrupted())
    }

    /// Reruns come first, in a version of their own, so that no input has two jobs in one commit.
    /// Tells whether another round might find work.
    pub fn round(&mut self, assignments: &[Assignment]) -> Result<bool> {
        self.again = false;
        let settled = self.tally.settled();
        let known = self.head.known.clone();
        let reruns = plan::reruns(assignments, &self.head.snapshot, &known);
        let mut jobs = reruns.len();
        if !reruns.is_empty() {
            self.carry_out(assignments, reruns)?;
        }
        let arrivals = plan::arrivals(assignments, &self.head.known);
        jobs += arrivals.len();
        self.carry_out(assignments, arrivals)?;
        self.idle_rounds += usize::from(self.tally.settled() == settled && jobs >= self.fewest);
        self.fewest = self.fewest.min(jobs);
        Ok(self.again && !self.options.interrupted() && self.idle_rounds < MAX_IDLE_ROUNDS)
    }

    fn carry_out(&mut self, assignments: &[Assignment], mut jobs: Vec<Job>) -> Result<()> {
        jobs.retain(|job| !self.tried.contains(&key(job)));
        let options = self.options;
        let interrupted = || options.interrupted();
        let recipes: Vec<&Recipe> =
            assignments.iter().map(|assignment| assignment.recipe).collect();
        let recorded = |recipe: &&Recipe| {
            self.head
                .snapshot
                .sources
                .get(&*recipe.name)
                .map_or(!recipe.is_awaited(), |source| *source == recipe.source)
        };
        if interrupted() || (jobs.is_empty() && recipes.iter().all(recorded)) {
            return Ok(());
        }
        let lake = &self.lake()?;
        options.progress.planned(jobs.len() as u64, jobs.iter().map(Job::size).sum());
        let vanished = plan::vanished(assignments, &self.head.known, &jobs);
        let (mut receipt, mut next) = (Receipt::default(), 0);
        loop {
            let Head { snapshot: head, known } = &self.head;
            let (progress, interrupt, deadline) =
                (&options.progress, &*options.interrupt, Instant::now() + options.commit_every);
            let done;
            (done, next) = work(
                &Share { lake, head, known, vanished: &vanished, progress, interrupt, deadline },
                &jobs,
                next,
            )?;
            receipt.outcomes.extend(done.outcomes);
            receipt.files.extend(done.files);

            let left = if interrupted() { &[] } else { &jobs[next..] };
            let replaces = |job: &Job| {
                known.at(&job.recipe.name, job.path()).any(|input| input.status.has_rows())
            };
            let more_to_replace = left.iter().any(replaces);
            let Some(committed) =
                commit(self.command, lake, &mut self.head, &recipes, &receipt, more_to_replace)?
            else {
                continue;
            };
            for (outcome, fate) in receipt.outcomes.iter().zip(&committed.fates) {
                // A copy is looked at again, in case its original has been replaced meanwhile.
                if fate.is_some_and(|fate| fate != Fate::Copy) {
                    self.tried.insert(key(&jobs[outcome.job]));
                    if let Finding::Ran(arrival, _) = &outcome.result {
                        self.tried.insert((
                            outcome.source.clone(),
                            outcome.path.clone(),
                            Some(arrival.id),
                        ));
                    }
                }
                self.again |= fate.is_none();
            }
            if committed.displaced {
                // What an input clashed with may have just left.
                let clashed = |id| {
                    self.head
                        .known
                        .get(id)
                        .and_then(Input::error)
                        .is_some_and(|error| error.code == Problem::CLASH)
                };
                self.tried.retain(|(.., id)| !id.is_some_and(clashed));
            }
            self.again |= committed.raced || committed.displaced || committed.keyed;
            let raced = committed.raced;
            self.tally.add(std::mem::take(&mut receipt).outcomes, committed);
            // After a lost race, the plan and the recipes may be out of date.
            if left.is_empty() || raced {
                let undone = &jobs[next..];
                options.progress.withdrawn(undone.len() as u64, undone.iter().map(Job::size).sum());
                return Ok(());
            }
        }
    }
}
