//! Finds all that is wrong with a pipeline before any work starts, and readies it to run.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use super::order::{self, Task};
use super::pins::Pins;
use super::{Run, roots};
use crate::engine::commit::Head;
use crate::engine::recipe::{Recipe, pinned};
use crate::lake::derivation::{Formula, Kind};
use crate::lake::ledger::{Origin, PinnedStep, Source};
use crate::pipeline::{Mistake, Pipeline, file};
use crate::problem::choices;
use crate::sandbox::{Chain, Settings, Step, World, misplaced};
use crate::schema::{Fault, Texts};
use crate::source::http::Http;
use crate::source::pattern::Pattern;
use crate::source::{self, Found, path_text};
use crate::table::names;

/// A pipeline in which nothing is known to be wrong.
pub struct Ready {
    pub sources: Vec<(Recipe, Found)>,
    /// Each after those that it reads.
    pub tasks: Vec<Task>,
}

struct Checker<'a> {
    pipeline: &'a Pipeline,
    pins: &'a Pins,
    head: &'a Head,
    mistakes: Vec<Mistake>,
}

pub fn check(
    pipeline: &Pipeline,
    request: &Run,
    pins: &Pins,
    head: &Head,
    lake: &Path,
) -> Result<Ready> {
    let mut checker = Checker { pipeline, pins, head, mistakes: Vec::new() };
    checker.names();
    let mut sources = Vec::new();
    let root = checker.root(request)?;
    for (name, source) in &pipeline.declared.sources {
        sources.extend(checker.source(name, source, root.as_deref(), lake)?);
    }
    for (index, recipient) in pipeline.declared.notify.iter().enumerate() {
        let within = |fault: Fault| fault.within(&["notify", &index.to_string()]);
        recipient.faults().into_iter().map(within).for_each(|fault| checker.fault(fault));
    }
    let tasks = checker.tasks()?;
    let tasks = order::sort(tasks, pipeline, &head.snapshot, &mut checker.mistakes);
    if !checker.mistakes.is_empty() {
        return Err(pipeline.text.refuse(checker.mistakes));
    }
    roots::settle(&mut sources, head, request.other_data)?;
    Ok(Ready { sources, tasks })
}

/// The name of the step that predicts with a model.
pub fn prediction(model: &str) -> String {
    format!("{model}_predictions")
}

