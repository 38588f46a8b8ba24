//! `ingest`: plans, works and commits until the lake has caught up with some files and folders.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::assign::{self, Claim};
use super::commit::{Head, commit};
use super::plan::{self, Assignment, Job, Origin};
use super::receipt::{Finding, Receipt};
use super::recipe::{self, Menu, Recipe};
use super::tally::Tally;
use super::work::{Share, work};
use super::{Fate, Plugins, Progress, Summary};
use crate::lake::Lake;
use crate::lake::files::InputId;
use crate::lake::ledger::OnChange;
use crate::lake::provenance::Input;
use crate::problem::Problem;
use crate::registry::Reference;
use crate::sandbox::{Limits, Sandbox, THREAD_STACK, default_cache};
use crate::source::{self, File};

/// A run plans anew when the lake changes under it. After this many rounds that settle no input,
/// it leaves the rest to the next run.
const MAX_IDLE_ROUNDS: usize = 16;

pub struct Ingest {
    /// Files and folders.
    pub paths: Vec<PathBuf>,
    /// A decoder and its transforms. If empty, the source's recorded chain, or decoders probe.
    pub chain: Vec<Reference>,
    pub set: Vec<Setting>,
    /// By default, a source is named after its chain.
    pub source: Option<String>,
    pub on_change: Option<OnChange>,
    pub threads: usize,
    pub limits: Limits,
    /// Where compiled plugins are kept. Whoever can write there can run code as this user.
    pub cache: Option<PathBuf>,
    /// How long a run works before it commits what it has.
    pub commit_every: Duration,
    pub progress: Arc<dyn Progress>,
    /// Once this is set, the run commits the inputs that it has finished, and returns.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Ingest {
    fn default() -> Self {
        Self {
            paths: Vec::new(),
            chain: Vec::new(),
            set: Vec::new(),
            source: None,
            on_change: None,
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            limits: Limits::default(),
            cache: default_cache(),
            commit_every: Duration::from_secs(180),
            progress: Arc::new(()),
            interrupt: Arc::default(),
        }
    }
}

/// `PLUGIN.KEY=VALUE`. An empty value returns the setting to its default.
#[derive(Clone, Debug)]
pub struct Setting {
    pub plugin: String,
    pub key: String,
    pub value: String,
}

impl FromStr for Setting {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let parts =
            text.split_once('=').and_then(|(name, value)| Some((name.split_once('.')?, value)));
        let ((plugin, key), value) =
            parts.context("expected PLUGIN.KEY=VALUE, such as tdms.previews=false")?;
        Ok(Self { plugin: plugin.into(), key: key.into(), value: value.into() })
    }
}

/// An input that fails is no error here: the summary tells of it.
pub fn ingest(folder: &Path, request: &Ingest) -> Result<Summary> {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(request.threads)
        .stack_size(THREAD_STACK)
        .build()?;
    pool.install(|| {
        let sandbox = Sandbox::new(
            request.limits,
            pool.current_num_threads(),
            request.cache.clone(),
            request.interrupt.clone(),
        )?;
        let lake = Lake::find(folder)?;
        let (found, head) = rayon::join(
            || source::find(&request.paths, folder),
            || lake.as_ref().map(Head::load).transpose(),
        );
        let (found, head) = (found?, head?.unwrap_or_default());
        let tally = Tally::new(found.passed, found.unreadable);
        let mut run =
            Run { request, folder, lake, head, tally, tried: HashSet::new(), again: true };
        let mut idle_rounds = 0;
        loop {
            let menu = recipe::menu(
                request,
                &Plugins { sandbox: &sandbox, lake: run.lake.as_ref(), head: &run.head.snapshot },
            )?;
            let assignments = run.assign(&found.files, &menu)?;
            let settled = run.tally.settled();
            run.round(&assignments)?;
            idle_rounds += usize::from(run.tally.settled() == settled);
            let interrupted = request.interrupt.load(Ordering::Relaxed);
            if !run.again || interrupted || idle_rounds == MAX_IDLE_ROUNDS {
                return Ok(run.tally.summary(&run.head, &assignments, interrupted));
            }
        }
    })
}

struct Run<'a> {
    request: &'a Ingest,
    folder: &'a Path,
    /// Made when there is first something to put in it.
    lake: Option<Lake>,
    head: Head,
    tally: Tally,
    /// The jobs that this run has done: by path, and for a rerun by input too.
    tried: HashSet<(Arc<str>, Option<InputId>)>,
    /// Whether another round of planning might find work.
    again: bool,
}

