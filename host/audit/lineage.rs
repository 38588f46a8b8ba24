//! `lineage`: from a table back through steps and plugins to the raw inputs.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use crate::digest::Digest;
use crate::engine::select;
use crate::lake::derivation::{Derivation, Kind, Made, State};
use crate::lake::files::InputId;
use crate::lake::ledger::{PinnedStep, Version};
use crate::lake::provenance::{self, Captures, Input, Output, Status};
use crate::lake::{Lake, Snapshot};
use crate::problem::{Problem, choices, refusal};
use crate::query::Outline;

/// Something, and what it comes from.
#[derive(Serialize)]
#[serde(tag = "is", rename_all = "lowercase")]
pub enum Node {
    Table {
        name: String,
        /// The version of the lake in which it is as it was read.
        version: Version,
        rows: u64,
        state: State,
        /// Whether the tree has shown this before, and so leaves out what it comes from.
        repeated: bool,
        from: Vec<Node>,
    },
    Step {
        name: String,
        kind: Kind,
        version: Version,
        sql: String,
        engine: String,
        plugins: Vec<PinnedStep>,
        model: Option<Digest>,
        from: Vec<Node>,
    },
    /// A source's inputs that went through the same plugins.
    Chain { source: Arc<str>, plugins: Vec<PinnedStep>, from: Vec<Node> },
    Input {
        input: InputId,
        path: Arc<str>,
        sha256: Digest,
        size: u64,
        status: Status,
        first_version: Version,
        captures: Captures,
        problems: Vec<Problem>,
        /// Its rows in the table that the branch is about, or else in all.
        tables: BTreeMap<String, Made>,
        /// With no such table, the steps that read any of them.
        reaches: BTreeSet<String>,
    },
}

impl Node {
    pub fn from(&self) -> &[Self] {
        match self {
            Self::Table { from, .. } | Self::Step { from, .. } | Self::Chain { from, .. } => from,
            Self::Input { .. } => &[],
        }
    }
}

struct Tracer<'a> {
    lake: &'a Lake,
    only: Option<HashSet<InputId>>,
    /// Tables, each with the Delta version of its rows.
    seen: HashSet<(String, u64)>,
    /// The steps that lead to the one at hand.
    within: Vec<String>,
    loaded: BTreeMap<Version, Arc<Provenance>>,
}

struct Provenance {
    inputs: Vec<Input>,
    chains: std::collections::HashMap<InputId, Arc<[PinnedStep]>>,
    outputs: std::collections::HashMap<InputId, Vec<Output>>,
}

