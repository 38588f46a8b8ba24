//! Decides what becomes of each input: which are delivered, replaced, moved, copies or stale.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Head;
use crate::engine::known::Known;
use crate::engine::receipt::{Arrival, Cause, Finding, Outcome, Run};
use crate::engine::recipe::Recipe;
use crate::engine::summary::Fate;
use crate::lake::files::InputId;
use crate::lake::ledger::{OnChange, Version};
use crate::lake::provenance::{FETCHED, Input, Stamp, Status};
use crate::problem::Problem;

pub struct Settlement {
    /// The inputs as they will be.
    pub known: Known,
    /// For each outcome; `None` if what its worker went by no longer holds.
    pub fates: Vec<Option<Fate>>,
    /// The inputs whose stored rows go.
    pub leaving: HashSet<InputId>,
    /// Those of them that go because newer bytes came.
    pub replaced: HashSet<InputId>,
    /// The inputs that now stand as their chain left them in this commit.
    pub ran: HashSet<InputId>,
    /// The rows of `_inputs` that go, having become another.
    pub removed: HashSet<InputId>,
    touched: BTreeSet<InputId>,
    version: Version,
}

/// One outcome, with its source.
struct Case<'a> {
    outcome: &'a Outcome,
    recipe: &'a Recipe,
    /// Whether new bytes at a known path take the place of the old rows.
    replaces: bool,
    /// Whether its source has a key, so that the order of its inputs decides which rows count.
    keyed: bool,
}

impl Settlement {
    /// `basis` is what the workers went by, if that was not `head`. `refused` has the outcomes
    /// that do not fit their tables.
    pub fn new(
        head: &Head,
        basis: Option<&Known>,
        recipes: &[&Recipe],
        outcomes: &[Outcome],
        refused: &HashMap<usize, Problem>,
    ) -> Self {
        let mut settlement = Self {
            known: head.known.clone(),
            fates: Vec::with_capacity(outcomes.len()),
            leaving: HashSet::new(),
            replaced: HashSet::new(),
            ran: HashSet::new(),
            removed: HashSet::new(),
            touched: BTreeSet::new(),
            version: head.snapshot.version + 1,
        };
        let keyed = |source: &str| {
            let mut own = outcomes.iter().filter(|outcome| *outcome.source == *source);
            head.snapshot.is_keyed(source) || own.any(Outcome::has_key)
        };
        let keyed: HashSet<&str> =
            recipes.iter().map(|recipe| &*recipe.name).filter(|name| keyed(name)).collect();
        for (index, outcome) in outcomes.iter().enumerate() {
            let Outcome { source, path, .. } = outcome;
            let as_before = |basis: &Known| {
                let [then, now] = [basis, &head.known].map(|known| {
                    known.at(source, path).map(|row| (row.id, row.version)).collect::<BTreeSet<_>>()
                });
                then == now
            };
            let recipe = recipes
                .iter()
                .find(|recipe| recipe.name == *source)
                .filter(|_| basis.is_none_or(as_before));
            let fate = recipe.and_then(|recipe| {
                let keyed = keyed.contains(&**source);
                let replaces = recipe.source.on_change == OnChange::Replace && !keyed;
                settlement.apply(&Case { outcome, recipe, replaces, keyed }, refused.get(&index))
            });
            settlement.fates.push(fate);
        }
        settlement
            .leaving
            .retain(|&id| head.known.get(id).is_some_and(|row| row.status.has_rows()));
        settlement
    }

    fn put(&mut self, row: Input) {
        self.touched.insert(row.id);
        self.known.put(row);
    }

    fn remove(&mut self, id: InputId) {
        self.removed.insert(id);
        self.known.remove(id);
    }

    fn here(&self, case: &Case) -> Vec<Input> {
        self.known.at(&case.outcome.source, &case.outcome.path).cloned().collect()
    }

