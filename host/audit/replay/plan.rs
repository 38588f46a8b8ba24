//! Works out from the lake alone what a replay runs, and what each job must give.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, btree_map, hash_map};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::cast::Cast;
use super::jobs::{Holding, Job, Stage, Subject};
use super::{Replay, unreadable};
use crate::digest::Digest;
use crate::engine::{Plugins, select};
use crate::lake::derivation::{Derivation, Kind, Made, State};
use crate::lake::files::InputId;
use crate::lake::ledger::{PinnedStep, Version};
use crate::lake::ordered::{self, Ranks};
use crate::lake::provenance::{self, Emitted, Input, Output, Status};
use crate::lake::{Lake, Snapshot};
use crate::problem::{Problem, choices, refusal};
use crate::registry::Reference;
use crate::sandbox::Sandbox;

struct Planner<'a> {
    lake: &'a Lake,
    request: &'a Replay,
    at: &'a Snapshot,
    /// The one table that is asked for, if any.
    table: Option<String>,
    outputs: HashMap<InputId, Vec<Output>>,
    chains: HashMap<InputId, Arc<[PinnedStep]>>,
    cast: Cast,
}

pub fn plan<'a>(
    lake: &'a Lake,
    request: &'a Replay,
    sandbox: &Arc<Sandbox>,
) -> Result<(Stage<'a>, Vec<Job>)> {
    let head = lake.snapshot(None)?;
    let at = if request.into.is_some() {
        lake.at(&request.at)?
    } else {
        lake.with_rows_at(&request.at)?
    };
    let (inputs, (outputs, chains)) = rayon::join(
        || lake.inputs_with_places(&at, &head),
        || rayon::join(|| lake.outputs(&at), || lake.chains(&at)),
    );
    let plugins = Plugins { sandbox, added: &request.options.added, lake: Some(lake), head: &head };
    let standing_in =
        request.with.iter().map(|reference| plugins.load(reference)).collect::<Result<_>>()?;
    let (inputs, cast) = (inputs?, Cast { pinned: HashMap::new(), standing_in });
    let table = request.table.as_deref().map(str::to_lowercase);
    let table = table.map(|table| at.history_of(&table).unwrap_or(table));
    let mut planner =
        Planner { lake, request, at: &at, table, outputs: outputs?, chains: chains?, cast };
    planner.check_names()?;

    let seed = request
        .sample
        .map(|_| request.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32));
    let (chosen, steps) = (planner.inputs(&inputs, seed)?, planner.steps());
    let used =
        chosen.iter().filter_map(|input| planner.chains.get(&input.id)).map(|chain| &**chain);
    let used: HashSet<Digest> = used
        .chain(steps.iter().map(|(_, step)| &*step.formula.chain))
        .flatten()
        .map(|step| step.plugin.sha256)
        .collect();
    let load = |digest| {
        (
            digest,
            plugins.load(&Reference::Digest(digest)).map_err(|error| unreadable(&error).into()),
        )
    };
    planner.cast.pinned = used.into_par_iter().map(load).collect();

    let (mut jobs, mut notes) = (planner.input_jobs(chosen)?, Vec::new());
    jobs.extend(planner.step_jobs(steps, &head, &mut notes)?);
    Ok((
        Stage {
            lake,
            at,
            inputs,
            options: &request.options,
            trying: !request.with.is_empty(),
            seed,
            notes,
        },
        jobs,
    ))
}

impl<'a> Planner<'a> {
    fn check_names(&self) -> Result<()> {
        let made: Vec<&str> = self
            .at
            .tables
            .keys()
            .map(String::as_str)
            .filter(|name| !provenance::is_table(name))
            .collect();
        if let Some(table) = self.table.as_deref().filter(|table| !made.contains(table)) {
            return Err(refusal(
                format!("no source or step makes a table `{table}`"),
                choices(table, made),
            ));
        }
        let chains = self
            .chains
            .values()
            .map(|chain| &**chain)
            .chain(self.at.steps.values().map(|step| &*step.formula.chain));
        let used: BTreeSet<&str> = chains.flatten().map(|step| &*step.plugin.name).collect();
        if let Some(stray) = self
            .cast
            .standing_in
            .iter()
            .map(|plugin| &*plugin.descriptor.name)
            .find(|name| !used.contains(name))
        {
            return Err(refusal(
                format!("version {} uses no plugin named `{stray}`", self.at.version),
                choices(stray, used),
            ));
        }
        Ok(())
    }

    /// When other plugins are tried, only the chains that have them are of interest.
    fn concerns(&self, chain: &[PinnedStep]) -> bool {
        self.request.with.is_empty() || chain.iter().any(|step| self.cast.stand_in(step).is_some())
    }

