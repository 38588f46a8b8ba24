//! Brings a pipeline's SQL and model steps up to date, in one version.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};

use super::check::Ready;
use super::compute::Reading;
use super::order::Task;
use super::reasons;
use super::tables::Tables;
use crate::digest::Digest;
use crate::engine::commit::Head;
use crate::engine::recipe::keep_plugins;
use crate::engine::{Options, StepFate, StepReport};
use crate::lake::definition::Definition;
use crate::lake::derivation::{Basis, Derivation, Kind, State};
use crate::lake::ledger::{Change, Record, Removal};
use crate::lake::upload::Uploads;
use crate::lake::{Blob, Lake, Snapshot, ordered};
use crate::pipeline::Pipeline;
use crate::problem::Problem;
use crate::query;
use crate::sandbox::Stop;

pub struct Deriver<'a> {
    pub lake: &'a Lake,
    pub pipeline: &'a Pipeline,
    pub ready: &'a Ready,
    pub options: &'a Options,
}

/// The version being made.
struct Draft {
    changes: Record,
    /// The lake as it will be, which later steps read.
    at: Snapshot,
    started: Instant,
}

impl Draft {
    fn new(head: &Snapshot) -> Self {
        Self {
            changes: head.next_record("run", BTreeMap::new()),
            at: head.clone(),
            started: Instant::now(),
        }
    }

    fn record(&self, head: &Snapshot) -> Record {
        let Record { tables, sources, steps, .. } = self.changes.clone();
        Record { sources, steps, ..head.next_record("run", tables) }
    }

    fn set(&mut self, head: &Snapshot, name: &str, step: Derivation) {
        self.changes.steps.insert(name.into(), step);
        self.at = head.clone();
        self.at.apply(&self.record(head), Digest([0; 32]));
    }

    fn mark(&mut self, head: &Snapshot, name: &str, state: State) {
        if let Some(step) = self.at.steps.get(name).filter(|step| step.state != state) {
            self.set(head, name, Derivation { state, ..step.clone() });
        }
    }
}