    fn apply(&mut self, case: &Case, refusal: Option<&Problem>) -> Option<Fate> {
        let Outcome { source, path, result, .. } = case.outcome;
        let fate = match result {
            Finding::Unsteady => Fate::Waiting,
            Finding::Unreadable(_) => Fate::Failed,
            Finding::Known(id, stamp) => self.recognise(case, *id, *stamp)?,
            Finding::Copy(arrival) => {
                self.known.original(source, path, &case.outcome.captures, arrival.sha256)?;
                self.arrive(case, arrival, Status::Copy, Vec::new())?;
                Fate::Copy
            }
            Finding::Removed(arrival) => {
                self.known.removed(source, arrival.sha256).next()?;
                self.arrive(case, arrival, Status::Removed, Vec::new())?;
                Fate::Removed
            }
            Finding::Ran(arrival, run) => self.ran(case, arrival, run, refusal)?,
        };
        self.mark_stale(case);
        Some(fate)
    }

    /// Known bytes, at their own path or a new one.
    fn recognise(&mut self, case: &Case, id: InputId, stamp: Stamp) -> Option<Fate> {
        let path = &case.outcome.path;
        let row = self.known.get(id).filter(|row| row.status != Status::Replaced)?.clone();
        let moved = row.path != *path;
        // Two files cannot both be the one that vanished.
        if moved && (self.touched.contains(&id) || !row.status.has_rows()) {
            return None;
        }
        let double = self
            .known
            .ever_at(&row.source, path)
            .find(|other| other.sha256 == row.sha256 && other.id != id);
        if let Some(double) = double.map(|double| double.id) {
            self.remove(double);
        }
        // Bytes that come back to their path are its newest again.
        let overtaken =
            |other: &Input| other.status.has_rows() && other.first_version > row.first_version;
        let back = case.keyed && !moved && self.here(case).iter().any(overtaken);
        let first_version = if back { self.version } else { row.first_version };
        self.put(Input { path: path.clone(), stamp, first_version, ..row.clone() });
        self.take_over(case, id, row.status.has_rows());
        Some(match row.status {
            Status::Failed => Fate::Failed,
            Status::Removed => Fate::Removed,
            _ if moved => Fate::Moved,
            _ => Fate::Unchanged,
        })
    }

    fn ran(
        &mut self,
        case: &Case,
        arrival: &Arrival,
        run: &Run,
        refusal: Option<&Problem>,
    ) -> Option<Fate> {
        let Outcome { source, path, .. } = case.outcome;
        let problems: Vec<Problem> = run.problems.iter().chain(refusal).cloned().collect();
        let succeeded = run.tables.is_some() && refusal.is_none();
        if run.cause == Cause::Rerun {
            let row = self.known.get(arrival.id).filter(|row| row.path == *path)?;
            if row.status == Status::Replaced {
                case.keyed.then_some(())?;
                let (captures, chain) = (case.outcome.captures.clone(), case.recipe.digest);
                let status = if succeeded { Status::Delivered } else { Status::Replaced };
                self.put(Input { status, problems, captures, chain, ..row.clone() });
                self.ran.insert(arrival.id);
                return Some(if succeeded { Fate::Delivered } else { Fate::Unchanged });
            }
            if row.status.has_rows() {
                let captures = case.outcome.captures.clone();
                let row = Input { problems, captures, chain: case.recipe.digest, ..row.clone() };
                if succeeded {
                    self.leaving.insert(row.id);
                    self.ran.insert(row.id);
                }
                self.put(row);
                return Some(if succeeded { Fate::Reprocessed } else { Fate::Failed });
            }
        }
        if let Cause::Rename(old) = run.cause {
            self.known
                .get(old)
                .filter(|row| row.status.has_rows() && !self.touched.contains(&old))?;
        }
        let copy =
            self.known.original(source, path, &case.outcome.captures, arrival.sha256).is_some();
        let (status, problems) = match (copy, succeeded) {
            (true, _) => (Status::Copy, Vec::new()),
            (false, true) => (Status::Delivered, problems),
            (false, false) => (Status::Failed, problems),
        };
        let replaced = self.arrive(case, arrival, status, problems)?;
        self.ran.extend((!copy).then_some(arrival.id));
        Some(match (status, run.cause) {
            (Status::Copy, _) => Fate::Copy,
            (Status::Failed, _) => Fate::Failed,
            (_, Cause::Rename(old)) => {
                self.leaving.insert(old);
                self.remove(old);
                Fate::Moved
            }
            _ if replaced => Fate::Replaced,
            _ => Fate::Delivered,
        })
    }