    fn inputs<'i>(&self, all: &'i [Input], seed: Option<u64>) -> Result<Vec<&'i Input>> {
        let named = self
            .request
            .inputs
            .iter()
            .map(|text| select(self.at, all, text))
            .collect::<Result<Vec<_>>>()?;
        let (mut chosen, mut seen) =
            (if named.is_empty() { all.iter().collect() } else { named.concat() }, HashSet::new());
        chosen.retain(|input| {
            let feeds = |table: &String| {
                self.outputs
                    .get(&input.id)
                    .into_iter()
                    .flatten()
                    .any(|output| *output.table == **table)
            };
            (input.status.has_rows()
                || (input.status == Status::Failed && !self.request.with.is_empty()))
                && self.table.as_ref().is_none_or(feeds)
                && self.chains.get(&input.id).is_none_or(|chain| self.concerns(chain))
                && seen.insert(input.id)
        });
        if chosen.is_empty() && !named.is_empty() {
            return Err(refusal(
                "none of those inputs has such rows to replay",
                "`fieldlake lineage --input INPUT` tells what became of one",
            ));
        }
        if let Some((count, seed)) = self.request.sample.zip(seed) {
            chosen.sort_by_cached_key(|input| {
                Digest::sha256([seed.to_le_bytes(), input.id.to_le_bytes()].as_flattened())
            });
            chosen.truncate(count);
        }
        chosen.sort_by_key(|input| (&input.path, input.id));
        Ok(chosen)
    }

    fn steps(&self) -> Vec<(&'a String, &'a Derivation)> {
        let wanted = |(_, step): &(_, &Derivation)| {
            step.formula.kind != Kind::View
                && (step.model.is_some() || !step.outputs.is_empty())
                && self.request.inputs.is_empty()
                && self.request.sample.is_none()
                && self.table.as_ref().is_none_or(|table| step.outputs.contains_key(table))
                && self.concerns(&step.formula.chain)
        };
        self.at.steps.iter().filter(wanted).collect()
    }

    fn input_jobs(&self, chosen: Vec<&Input>) -> Result<Vec<Job>> {
        let (Self { at, outputs, chains, cast, .. }, mut jobs) = (self, Vec::new());
        let (mut ready, mut schemas) = (HashMap::new(), HashMap::<&str, Arc<[Emitted]>>::new());
        for input in chosen {
            let chain = chains
                .get(&input.id)
                .with_context(|| format!("`_steps` has no chain for {}", input.path))?;
            let key = (&input.source, chain.as_ptr());
            if let hash_map::Entry::Vacant(slot) = ready.entry(key) {
                let recorded =
                    at.sources.get(&*input.source).map_or(&[][..], |source| &source.chain);
                slot.insert((
                    cast.label(format!("source {}", input.source), chain),
                    cast.steps(chain, recorded)?,
                ));
            }
            let mut holdings = Vec::new();
            for output in outputs.get(&input.id).into_iter().flatten() {
                if !schemas.contains_key(&*output.schema) {
                    schemas.insert(&output.schema, serde_json::from_str(&output.schema)?);
                }
                let (table, original, columns) = (
                    output.table.clone(),
                    output.original.clone(),
                    schemas[&*output.schema].clone(),
                );
                holdings.push(Holding {
                    table,
                    original,
                    made: Made { rows: output.rows, digest: output.digest },
                    columns,
                });
            }
            let (label, plugins) = ready[&key].clone();
            jobs.push(Job {
                subject: Subject::Input(Box::new(input.clone())),
                label,
                plugins,
                holdings: holdings.into(),
            });
        }
        Ok(jobs)
    }

    fn step_jobs(
        &self,
        steps: Vec<(&String, &Derivation)>,
        head: &Snapshot,
        notes: &mut Vec<String>,
    ) -> Result<Vec<Job>> {
        let (Self { lake, request, at, cast, .. }, mut jobs) = (self, Vec::new());
        let mut versions = BTreeMap::<Version, (Snapshot, Arc<Ranks>)>::new();
        for (name, step) in steps {
            if let btree_map::Entry::Vacant(slot) = versions.entry(step.version) {
                let then = lake.snapshot(Some(step.version))?;
                let ranks = Arc::new(ordered::ranks(lake.inputs(&then)?.iter()));
                slot.insert((then, ranks));
            }
            let (then, ranks) = &versions[&step.version];
            let reads =
                as_read(step, then, at, head.kept.has(step.version) && request.into.is_none())
                    .map(Box::new);
            let lost = (reads.is_none() && request.into.is_none()).then(|| {
Problem::error("dropped", format!("it is out of date, and the lake no longer keeps what it read at version {}", step.version))
});
            notes.extend((at.step_state(name) == State::Stale).then(|| {
                format!(
                    "{name} is stale: its tables are made from the rows of version {}",
                    step.version
                )
            }));
            let holding = |(table, &made): (&String, &Made)| {
                let definition = &at.tables[table].definition;
                let columns = definition
                    .columns
                    .iter()
                    .map(|own| Emitted { name: own.name.clone(), column: own.column.clone() });
                Holding {
                    table: table.as_str().into(),
                    original: definition.original.as_str().into(),
                    made,
                    columns: columns.collect(),
                }
            };
            let chain = &step.formula.chain;
            jobs.push(Job {
                subject: Subject::Step {
                    name: name.clone(),
                    step: Box::new(step.clone()),
                    reads,
                    ranks: ranks.clone(),
                },
                label: cast.label(format!("{} {name}", step.formula.kind), chain),
                plugins: lost
                    .map_or_else(|| cast.steps(chain, chain), |lost| Ok(Err(lost.into())))?,
                holdings: step.outputs.iter().map(holding).collect(),
            });
        }
        Ok(jobs)
    }
}

/// The version that a step read, with each table from `now` if that has the same rows. `None` if
/// some table has changed and `then` is not `kept`.
fn as_read(step: &Derivation, then: &Snapshot, now: &Snapshot, kept: bool) -> Option<Snapshot> {
    let mut read = then.clone();
    for (name, &version) in step.basis.reads.iter().filter(|(name, _)| !provenance::is_table(name))
    {
        match now.tables.get(name).filter(|table| table.rows_version == version) {
            Some(same) => drop(read.tables.insert(name.clone(), same.clone())),
            None if kept => {}
            None => return None,
        }
    }
    Some(read)
}
