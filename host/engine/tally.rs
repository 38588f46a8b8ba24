//! Adds a run's commits up into its summary.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use std::sync::Arc;

use super::commit::{Committed, Head};
use super::plan::Assignment;
use super::receipt::{Finding, Outcome};
use super::recipe::Recipe;
use super::{Fate, Report, Summary, TableSummary};
use crate::lake::Snapshot;
use crate::lake::files::InputId;
use crate::lake::provenance::{Input, Status};
use crate::problem::Problem;
use crate::source::{Found, Passed, Reason, path_text};
use crate::table::Role;

/// A source, if the file has one, and a path.
type Key = (Option<Arc<str>>, Arc<str>);

#[derive(Default)]
pub struct Tally {
    summary: Summary,
    /// What became of each last.
    fates: HashMap<Key, Fate>,
    /// Failures that the lake has no record of, since the file gave no bytes or had no source.
    unrecorded: BTreeMap<Key, Problem>,
    /// The inputs that a chain ran on. Their paths may have earlier ones, whose warnings are old.
    ran: HashSet<InputId>,
    skipped: BTreeSet<(Arc<str>, Reason)>,
    added: BTreeMap<String, u64>,
}

impl Tally {
    /// Takes over all but the files.
    pub fn found(&mut self, found: &mut Found) {
        self.skipped.extend(found.passed.drain(..).map(|passed| (passed.path, passed.reason)));
        found
            .unreadable
            .drain(..)
            .for_each(|(path, error)| self.unrecorded(&path, Problem::unreadable(&error)));
    }

    pub fn unclaimed(&mut self, path: &Arc<str>) {
        self.skipped.insert((path.clone(), Reason::Unclaimed));
    }

    pub fn unrecorded(&mut self, path: &Arc<str>, problem: Problem) {
        self.unrecorded.insert((None, path.clone()), problem);
    }

    pub fn unfetched(&mut self, recipe: &Recipe, address: &str, problem: Problem) {
        self.unrecorded
            .insert((None, format!("source {} from {address}", recipe.name).into()), problem);
    }

    /// How many paths have met a fate.
    pub fn settled(&self) -> usize {
        self.fates.len()
    }

    pub fn add(&mut self, outcomes: Vec<Outcome>, committed: Committed) {
        for (outcome, fate) in outcomes.into_iter().zip(committed.fates) {
            let Some(fate) = fate else { continue };
            let key = (Some(outcome.source), outcome.path);
            match outcome.result {
                Finding::Unreadable(problem) => drop(self.unrecorded.insert(key.clone(), problem)),
                Finding::Ran(arrival, _) if fate != Fate::Moved => self.ran.extend([arrival.id]),
                _ => {}
            }
            let known = self.fates.entry(key).or_insert(fate);
            *known = if fate == Fate::Unchanged { *known } else { fate };
        }
        committed
            .added
            .into_iter()
            .for_each(|(table, rows)| *self.added.entry(table).or_default() += rows);
        self.summary.rows_replaced += committed.replaced_rows[0];
        self.summary.rows_replacing += committed.replaced_rows[1];
        self.summary.notes.extend(committed.notes);
        self.summary.committed |= committed.made_version;
    }

    /// Failures go by how the lake stands, so that one from an earlier run is told until it is mended.
    pub fn summary(
        mut self,
        head: &Head,
        assignments: &[Assignment],
        interrupted: bool,
    ) -> Summary {
        let mut summary = Summary {
            version: head.snapshot.version,
            digest: head.snapshot.digest,
            interrupted,
            ..self.summary
        };
        for assignment in assignments {
            for file in &assignment.files {
                self.fates
                    .entry((Some(assignment.recipe.name.clone()), file.path.clone()))
                    .or_insert_with(|| match assignment.unchanged(file, &head.known) {
                        Some(Input { status: Status::Copy, .. }) => Fate::Copy,
                        Some(Input { status: Status::Removed, .. }) => Fate::Removed,
                        Some(_) => Fate::Unchanged,
                        None => Fate::Waiting,
                    });
            }
        }
        let report = |(source, path): &Key, input, problems, stale| {
            let recipe = assignments
                .iter()
                .map(|assignment| assignment.recipe)
                .find(|recipe| Some(&recipe.name) == source.as_ref());
            let path = recipe.map_or(path.clone(), |recipe| path_text(&recipe.locate(path)));
            Report { source: source.clone(), path, input, problems, stale }
        };
        let mut failed = Vec::new();
        for input in head.known.all().filter(|input| {
            !input.problems.is_empty()
                && !matches!(input.status, Status::Replaced | Status::Removed)
        }) {
            let Some(assignment) =
                assignments.iter().find(|assignment| assignment.recipe.name == input.source)
            else {
                continue;
            };
            let key = (Some(input.source.clone()), input.path.clone());
            let fate = self.fates.get(&key).copied();
            let stale = head
                .known
                .at(&input.source, &input.path)
                .any(|input| input.status == Status::Stale);
            let report = report(&key, Some(input.id), input.problems.clone(), stale);
            if input.error().is_none() {
                summary.warned.extend(self.ran.contains(&input.id).then_some(report));
            } else if input.status.has_rows()
                || assignment.file(&input.path).is_some()
                || fate == Some(Fate::Failed)
            {
                summary.failed.push(report);
                failed.push(key);
            }
        }
        for (key, problem) in self.unrecorded {
            summary.failed.push(report(&key, None, vec![problem], false));
            failed.push(key);
        }
        self.fates.extend(failed.into_iter().map(|key| (key, Fate::Failed)));
        self.fates.into_values().for_each(|fate| *summary.inputs.entry(fate).or_default() += 1);
        for reports in [&mut summary.failed, &mut summary.warned] {
            reports.sort_by(|a, b| (&a.path, &a.source).cmp(&(&b.path, &b.source)));
        }

        summary.skipped =
            self.skipped.into_iter().map(|(path, reason)| Passed { path, reason }).collect();
        for (name, rows_delivered) in self.added {
            let table = &head.snapshot.tables[&name];
            summary.tables.push(TableSummary {
                role: table.definition.role,
                rows: table.rows(),
                name,
                rows_delivered,
            });
        }
        summary.tables.sort_by_key(|table| table.role != Role::Data);
        summary.suggested_query = first_query(&head.snapshot, &summary.tables);
        summary
    }
}

/// A row for each input of the largest data table, with the peak of its first measurement.
fn first_query(head: &Snapshot, tables: &[TableSummary]) -> Option<String> {
    let rank = |table: &&TableSummary| {
        (table.role == Role::Data, head.newest_of(&table.name).is_some(), table.rows_delivered)
    };
    let name = &tables.iter().max_by_key(rank)?.name;
    let columns = &head.tables[name].definition.columns;
    let measured = columns.iter().find(|own| {
        !own.column.axis && own.column.kind.scalar.is_number() && own.column.kind.lists == 0
    });
    let peak = measured.map(|own| format!(", max(t.{})", own.name)).unwrap_or_default();
    let name = head.newest_of(name).unwrap_or(name);
    Some(format!(
        "SELECT i.path, count(*){peak} FROM {name} t JOIN _inputs i USING (_input) GROUP BY 1 ORDER BY 1"
    ))
}
