//! What a run would do, why, and into which tables. It writes nothing.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use serde::Serialize;

use super::check::Ready;
use super::reasons;
use crate::engine::StepFate;
use crate::engine::commit::Head;
use crate::engine::plan::{self, Assignment, Origin};
use crate::engine::routing::Router;
use crate::engine::sample::sample;
use crate::lake::derivation::{Basis, Kind};
use crate::query;

#[derive(Debug, Default, Serialize)]
pub struct Forecast {
    /// In the order that they would run.
    pub parts: Vec<Part>,
    /// The sources and steps that were taken out of the pipeline.
    pub retired: Vec<String>,
    pub notes: Vec<String>,
}

/// A source or a step.
#[derive(Debug, Serialize)]
pub struct Part {
    pub name: String,
    /// `source`, `table`, `view`, `model` or `prediction`.
    pub kind: String,
    pub runs: bool,
    pub why: String,
    /// A name that ends in `*` stands for tables that are not known until it has run.
    pub tables: Vec<String>,
}

fn source(assignment: &Assignment, head: &Head) -> Part {
    let (recipe, alone) = (assignment.recipe, std::slice::from_ref(assignment));
    let recorded = head.snapshot.sources.get(&*recipe.name);
    let change =
        recorded.and_then(|before| reasons::for_chain(&before.chain, &recipe.source.chain));
    let (reruns, arrivals) =
        (plan::reruns(alone, &head.snapshot, &head.known), plan::arrivals(alone, &head.known));
    let mut counts = BTreeMap::<String, usize>::new();
    for job in reruns.iter().chain(&arrivals) {
        let why = match job.origin {
            Origin::File(file) if head.known.at(&recipe.name, &file.path).next().is_none() => {
                "new".into()
            }
            Origin::File(_) => "changed or touched".into(),
            Origin::Raw(input) if input.captures != job.captures() => {
                "to reprocess as its pattern changed".into()
            }
            Origin::Raw(input) if input.chain == recipe.digest => "to try again".into(),
            Origin::Raw(_) => {
                format!("to reprocess as {}", change.as_deref().unwrap_or("its chain changed"))
            }
        };
        *counts.entry(why).or_default() += 1;
    }
    let inputs = |count: usize| format!("{count} input{}", if count == 1 { "" } else { "s" });
    let mut why: Vec<String> =
        counts.iter().map(|(why, &count)| format!("{} {why}", inputs(count))).collect();
    let http = recipe.source.origin.iter().flat_map(|origin| &origin.http);
    why.extend(http.map(|address| format!("whatever is new at {address}")));
    let runs = !why.is_empty();
    why.extend((!runs).then(|| format!("{} unchanged", inputs(assignment.files.len()))));

    let own =
        head.snapshot.tables.iter().filter(|(_, table)| table.definition.source == *recipe.name);
    let mut tables: BTreeSet<String> = own.map(|(name, _)| name.clone()).collect();
    if runs && (tables.is_empty() || change.is_some()) {
        // Only the chain knows its tables, so it is tried on a small file.
        let mut files = assignment.files.clone();
        files.sort_by_key(|file| file.stamp.size);
        let router = Router::new(&head.snapshot);
        tables = match files.iter().take(3).find_map(|file| sample(recipe, file).ok()) {
            Some(tried) => tried.tables.iter().map(|shape| router.route(shape).table).collect(),
            None => [format!("{}*", recipe.name)].into(),
        };
    }
    let tables = tables.into_iter().collect();
    Part { name: recipe.name.to_string(), kind: "source".into(), runs, why: why.join(", "), tables }
}

pub fn parts(ready: &Ready, head: &Head) -> Result<Vec<Part>> {
    let at = &head.snapshot;
    let mut parts: Vec<Part> =
        super::assignments(ready).iter().map(|assignment| source(assignment, head)).collect();
    let sources_run = parts.iter().any(|part| part.runs);
    let mut fates = HashMap::<&str, StepFate>::new();
    // The names whose rows may change. A view's may, though the view itself stays as it is.
    let mut changing: BTreeSet<String> =
        parts.iter().filter(|part| part.runs).map(|part| part.name.clone()).collect();
    for task in &ready.tasks {
        let (name, kind, recorded) = (&task.name, task.formula.kind, at.steps.get(&task.name));
        let basis = query::basis(at, &task.formula.sql)?;
        let mut upstream = task
            .reads
            .iter()
            .filter(|(_, maker)| changing.contains(*maker))
            .map(|(table, _)| &**table);
        let provenance = basis.reads.keys().find(|table| sources_run && table.starts_with('_'));
        let upstream = (upstream.next().or(task.model().filter(|model| changing.contains(*model))))
            .or(provenance.map(String::as_str))
            .map(|name| format!("if {name} changes"));
        let basis = if kind == Kind::View { Basis::default() } else { basis };
        let model = task.model().and_then(|model| at.steps.get(model)?.model);
        let own = reasons::for_step(recorded, &task.formula, &basis, model);
        changing.extend((own.is_some() || upstream.is_some()).then(|| name.clone()));
        let why = own.or(upstream.filter(|_| kind != Kind::View));
        let held_up = reasons::held_up(task, &fates, at, ready, |_| false);
        fates.extend(held_up.as_ref().map(|(fate, _)| (&**name, *fate)));
        let runs = why.is_some() && held_up.is_none();
        let tables = match recorded.filter(|step| step.formula.kind == kind) {
            _ if kind == Kind::View => Vec::new(),
            Some(step) => step.outputs.keys().cloned().collect(),
            None if kind == Kind::Model => vec![format!("{name}_*")],
            None => vec![name.clone()],
        };
        let why = held_up.map(|(_, why)| why).or(why).unwrap_or("unchanged".into());
        parts.push(Part { name: name.clone(), kind: kind.to_string(), runs, why, tables });
    }
    Ok(parts)
}