    /// Records an input that has no rows in the lake. Tells whether it replaced one that had.
    fn arrive(
        &mut self,
        case: &Case,
        arrival: &Arrival,
        status: Status,
        problems: Vec<Problem>,
    ) -> Option<bool> {
        let Outcome { source, path, .. } = case.outcome;
        let Arrival { id, sha256, stamp, .. } = *arrival;
        let before = self.known.get(id);
        if before.is_some_and(|row| row.path != *path || row.status.has_rows()) {
            return None;
        }
        // A file that was renamed or rotated has its bytes and its time still, and is no newer for it.
        let renamed =
            self.known.all().take_while(|_| case.keyed && self.known.raw(sha256).is_some()).filter(
                |other| {
                    (&other.source, other.sha256, other.stamp.modified_ns)
                        == (source, sha256, stamp.modified_ns)
                },
            );
        let first_seen = renamed.map(|other| other.first_version).min().unwrap_or(self.version);
        let (version, first_version) =
            before.map_or((self.version, first_seen), |row| (row.version, row.first_version));
        let (source, path, raw, chain) =
            (source.clone(), path.clone(), arrival.raw.clone(), case.recipe.digest);
        self.put(Input {
            id,
            source,
            path,
            captures: case.outcome.captures.clone(),
            sha256,
            stamp,
            status,
            problems,
            version,
            first_version,
            chain,
            raw,
        });
        Some(self.take_over(case, id, status != Status::Failed))
    }

    /// Makes `id` the input at its path. Only one that `succeeded` replaces rows; tells whether it did.
    fn take_over(&mut self, case: &Case, id: InputId, succeeded: bool) -> bool {
        let replaces = succeeded && case.replaces;
        let mut replaced = false;
        // A reply that failed has been asked for again, up to a later time and so at another path.
        let asked_again =
            self.known.all().take_while(|_| case.outcome.path.starts_with(FETCHED)).filter(
                |other| {
                    other.source == case.outcome.source
                        && other.is_fetched()
                        && other.status == Status::Failed
                        && other.first_version < self.version
                },
            );
        for other in [self.here(case), asked_again.cloned().collect()].concat() {
            if other.id == id
                || other.status == Status::Removed
                || (other.status.has_rows() && !replaces)
            {
                continue;
            }
            if other.status.has_rows() {
                self.leaving.insert(other.id);
                self.replaced.insert(other.id);
                replaced = true;
            }
            self.put(Input { status: Status::Replaced, ..other });
        }
        replaced
    }

    /// Rows are stale if their own chain failed since, or the bytes that should replace them did.
    fn mark_stale(&mut self, case: &Case) {
        let here = self.here(case);
        let held_up = case.replaces && here.iter().any(|row| row.status == Status::Failed);
        for row in here.into_iter().filter(|row| row.status.has_rows()) {
            let status =
                if held_up || row.error().is_some() { Status::Stale } else { Status::Delivered };
            if status != row.status {
                self.put(Input { status, ..row });
            }
        }
    }

    pub fn warn(&mut self, id: InputId, warning: Problem) {
        let mut row = self.known.get(id).expect("a delivered input is known").clone();
        row.problems.push(warning);
        self.put(row);
    }

    /// Whether an input's new rows go into the lake.
    pub fn delivers(&self, id: InputId) -> bool {
        self.ran.contains(&id) && self.known.get(id).is_some_and(|row| row.status.has_rows())
    }

    /// The rows of `_inputs` that differ from `before`, in path order. Those that differ by more
    /// than their stamps get the new version.
    pub fn changed_rows(&mut self, before: &Known) -> Vec<Input> {
        let mut rows = Vec::new();
        for &id in &self.touched {
            let (Some(row), before) = (self.known.get(id), before.get(id)) else { continue };
            let restamped = before
                .is_some_and(|before| Input { stamp: before.stamp, ..row.clone() } == *before);
            if !restamped || self.delivers(id) {
                rows.push(Input { version: self.version, ..row.clone() });
            } else if before != Some(row) {
                rows.push(row.clone());
            }
        }
        rows.iter().for_each(|row| self.known.put(row.clone()));
        rows.sort_by(|a, b| a.path.cmp(&b.path));
        rows
    }
}