impl Tracer<'_> {
    fn provenance(&mut self, at: &Snapshot) -> Result<Arc<Provenance>> {
        if !self.loaded.contains_key(&at.version) {
            let mut inputs = self.lake.inputs(at)?;
            inputs.retain(|input| self.only.as_ref().is_none_or(|only| only.contains(&input.id)));
            inputs.sort_by_key(|input| (input.path.clone(), input.first_version));
            let (chains, outputs) = (self.lake.chains(at)?, self.lake.outputs(at)?);
            self.loaded.insert(at.version, Arc::new(Provenance { inputs, chains, outputs }));
        }
        Ok(self.loaded[&at.version].clone())
    }

    /// The inputs of one table, or of any.
    fn chains(&mut self, at: &Snapshot, table: Option<&str>) -> Result<Vec<Node>> {
        let Provenance { inputs, chains, outputs } = &*self.provenance(at)?;
        let mut groups = Vec::<(&Arc<str>, &[PinnedStep], Vec<Node>)>::new();
        for input in inputs {
            let own = outputs
                .get(&input.id)
                .into_iter()
                .flatten()
                .filter(|output| table.is_none_or(|table| *output.table == *table));
            let tables: BTreeMap<_, _> = own
                .map(|Output { table, rows, digest, .. }| {
                    (table.to_string(), Made { rows: *rows, digest: *digest })
                })
                .collect();
            let reaches = match table {
                Some(_) if tables.is_empty() => continue,
                Some(_) => BTreeSet::new(),
                None => at.readers(tables.keys().cloned().collect()),
            };
            let chain = chains.get(&input.id).map_or(&[][..], |chain| chain);
            let known = groups
                .iter()
                .position(|(source, same, _)| **source == input.source && *same == chain);
            let group = known.unwrap_or_else(|| {
                groups.push((&input.source, chain, Vec::new()));
                groups.len() - 1
            });
            let Input {
                id, path, sha256, stamp, status, first_version, captures, problems, ..
            } = input.clone();

            groups[group].2.push(Node::Input {
                input: id,
                path,
                sha256,
                size: stamp.size,
                status,
                first_version,
                captures,
                problems,
                tables,
                reaches,
            });
        }
        let node = |(source, chain, from): (&Arc<str>, &[PinnedStep], _)| {
            // `_steps` does not say which settings the user chose, but the source does.
            let recorded = at.sources.get(&**source).map_or(&[][..], |source| &source.chain);
            let same = recorded
                .iter()
                .map(|step| (&step.plugin, &step.settings))
                .eq(chain.iter().map(|step| (&step.plugin, &step.settings)));
            let all_chosen = |step: &PinnedStep| PinnedStep {
                chosen: step.settings.keys().cloned().collect(),
                ..step.clone()
            };
            Node::Chain {
                source: source.clone(),
                plugins: if same {
                    recorded.to_vec()
                } else {
                    chain.iter().map(all_chosen).collect()
                },
                from,
            }
        };
        Ok(groups.into_iter().map(node).collect())
    }

    /// A table or a view.
    fn table(&mut self, at: &Snapshot, name: &str) -> Result<Option<Node>> {
        if at.view(name).is_some() {
            return self.step(at, name).map(Some);
        }
        let Some(table) = at.tables.get(name).filter(|_| !provenance::is_table(name)) else {
            return Ok(None);
        };
        let repeated = !self.seen.insert((name.into(), table.rows_version));
        let from = match () {
            () if repeated => Vec::new(),
            () if table.definition.derived => vec![self.step(at, &table.definition.source)?],
            () => self.chains(at, Some(name))?,
        };
        let (version, rows, state) = (at.version, table.rows(), at.state(name));
        Ok(Some(Node::Table { name: name.into(), version, rows, state, repeated, from }))
    }

    fn step(&mut self, at: &Snapshot, name: &str) -> Result<Node> {
        let Derivation { formula, version, engine, model, after, basis, .. } =
            at.steps[name].clone();
        let as_read = |(table, &read): (&String, &u64)| {
            at.tables.get(table).is_some_and(|now| now.rows_version == read)
        };
        let same = basis.reads.iter().all(as_read)
            && basis.views.iter().all(|(view, sql)| at.view(view) == Some(sql));
        let then = (!same).then(|| self.lake.snapshot(Some(version))).transpose()?;
        let (at, mut from) = (then.as_ref().unwrap_or(at), Vec::new());
        let mut fitted_by = after.iter().filter(|step| {
            at.steps.get(*step).is_some_and(|step| step.formula.kind == Kind::Model)
        });
        if let Some(trainer) = fitted_by
            .find(|step| formula.kind == Kind::Prediction && at.steps[*step].model == model)
        {
            from.push(self.step(at, trainer)?);
        }
        // Views that were saved at different times could go round in a circle.
        if !self.within.iter().any(|outer| outer == name) {
            self.within.push(name.into());
            for (table, _) in Outline::of(&formula.sql)?.reads {
                from.extend(self.table(at, &table)?);
            }
            self.within.pop();
        }
        Ok(Node::Step {
            name: name.into(),
            kind: formula.kind,
            version,
            sql: formula.sql,
            engine,
            plugins: formula.chain,
            model,
            from,
        })
    }
}

/// Takes out the branches that lead to no input. `leads` has the tables that were found to.
fn prune(node: &mut Node, leads: &mut HashSet<String>) -> bool {
    match node {
        Node::Input { .. } => true,
        Node::Chain { from, .. } => !from.is_empty(),
        Node::Table { name, from, .. } | Node::Step { name, from, .. } => {
            let repeated = from.is_empty() && leads.contains(name);
            from.retain_mut(|node| prune(node, leads));
            leads.extend((!from.is_empty()).then(|| name.clone()));
            repeated || !from.is_empty()
        }
    }
}

/// A tree for the table. With `input`, only the branches that lead there; and with no table, that
/// input under its chain.
pub fn lineage(
    lake: &Lake,
    at: &Snapshot,
    table: Option<&str>,
    input: Option<&str>,
) -> Result<Vec<Node>> {
    let table = table.map(str::to_lowercase);
    let names: Vec<&str> =
        at.names().into_iter().filter(|name| !provenance::is_table(name)).collect();
    if let Some(table) = table.as_deref().filter(|table| !names.contains(table)) {
        return Err(refusal(
            format!("no source or step makes a table `{table}`"),
            choices(table, names),
        ));
    }
    let inputs = input.map(|_| lake.inputs(at)).transpose()?.unwrap_or_default();
    let only = input
        .map(|text| select(at, &inputs, text))
        .transpose()?
        .map(|found| found.iter().map(|input| input.id).collect());
    let mut tracer =
        Tracer { lake, only, seen: HashSet::new(), within: Vec::new(), loaded: BTreeMap::new() };
    let Some(table) = table else { return tracer.chains(at, None) };
    let mut trees = Vec::from_iter(tracer.table(at, &table)?);
    if let Some(input) = input {
        trees.retain_mut(|tree| prune(tree, &mut HashSet::new()));
        if trees.is_empty() {
            return Err(refusal(
                format!("no row of {table} comes from `{input}`"),
                "with no table, `lineage --input` tells where its rows are",
            ));
        }
    }
    Ok(trees)
}
