//! Adds a run's commits up into its summary.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io;
use std::sync::Arc;

use super::commit::{Committed, Head};
use super::plan::Assignment;
use super::receipt::{Finding, Outcome};
use super::{Fate, Report, Summary, TableSummary};
use crate::lake::Snapshot;
use crate::lake::provenance::{Input, Status};
use crate::problem::Problem;
use crate::source::{Passed, Reason};
use crate::table::Role;

#[derive(Default)]
pub struct Tally {
    summary: Summary,
    /// By path, what became of it last.
    fates: HashMap<Arc<str>, Fate>,
    /// Failures that the lake has no record of, since the file gave no bytes or had no source.
    unrecorded: BTreeMap<Arc<str>, Problem>,
    skipped: BTreeSet<(Arc<str>, Reason)>,
    added: BTreeMap<String, u64>,
}

impl Tally {
    pub fn new(passed: Vec<Passed>, unreadable: Vec<(Arc<str>, io::Error)>) -> Self {
        let skipped = passed.into_iter().map(|passed| (passed.path, passed.reason)).collect();
        let unrecorded = unreadable
            .into_iter()
            .map(|(path, error)| (path, Problem::unreadable(&error)))
            .collect();
        Self { skipped, unrecorded, ..Self::default() }
    }

    pub fn unclaimed(&mut self, path: &Arc<str>) {
        self.skipped.insert((path.clone(), Reason::Unclaimed));
    }

    pub fn unrecorded(&mut self, path: &Arc<str>, problem: Problem) {
        self.unrecorded.insert(path.clone(), problem);
    }

    /// How many paths have met a fate.
    pub fn settled(&self) -> usize {
        self.fates.len()
    }

    pub fn add(&mut self, outcomes: Vec<Outcome>, committed: Committed) {
        for (outcome, fate) in outcomes.into_iter().zip(committed.fates) {
            let Some(fate) = fate else { continue };
            if let Finding::Unreadable(problem) = outcome.result {
                self.unrecorded(&outcome.path, problem);
            }
            let known = self.fates.entry(outcome.path).or_insert(fate);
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
            summary.notes.extend(assignment.recipe.upgrades());
            for file in &assignment.files {
                self.fates.entry(file.path.clone()).or_insert_with(|| {
                    match assignment.unchanged(file, &head.known) {
                        Some(Input { status: Status::Copy, .. }) => Fate::Copy,
                        Some(_) => Fate::Unchanged,
                        None => Fate::Waiting,
                    }
                });
            }
        }
        for input in head
            .known
            .all()
            .filter(|input| !input.problems.is_empty() && input.status != Status::Replaced)
        {
            let Some(assignment) =
                assignments.iter().find(|assignment| assignment.recipe.name == input.source)
            else {
                continue;
            };
            let fate = self.fates.get(&input.path).copied();
            let stale = head
                .known
                .at(&input.source, &input.path)
                .any(|input| input.status == Status::Stale);
            let report =
                Report { path: input.path.clone(), problems: input.problems.clone(), stale };
            if input.error().is_none() {
                let ran =
                    matches!(fate, Some(Fate::Delivered | Fate::Replaced | Fate::Reprocessed));
                summary.warned.extend(ran.then_some(report));
            } else if input.status.has_rows()
                || assignment.file(&input.path).is_some()
                || fate == Some(Fate::Failed)
            {
                summary.failed.push(report);
            }
        }
        let unrecorded = self.unrecorded.into_iter();
        summary.failed.extend(unrecorded.map(|(path, problem)| Report {
            path,
            problems: vec![problem],
            stale: false,
        }));
        self.fates.extend(summary.failed.iter().map(|report| (report.path.clone(), Fate::Failed)));
        self.fates.into_values().for_each(|fate| *summary.inputs.entry(fate).or_default() += 1);
        for reports in [&mut summary.failed, &mut summary.warned] {
            reports.sort_by(|a, b| a.path.cmp(&b.path));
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
    let name =
        &tables.iter().max_by_key(|table| (table.role == Role::Data, table.rows_delivered))?.name;
    let columns = &head.tables[name].definition.columns;
    let measured = columns.iter().find(|own| {
        !own.column.axis && own.column.kind.scalar.is_number() && own.column.kind.lists == 0
    });
    let peak = measured.map(|own| format!(", max(t.{})", own.name)).unwrap_or_default();
    Some(format!(
        "SELECT i.path, count(*){peak} FROM {name} t JOIN _inputs i USING (_input) GROUP BY 1 ORDER BY 1"
    ))
}