fn key(job: &Job) -> (Arc<str>, Option<InputId>) {
    (job.path().clone(), if let Origin::Raw(input) = job.origin { Some(input.id) } else { None })
}

impl Run<'_> {
    /// The sources that this run is about: those with files here, and those that the user changed.
    fn assign<'a>(&mut self, files: &'a [File], menu: &'a Menu) -> Result<Vec<Assignment<'a>>> {
        let mut claimed = BTreeMap::<usize, Vec<&File>>::new();
        for (file, claim) in files.iter().zip(assign::claims(files, menu, &self.head.known)?) {
            match claim {
                Claim::Source(index) => claimed.entry(index).or_default().push(file),
                Claim::Unclaimed => self.tally.unclaimed(&file.path),
                Claim::Failed(problem) => self.tally.unrecorded(&file.path, *problem),
            }
        }
        for (index, recipe) in menu.recipes.iter().enumerate() {
            let recorded = self.head.snapshot.sources.get(&*recipe.name);
            if recorded.is_some_and(|recorded| menu.chosen || recorded.chain != recipe.source.chain)
            {
                claimed.entry(index).or_default();
            }
        }
        Ok(claimed
            .into_iter()
            .map(|(index, files)| Assignment { recipe: &menu.recipes[index], files })
            .collect())
    }

    /// Reruns come first, in a version of their own, so that no input has two jobs in one commit.
    fn round(&mut self, assignments: &[Assignment]) -> Result<()> {
        self.again = false;
        let known = self.head.known.clone();
        let reruns = plan::reruns(assignments, &known);
        if !reruns.is_empty() {
            self.carry_out(assignments, reruns)?;
        }
        let arrivals = plan::arrivals(assignments, &self.head.known);
        self.carry_out(assignments, arrivals)
    }

    fn carry_out(&mut self, assignments: &[Assignment], mut jobs: Vec<Job>) -> Result<()> {
        jobs.retain(|job| !self.tried.contains(&key(job)));
        let request = self.request;
        let interrupted = || request.interrupt.load(Ordering::Relaxed);
        let recipes: Vec<&Recipe> =
            assignments.iter().map(|assignment| assignment.recipe).collect();
        let recorded = |recipe: &&Recipe| {
            self.head
                .snapshot
                .sources
                .get(&*recipe.name)
                .is_none_or(|source| *source == recipe.source)
        };
        if interrupted() || (jobs.is_empty() && recipes.iter().all(recorded)) {
            return Ok(());
        }
        let lake = self.lake.take().map_or_else(|| Lake::open_or_create(self.folder), Ok)?;
        let lake = &self.lake.insert(lake).clone();
        request.progress.planned(jobs.len() as u64, jobs.iter().map(Job::size).sum());
        let vanished = plan::vanished(assignments, &self.head.known, &jobs);
        let (mut receipt, mut next) = (Receipt::default(), 0);
        loop {
            let Head { snapshot: head, known } = &self.head;
            let (progress, interrupt, deadline) =
                (&request.progress, &*request.interrupt, Instant::now() + request.commit_every);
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
                commit(lake, &mut self.head, &recipes, &receipt, more_to_replace)?
            else {
                continue;
            };
            for (outcome, fate) in receipt.outcomes.iter().zip(&committed.fates) {
                // A copy is looked at again, in case its original has been replaced meanwhile.
                if fate.is_some_and(|fate| fate != Fate::Copy) {
                    self.tried.insert(key(&jobs[outcome.job]));
                    if let Finding::Ran(arrival, _) = &outcome.result {
                        self.tried.insert((outcome.path.clone(), Some(arrival.id)));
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
                self.tried.retain(|(_, id)| !id.is_some_and(clashed));
            }
            self.again |= committed.raced || committed.displaced;
            let raced = committed.raced;
            self.tally.add(std::mem::take(&mut receipt).outcomes, committed);
            // After a lost race, the plan and the recipes may be out of date.
            if left.is_empty() || raced {
                let undone = &jobs[next..];
                request.progress.withdrawn(undone.len() as u64, undone.iter().map(Job::size).sum());
                return Ok(());
            }
        }
    }
}
