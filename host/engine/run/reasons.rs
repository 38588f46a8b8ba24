//! Why a part of a pipeline runs, cannot run, or is retired. A run and its forecast share these.

use std::collections::{BTreeSet, HashMap};

use super::check::Ready;
use super::order::Task;
use crate::digest::Digest;
use crate::engine::StepFate;
use crate::lake::Snapshot;
use crate::lake::derivation::{Basis, Derivation, Formula, Kind, State};
use crate::lake::ledger::{PinnedStep, Source};
use crate::pipeline::Pipeline;

/// The first difference between two chains that could change their rows.
pub fn for_chain(before: &[PinnedStep], now: &[PinnedStep]) -> Option<String> {
    let names = |chain: &[PinnedStep]| {
        chain.iter().map(|step| step.plugin.name.clone()).collect::<Vec<_>>()
    };
    if names(before) != names(now) {
        return Some("its chain changed".into());
    }
    before.iter().zip(now).find_map(|(before, now)| {
        let name = &now.plugin.name;
        let keys: BTreeSet<&String> = before.settings.keys().chain(now.settings.keys()).collect();
        let setting =
            keys.into_iter().find(|&key| before.settings.get(key) != now.settings.get(key));
        Some(match setting {
            _ if before.plugin.version != now.plugin.version => {
                format!("{name} goes from {} to {}", before.plugin.version, now.plugin.version)
            }
            _ if before.plugin != now.plugin => format!("{name} is another build"),
            Some(key) => format!("{name}.{key} changed"),
            None if (&before.on, before.keep) != (&now.on, now.keep) => {
                format!("`on` or `keep` of {name} changed")
            }
            None => return None,
        })
    })
}

/// `None` if the recorded step would give the same tables. `model` is what a prediction would use.
pub fn for_step(
    recorded: Option<&Derivation>,
    formula: &Formula,
    basis: &Basis,
    model: Option<Digest>,
) -> Option<String> {
    let Some(before) = recorded.filter(|before| before.formula.kind == formula.kind) else {
        return Some("it is new".into());
    };
    if before.formula.sql != formula.sql {
        let what = if matches!(formula.kind, Kind::Table | Kind::View) { "SQL" } else { "table" };
        return Some(format!("its {what} changed"));
    }
    let views = basis.views.iter().filter(|(name, sql)| before.basis.views.get(*name) != Some(sql));
    let tables =
        basis.reads.iter().filter(|(name, version)| before.basis.reads.get(*name) != Some(version));
    let mut changed = views.map(|(name, _)| name).chain(tables.map(|(name, _)| name));
    // Provenance changes with every table, and says least.
    let changed = changed.clone().find(|name| !name.starts_with('_')).or(changed.next());
    for_chain(&before.formula.chain, &formula.chain)
        .or_else(|| changed.map(|name| format!("{name} changed")))
        .or_else(|| (model.is_some() && model != before.model).then(|| "its model changed".into()))
}

/// Whether something before a step keeps it from running. Failed inputs do so only if they leave
/// it with no table to read.
pub fn held_up(
    task: &Task,
    fates: &HashMap<&str, StepFate>,
    at: &Snapshot,
    ready: &Ready,
    has_failures: impl Fn(&str) -> bool,
) -> Option<(StepFate, String)> {
    let earlier = task.needs().filter_map(|need| match fates.get(need)? {
        StepFate::Failed => Some((StepFate::Blocked, format!("{need} failed"))),
        StepFate::Blocked => Some((StepFate::Blocked, format!("{need} did not run"))),
        StepFate::Skipped => Some((StepFate::Skipped, format!("{need} was skipped"))),
        StepFate::Ran | StepFate::Unchanged => None,
    });
    let absent = task.reads.iter().filter(|(table, _)| !at.tables.contains_key(*table));
    let sources = absent.filter_map(|(table, maker)| {
        let (_, found) = ready.sources.iter().find(|(recipe, _)| *recipe.name == **maker)?;
        if at.tables.values().any(|table| table.definition.source == *maker) {
            return None;
        }
        match found.files.is_empty() {
            true => Some((StepFate::Skipped, format!("source {maker} has no files"))),
            false => {
                has_failures(maker).then(|| (StepFate::Blocked, format!("no input made {table}")))
            }
        }
    });
    earlier.chain(sources).max()
}

pub fn retiring_sources<'a>(
    at: &'a Snapshot,
    pipeline: &'a Pipeline,
) -> impl Iterator<Item = (&'a String, &'a Source)> {
    let in_use = at.sources.iter().filter(|(_, source)| source.origin.is_some() && !source.retired);
    in_use.filter(|(name, _)| !pipeline.declared.sources.contains_key(*name))
}

pub fn retiring_steps<'a>(at: &'a Snapshot, tasks: &'a [Task]) -> impl Iterator<Item = &'a String> {
    let in_use =
        at.steps.iter().filter(|(_, step)| step.state != State::Retired && step.source.is_none());
    in_use.map(|(name, _)| name).filter(|&name| !tasks.iter().any(|task| task.name == *name))
}

/// The names of all that a run would retire.
pub fn retiring(at: &Snapshot, pipeline: &Pipeline, tasks: &[Task]) -> Vec<String> {
    retiring_sources(at, pipeline)
        .map(|(name, _)| name)
        .chain(retiring_steps(at, tasks))
        .cloned()
        .collect()
}