impl Checker<'_> {
    fn fault(&mut self, fault: Fault) {
        self.mistakes.push(self.pipeline.text.mistake(fault));
    }

    fn names(&mut self) {
        let file::Declared { sources, tables, views, models, .. } = &self.pipeline.declared;
        let mut all = Vec::new();
        all.extend(sources.keys().map(|name| ("sources", name, name.clone())));
        all.extend(models.keys().map(|name| ("models", name, name.clone())));
        let predicting = models.iter().filter(|(_, model)| model.predict.is_some());
        all.extend(predicting.map(|(name, _)| ("models", name, prediction(name))));
        all.extend(tables.keys().map(|name| ("tables", name, name.clone())));
        all.extend(views.keys().map(|name| ("views", name, name.clone())));
        if all.is_empty() {
            let hint = "`fieldlake init DATA` writes a pipeline for the files in DATA".to_owned();
            self.fault(Fault::new(
                &[],
                "the pipeline has no sources, tables, views or models",
                hint,
            ));
        }
        let mut seen = BTreeMap::new();
        for (section, key, name) in all {
            let at = &self.head.snapshot;
            let owner = at.tables.get(&at.history_of(&name).unwrap_or(name.clone()));
            let owner = owner.map(|table| &table.definition);
            let own = |derived| derived == (section != "sources");
            let (message, hint) = if names::identifier(key) != *key {
                (
                    format!("`{key}` cannot name a table"),
                    format!("write `{}`", names::identifier(key)),
                )
            } else if let Some(other) = seen.insert(name.clone(), section) {
                (format!("`{name}` is also a name under `{other}`"), "rename one of them".into())
            } else if let Some(owner) =
                owner.filter(|table| table.source != name || !own(table.derived))
            {
                let what = if owner.derived { "step" } else { "source" };
                let message =
                    format!("the lake's table `{name}` belongs to {what} `{}`", owner.source);
                (message, "choose another name, or another --lake".into())
            } else {
                continue;
            };
            self.fault(Fault::new(&[section, key], message, hint).in_key());
        }
    }

    /// The data folder, if it is there.
    fn root(&mut self, request: &Run) -> Result<Option<std::path::PathBuf>> {
        if let Some(data) = &request.data {
            let root = data.canonicalize().and_then(|root| root.read_dir().map(|_| root));
            return root
                .map(Some)
                .with_context(|| format!("cannot read --data {}", data.display()));
        }
        let data =
            self.pipeline.folder().join(self.pipeline.declared.data.as_deref().unwrap_or("."));
        let root = data.canonicalize().ok().filter(|root| root.is_dir());
        if root.is_none() {
            let hint = "it is relative to the pipeline file, and --data names another".to_owned();
            self.fault(Fault::new(
                &["data"],
                format!("there is no folder {}", data.display()),
                hint,
            ));
        }
        Ok(root)
    }

    fn source(
        &mut self,
        name: &str,
        declared: &file::Source,
        root: Option<&Path>,
        lake: &Path,
    ) -> Result<Option<(Recipe, Found)>> {
        let chain = self.chain(&["sources", name, "chain"], &declared.chain, true)?;
        let (texts, mut patterns) =
            (declared.files.as_ref().map_or(&[][..], Texts::all), Vec::new());
        if texts.is_empty() && declared.http.is_none() {
            let hint = "give it a pattern such as plate/*.tdms, or `http`".to_owned();
            self.fault(Fault::new(&["sources", name], "`files` is missing", hint).in_key());
        }
        for fault in declared.http.iter().flat_map(Http::faults) {
            self.fault(fault.within(&["sources", name, "http"]));
        }
        let fault = |index: usize, message, hint: Option<String>| {
            let index = index.to_string();
            let path = ["sources", name, "files", &index];
            Fault::new(&path[..if texts.len() > 1 { 4 } else { 3 }], message, hint)
        };
        for (index, text) in texts.iter().enumerate() {
            match Pattern::new(text) {
                _ if text.contains("${") => {
                    let hint = "--data names another data folder".to_owned();
                    self.fault(fault(
                        index,
                        "a pattern takes nothing from the environment".into(),
                        Some(hint),
                    ));
                }
                Ok(pattern) => patterns.push(pattern),
                Err(why) => self.fault(fault(index, why, None)),
            }
        }
        let Some(root) = root.filter(|_| patterns.len() == texts.len()) else { return Ok(None) };
        let found = source::find_matching(root, &patterns, lake)?;
        // A source that is expected to go on is silent then, and its recipients must hear of that.
        let may_be_empty = declared.optional
            || declared.http.is_some()
            || (declared.expect_every.is_some()
                && self.head.known.all().any(|input| *input.source == *name));
        for (index, pattern) in patterns.iter().enumerate().filter(|_| !may_be_empty) {
            if !found.files.iter().any(|file| pattern.captures(&file.path).is_some()) {
                let message = format!("`{}` matches no file in {}", texts[index], root.display());
                let hint = format!(
                    "{}; `optional: true` allows a source to be empty",
                    nearby(root, pattern, lake)
                );
                self.fault(fault(index, message, Some(hint)));
            }
        }
        let Some((steps, chain)) = chain else { return Ok(None) };
        let origin = Origin {
            files: texts.to_vec(),
            root: path_text(root).to_string(),
            other_roots: Vec::new(),
            http: declared.http.as_ref().map(Http::address),
        };
        let source = Source {
            chain,
            on_change: declared.on_change,
            named: true,
            origin: Some(origin),
            retired: false,
            key: declared.key.clone(),
            newest_by: declared.newest_by.clone(),
            expect_every: declared.expect_every,
            metadata: declared.metadata.clone(),
        };
        Ok(Some((Recipe::new(name, source, Chain::new(steps, true)?, patterns), found)))
    }

    /// `None` if it has a mistake.
    fn chain(
        &mut self,
        path: &[&str],
        declared: &[file::Step],
        decodes: bool,
    ) -> Result<Option<(Vec<Step>, Vec<PinnedStep>)>> {
        let (before, mut steps) = (self.mistakes.len(), Vec::new());
        for (position, file::Step { plugin, with, on, keep }) in declared.iter().enumerate() {
            let number = position.to_string();
            let path = [path, &[&number]].concat();
            if let Ok(plugin) = &self.pins.plugins[plugin] {
                if let Some(why) = misplaced(&plugin.descriptor, position, decodes) {
                    self.fault(Fault::new(&["use"], why.message, why.hint).within(&path));
                } else if plugin.descriptor.world == World::Decoder && (on.is_some() || *keep) {
                    let key = if *keep { "keep" } else { "on" };
                    let hint = "it goes on the transform that follows".to_owned();
                    let fault = Fault::new(
                        &[key],
                        format!("a decoder is given no table, so it has no `{key}`"),
                        hint,
                    );
                    self.fault(fault.in_key().within(&path));
                }
            }
            let on = on.iter().flat_map(Texts::all).cloned().collect();
            steps.extend(self.step(&path, plugin, with, on, *keep)?);
        }
        Ok((self.mistakes.len() == before).then(|| steps.into_iter().unzip()))
    }

    fn step(
        &mut self,
        path: &[&str],
        plugin: &str,
        with: &Option<Settings>,
        on: Vec<String>,
        keep: bool,
    ) -> Result<Option<(Step, PinnedStep)>> {
        let chosen = with.clone().unwrap_or_default();
        let (key, faults) = match &self.pins.plugins[plugin] {
            Err(fault) => ("use", vec![fault.clone()]),
            Ok(plugin) => match plugin.complete_settings(&chosen)? {
                Err(faults) => ("with", faults),
                Ok(settings) => {
                    let step = Step { plugin: plugin.clone(), settings, on, keep };
                    let pinned = pinned(&step, chosen.into_keys().collect());
                    return Ok(Some((step, pinned)));
                }
            },
        };
        faults.into_iter().for_each(|fault| self.fault(fault.within(&[key]).within(path)));
        Ok(None)
    }

    /// One with a mistake has no plugins.
    fn tasks(&mut self) -> Result<Vec<Task>> {
        let file::Declared { tables, views, models, .. } = &self.pipeline.declared;
        let mut tasks = Vec::new();
        let mut add = |name: &str,
                       kind,
                       sql: &str,
                       path: &[&str],
                       chain: Option<(Vec<Step>, Vec<PinnedStep>)>| {
            let (steps, chain) = chain.unwrap_or_default();
            tasks.push(Task::new(name, Formula { kind, sql: sql.into(), chain }, steps, path));
        };
        for (name, table) in tables {
            let chain = self.chain(&["tables", name, "chain"], &table.chain, false)?;
            add(name, Kind::Table, &table.sql, &["tables", name, "sql"], chain);
        }
        views.iter().for_each(|(name, sql)| add(name, Kind::View, sql, &["views", name], None));
        for (name, model) in models {
            let step = match &self.pins.plugins[&model.plugin] {
                Ok(plugin) if plugin.descriptor.world != World::Model => {
                    let message = format!(
                        "`{}` is a {}, not a model",
                        plugin.descriptor.name, plugin.descriptor.world
                    );
                    let hint = "`fieldlake plugin list` shows each plugin's kind".to_owned();
                    self.fault(Fault::new(&["models", name, "use"], message, hint));
                    None
                }
                _ => self.step(&["models", name], &model.plugin, &model.with, Vec::new(), false)?,
            };
            let chain = step.map(|(step, pinned)| (vec![step], vec![pinned]));
            let all_of = |table: &str| {
                format!("SELECT * FROM \"{}\"", table.to_lowercase().replace('"', "\"\""))
            };
            add(
                name,
                Kind::Model,
                &all_of(&model.train),
                &["models", name, "train"],
                chain.clone(),
            );
            if let Some(table) = &model.predict {
                add(
                    &prediction(name),
                    Kind::Prediction,
                    &all_of(table),
                    &["models", name, "predict"],
                    chain,
                );
            }
        }
        Ok(tasks)
    }
}

/// What lies where a pattern found nothing.
fn nearby(root: &Path, pattern: &Pattern, lake: &Path) -> String {
    let mut within = root.to_owned();
    for part in Path::new(&pattern.folder) {
        if !within.join(part).is_dir() {
            let entries = within.read_dir().into_iter().flatten().flatten();
            let folders = entries.filter(|entry| entry.path().is_dir());
            let mut folders: Vec<_> =
                folders.map(|entry| entry.file_name().to_string_lossy().into_owned()).collect();
            folders.sort();
            let part = part.to_string_lossy();
            let choices = choices(&part, folders.iter().map(String::as_str));
            return format!("there is no folder `{part}` ({choices})");
        }
        within.push(part);
    }
    let anything = Pattern::new(&format!("{}**", pattern.folder)).into_iter().collect::<Vec<_>>();
    let files =
        source::find_matching(root, &anything, lake).map(|found| found.files).unwrap_or_default();
    let nearest =
        files.iter().take(1000).min_by_key(|file| strsim::osa_distance(&file.path, &pattern.text));
    nearest.map_or("its folder is empty".into(), |file| {
        format!("the most similar path there is {}", file.path)
    })
}