impl Deriver<'_> {
    /// Gives what became of each step.
    pub fn catch_up(&self, head: &mut Head) -> Result<Vec<StepReport>> {
        loop {
            if let Some(reports) = self.attempt(head)? {
                return Ok(reports);
            }
            *head = Head::load(self.lake)?;
        }
    }

    /// `None` if another writer got in first.
    fn attempt(
        &self,
        Head { snapshot: head, known }: &mut Head,
    ) -> Result<Option<Vec<StepReport>>> {
        let mut draft = Draft::new(head);
        for (name, source) in reasons::retiring_sources(head, self.pipeline) {
            draft.changes.sources.insert(
                name.clone(),
                crate::lake::ledger::Source { retired: true, ..source.clone() },
            );
        }
        for name in reasons::retiring_steps(head, &self.ready.tasks) {
            draft.mark(head, name, State::Retired);
        }
        let ranks = Arc::new(ordered::ranks(known.all()));
        let mut reports = Vec::<StepReport>::new();
        let mut fates = HashMap::<&str, StepFate>::new();
        for task in self.ready.tasks.iter().take_while(|_| !self.options.interrupted()) {
            let mut report = StepReport::new(
                &task.name,
                task.formula.kind,
                self.pipeline.text.place(&task.path()),
            );
            let failed_source = |name: &str| {
                known.all().any(|input| *input.source == *name && input.error().is_some())
            };
            if let Some((fate, why)) =
                reasons::held_up(task, &fates, &draft.at, self.ready, failed_source)
            {
                (report.fate, report.why) = (fate, Some(why));
            } else {
                match self.step(task, head, &mut draft, &ranks, &mut report) {
                    Ok(()) => {}
                    Err(Stop::Interrupted) => break,
                    Err(Stop::Failed(problem)) => {
                        report.problems.push(*problem);
                        report.fate = StepFate::Failed;
                    }
                    Err(broken) => return Err(broken.into()),
                }
            }
            if !matches!(report.fate, StepFate::Ran | StepFate::Unchanged) {
                draft.mark(head, &task.name, State::Stale);
                report.stale = draft.at.steps.contains_key(&task.name);
            }
            fates.insert(&task.name, report.fate);
            reports.push(report);
            if draft.started.elapsed() >= self.options.commit_every {
                if !self.commit(head, draft)? {
                    return Ok(None);
                }
                draft = Draft::new(head);
            }
        }
        Ok(self.commit(head, draft)?.then_some(reports))
    }

    fn commit(&self, head: &mut Snapshot, draft: Draft) -> Result<bool> {
        if draft.changes.steps.is_empty() && draft.changes.sources.is_empty() {
            return Ok(true);
        }
        let won = self.lake.commit(head, draft.record(head))?;
        for (table, change) in draft.changes.tables.iter().filter(|_| !won) {
            change.new_files().for_each(|file| self.lake.store.discard(&file.path(table)));
        }
        Ok(won)
    }

    fn step(
        &self,
        task: &Task,
        head: &Snapshot,
        draft: &mut Draft,
        ranks: &Arc<ordered::Ranks>,
        report: &mut StepReport,
    ) -> Result<(), Stop> {
        let Task { name, formula, plugins, .. } = task;
        let is_view = formula.kind == Kind::View;
        let basis = if is_view { Basis::default() } else { query::basis(&draft.at, &formula.sql)? };
        if let Some(table) =
            basis.reads.keys().find(|&table| draft.at.tables[table].definition.retired)
        {
            let (owner, code) = (&draft.at.tables[table].definition.source, "retired-table");
            let problem = Problem::error(
                code,
                format!("table `{table}` is retired: `{owner}` no longer makes it"),
            );
            return Err(problem.hint("`fieldlake tables` lists the current ones").into());
        }
        if is_view {
            self.claim(name, name, &draft.at)?;
        }
        let model = task.model().and_then(|model| draft.at.steps.get(model)?.model);
        report.why = reasons::for_step(draft.at.steps.get(name), formula, &basis, model);
        // A view is planned each time, since the columns that it reads may have gone.
        if report.why.is_none() && !is_view {
            draft.mark(head, name, State::Current);
            return Ok(());
        }

        self.options.progress.step(name);
        let fitted = model.map(|model| {
            self.lake.blob(Blob::Model, model)?.context("the lake has lost the fitted model")
        });
        let uploads = Uploads::new(&self.lake.store);
        let reading = Reading { lake: self.lake, at: &draft.at, ranks, options: self.options };
        let sink = Tables::new(name, formula.kind != Kind::Model, &uploads);
        let (mut made, result) =
            reading.compute(name, formula, plugins, fitted.transpose()?.as_deref(), sink);
        report.problems = std::mem::take(&mut made.warnings);
        made.tables.retain(|table| !table.definition.columns.is_empty());
        let outputs = made.tables.iter_mut().map(|table| Ok((table.name.clone(), table.finish()?)));
        let outputs = outputs.collect::<Result<BTreeMap<_, _>>>()?;
        uploads.wait()?;
        let discard = |table: &super::tables::Table| {
            table.files.iter().for_each(|file| self.lake.store.discard(&file.path(&table.name)));
        };
        let result = result.and_then(|fitted| {
            made.tables.iter().try_for_each(|table| self.claim(name, &table.name, &draft.at))?;
            Ok(fitted)
        });
        let fitted = result.inspect_err(|_| made.tables.iter().for_each(discard))?;
        if report.why.is_none() {
            draft.mark(head, name, State::Current);
            return Ok(());
        }

        let before = draft.at.steps.get(name).map(|step| step.outputs.clone()).unwrap_or_default();
        let emptied = |table: &str| Change {
            remove: draft
                .at
                .tables
                .get(table)
                .iter()
                .flat_map(|old| &old.files)
                .map(Removal::of)
                .collect(),
            ..Change::default()
        };
        let gone = before.keys().filter(|table| !outputs.contains_key(*table));
        let retire = |table: &String| {
            let definition =
                Definition { retired: true, ..draft.at.tables[table].definition.clone() };
            (table.clone(), Change { definition: Some(definition), ..emptied(table) })
        };
        draft.changes.tables.extend(gone.map(retire));
        for mut table in made.tables {
            report.tables.push(table.name.clone());
            let old = draft.at.tables.get(&table.name).map(|old| &old.definition);
            if let Some(old) = old {
                table.definition.id.clone_from(&old.id);
                table.definition.local_times |= old.local_times;
            }
            // The same rows again leave the table as it is, and so all that reads it.
            if old == Some(&table.definition) && before.get(&table.name) == outputs.get(&table.name)
            {
                discard(&table);
                continue;
            }
            let definition = Some(table.definition).filter(|new| old != Some(new));
            draft.changes.tables.insert(
                table.name.clone(),
                Change { definition, add: table.files, ..emptied(&table.name) },
            );
        }
        keep_plugins(self.lake, head, plugins)?;
        let fitted = fitted.map(|bytes| (Digest::sha256(&bytes), bytes.into()));
        fitted
            .iter()
            .try_for_each(|(digest, bytes)| self.lake.keep(Blob::Model, *digest, bytes))?;
        report.fate = StepFate::Ran;
        let step = Derivation {
            formula: formula.clone(),
            state: State::Current,
            source: None,
            version: head.version + 1,
            engine: query::engine(),
            model: model.or(fitted.map(|(digest, _)| digest)),
            basis,
            outputs,
            after: task
                .needs()
                .filter(|&need| self.ready.tasks.iter().any(|task| task.name == need))
                .map(Into::into)
                .collect(),
            warnings: report.problems.clone(),
        };
        draft.set(head, name, step);
        Ok(())
    }

    /// A step writes no table that is, or is about to be, another's.
    fn claim(&self, step: &str, table: &str, at: &Snapshot) -> Result<(), Stop> {
        let stored = at.tables.get(&at.history_of(table).unwrap_or(table.into()));
        let stored = stored.map(|stored| &stored.definition);
        let stored =
            stored.filter(|own| own.source != step || !own.derived).map(|own| &*own.source);
        let mut declared = self
            .ready
            .tasks
            .iter()
            .filter(|task| task.formula.kind != Kind::Model)
            .map(|task| &*task.name);
        let Some(other) = stored.or(declared.find(|&other| other == table && other != step)) else {
            return Ok(());
        };
        let problem = Problem::error(
            "name-taken",
            format!("its table `{table}` would take the place of that of `{other}`"),
        );
        Err(problem.hint("rename one of the two").into())
    }
}
