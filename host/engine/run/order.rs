//! Puts a pipeline's SQL and model steps in order, by the tables that they read.

use std::collections::{BTreeMap, BTreeSet};

use crate::lake::Snapshot;
use crate::lake::derivation::{Formula, Kind};
use crate::lake::provenance;
use crate::pipeline::{Mistake, Pipeline};
use crate::problem::choices;
use crate::query::{Outline, Position};
use crate::sandbox::Step;
use crate::schema::Fault;

/// A table, a view, a model or a prediction to be made.
pub struct Task {
    pub name: String,
    pub formula: Formula,
    pub plugins: Vec<Step>,
    /// The keys that lead to its query in the pipeline file.
    path: Vec<String>,
    /// The tables and views that it names, each with the source or step that makes it.
    pub reads: BTreeMap<String, String>,
}

impl Task {
    pub fn new(name: &str, formula: Formula, plugins: Vec<Step>, path: &[&str]) -> Self {
        let path = path.iter().map(|&key| key.into()).collect();
        Self { name: name.into(), formula, plugins, path, reads: BTreeMap::new() }
    }

    pub fn path(&self) -> Vec<&str> {
        self.path.iter().map(String::as_str).collect()
    }

    /// For a prediction, the step that fits its model.
    pub fn model(&self) -> Option<&str> {
        (self.formula.kind == Kind::Prediction).then(|| &*self.path[1])
    }

    /// The sources and steps that must come first.
    pub fn needs(&self) -> impl Iterator<Item = &str> {
        self.reads.values().map(String::as_str).chain(self.model())
    }

    fn mistake(
        &self,
        pipeline: &Pipeline,
        within: Option<Position>,
        message: String,
        hint: Option<String>,
    ) -> Mistake {
        pipeline.text.mistake_within(
            Fault::new(&self.path(), message, hint),
            &self.formula.sql,
            within,
        )
    }
}

/// The names of a pipeline, and whether each may make tables with longer names.
struct Makers<'a> {
    names: BTreeMap<String, bool>,
    at: &'a Snapshot,
}

impl Makers<'_> {
    /// `None` for a table that the pipeline does not make. The error is a message and a hint.
    fn of(&self, table: &str) -> Result<Option<String>, (String, String)> {
        if provenance::is_table(table) {
            return Ok(None);
        }
        let stored = self.at.tables.get(&self.at.history_of(table).unwrap_or(table.into()));
        let stored = stored.map(|stored| &stored.definition);
        let owner = stored.map(|own| &*own.source).or(self.at.view(table).map(|_| table));
        let prefixes = |&(name, &more): &(&String, &bool)| {
            table
                .strip_prefix(name)
                .is_some_and(|rest| rest.is_empty() || (more && rest.starts_with('_')))
        };
        let maker = match owner.filter(|_| !self.names.contains_key(table)) {
            Some(owner) => self.names.get_key_value(owner),
            None => self.names.iter().rfind(prefixes),
        };
        let ingested =
            |owner| self.at.sources.get(owner).is_some_and(|source| source.origin.is_none());
        match (maker, owner) {
            (Some((name, _)), _) => Ok(Some(name.clone())),
            (None, Some(owner)) if ingested(owner) => Ok(None),
            (None, Some(owner)) => Err((
                format!("`{table}` is retired: `{owner}` is no longer in the pipeline"),
                format!("put `{owner}` back, or read another table"),
            )),
            (None, None) => {
                let known: BTreeSet<&String> =
                    self.names.keys().chain(self.at.tables.keys()).collect();
                // A source's tables are not known until it has run, but how their names start is.
                let sources = self.names.iter().filter(|(_, more)| **more);
                let respelled = |(name, _): (&String, _)| {
                    let words = name.split('_').count();
                    Some(format!("{name}_{}", table.splitn(words + 1, '_').nth(words)?))
                };
                let guesses = sources
                    .filter_map(respelled)
                    .filter(|guess| strsim::osa_distance(guess, table) <= 2);
                let guesses: Vec<String> = guesses.collect();
                let hint = choices(table, known.into_iter().chain(&guesses).map(String::as_str));
                Err((format!("nothing makes a table `{table}`"), hint))
            }
        }
    }
}

pub fn sort(
    mut left: Vec<Task>,
    pipeline: &Pipeline,
    at: &Snapshot,
    mistakes: &mut Vec<Mistake>,
) -> Vec<Task> {
    let declared = &pipeline.declared;
    let plain = |name: &String| {
        declared.views.contains_key(name)
            || declared.tables.get(name).is_some_and(|table| table.chain.is_empty())
    };
    let names = declared.sources.keys().chain(left.iter().map(|task| &task.name));
    let makers = Makers { names: names.map(|name| (name.clone(), !plain(name))).collect(), at };
    // The views that give another result each time, and the function that makes them so.
    let mut unsteady = BTreeMap::<String, String>::new();
    for task in &mut left {
        let outline = match Outline::of(&task.formula.sql) {
            Ok(outline) => outline,
            Err(flaw) => {
                mistakes.push(task.mistake(pipeline, flaw.position, flaw.message, None));
                continue;
            }
        };
        for (table, within) in outline.reads {
            match makers.of(&table) {
                Ok(maker) => task.reads.extend(maker.map(|maker| (table, maker))),
                Err((message, hint)) => {
                    mistakes.push(task.mistake(pipeline, within, message, Some(hint)))
                }
            }
        }
        for (function, within) in outline.unsteady {
            if task.formula.kind == Kind::View {
                unsteady.insert(task.name.clone(), function);
            } else {
                let message = format!("`{function}()` would give another result in a replay");
                let hint = "write the value itself, or use it in a view".to_owned();
                mistakes.push(task.mistake(pipeline, Some(within), message, Some(hint)));
            }
        }
    }

    let mut sorted = Vec::new();
    while !left.is_empty() {
        let waits_for = |task: &Task| {
            task.needs().find_map(|need| left.iter().position(|other| other.name == need))
        };
        let next = left.iter().position(|task| waits_for(task).is_none()).unwrap_or_else(|| {
            let onward = |&index: &usize| waits_for(&left[index]);
            let start =
                std::iter::successors(Some(0), onward).nth(left.len()).expect("every step waits");
            let round =
                std::iter::successors(onward(&start), onward).take_while(|&index| index != start);
            let round: Vec<&str> = [start]
                .into_iter()
                .chain(round)
                .chain([start])
                .map(|index| &*left[index].name)
                .collect();
            let message = format!("steps go round in a circle: {}", round.join(" reads "));
            mistakes.push(left[start].mistake(pipeline, None, message, None));
            start
        });
        let task = left.remove(next);
        if let Some((view, function)) =
            task.needs().find_map(|need| Some((need, unsteady.get(need)?.clone())))
        {
            if task.formula.kind == Kind::View {
                unsteady.insert(task.name.clone(), function);
            } else {
                let message = format!(
                    "view `{view}` uses `{function}()`, which would give another result in a replay"
                );
                mistakes.push(task.mistake(
                    pipeline,
                    None,
                    message,
                    Some("write the value itself".into()),
                ));
            }
        }
        sorted.push(task);
    }
    sorted
}
