//! Works out from the lake alone what a replay runs, with which plugins, and what it must give.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;

use super::gather::{Gather, Gathered, Rows};
use super::{Cause, Mismatch, Replay, unreadable, verdict};
use crate::digest::Digest;
use crate::engine::{Options, Plugins, Reading, select};
use crate::lake::derivation::{Derivation, Kind, Made};
use crate::lake::files::InputId;
use crate::lake::ledger::{PinnedStep, Version};
use crate::lake::ordered::{self, Ranks};
use crate::lake::provenance::{self, Emitted, Input, Status};
use crate::lake::{Blob, Lake, Snapshot};
use crate::problem::{Problem, choices, refusal};
use crate::registry::Reference;
use crate::sandbox::{Chain, Plugin, Sandbox, Settings, Step, Stop};
use crate::source;

/// What a replay's jobs have in common.
pub struct Stage<'a> {
    pub lake: &'a Lake,
    pub at: Snapshot,
    /// All of that version's, with the places that their bytes have now.
    pub inputs: Vec<Input>,
    pub options: &'a Options,
    /// Whether other plugins stand in for the pinned ones.
    pub trying: bool,
    pub seed: Option<u64>,
    pub notes: Vec<String>,
}

/// One input or one step.
pub struct Job {
    pub subject: Subject,
    /// Such as `source plate (tdms 1.0.1)`.
    label: String,
    plugins: Result<Vec<Step>, Box<Problem>>,
    pub holdings: Arc<[Holding]>,
}

pub enum Subject {
    Input(Box<Input>),
    /// `reads` is the lake as the step saw it, if the lake still has that.
    Step {
        name: String,
        step: Box<Derivation>,
        reads: Option<Box<Snapshot>>,
        ranks: Arc<Ranks>,
    },
}

/// What the record says that a job put in one table.
pub struct Holding {
    pub table: Arc<str>,
    pub original: Arc<str>,
    pub made: Made,
    pub columns: Arc<[Emitted]>,
}

impl Job {
    /// 0 for a step.
    pub fn input(&self) -> InputId {
        if let Subject::Input(input) = &self.subject { input.id } else { 0 }
    }

    pub fn size(&self) -> u64 {
        if let Subject::Input(input) = &self.subject { input.stamp.size } else { 0 }
    }

    pub fn had_failed(&self) -> bool {
        matches!(&self.subject, Subject::Input(input) if input.status == Status::Failed)
    }

    /// The model that it fitted.
    pub fn model(&self) -> Option<Digest> {
        let Subject::Step { step, .. } = &self.subject else { return None };
        step.model.filter(|_| step.formula.kind == Kind::Model)
    }

    pub fn is_as_recorded(&self, gathered: &Gathered) -> bool {
        let same = |holding: &Holding| gathered.made(&holding.original) == Some(holding.made);
        let known =
            |original: &str| self.holdings.iter().any(|holding| *holding.original == *original);
        !self.had_failed()
            && self.holdings.iter().all(same)
            && gathered
                .tables
                .iter()
                .all(|table| known(&table.original) || table.columns.is_empty())
            && gathered.model == self.model()
    }

    pub fn mismatch(&self, cause: Cause) -> Mismatch {
        let input = if let Subject::Input(input) = &self.subject { Some(input) } else { None };
        let (input, path) = input.map(|input| (input.id, input.path.clone())).unzip();
        Mismatch {
            step: self.label.clone(),
            input,
            path,
            table: None,
            cause,
            problem: None,
            difference: None,
        }
    }
}

impl Stage<'_> {
    /// The rows' receiver comes back whatever becomes of the job.
    pub fn run<R: Rows>(
        &self,
        job: &Job,
        sink: Gather<R>,
    ) -> Result<(R, Result<Gathered, Box<Problem>>)> {
        let reads =
            if let Subject::Step { reads, .. } = &job.subject { reads.as_deref() } else { None };
        self.run_on(self.lake, reads, job, sink)
    }

    /// The same, with a step reading these tables.
    pub fn run_on<R: Rows>(
        &self,
        lake: &Lake,
        at: Option<&Snapshot>,
        job: &Job,
        sink: Gather<R>,
    ) -> Result<(R, Result<Gathered, Box<Problem>>)> {
        ensure!(!self.options.interrupted(), "interrupted");
        let (sink, result) = match (&job.subject, &job.plugins) {
            (_, Err(problem)) => (sink, Err(Stop::Failed(problem.clone()))),
            (Subject::Input(input), Ok(plugins)) => {
                match source::stored(self.lake, input, |_| Ok(())) {
                    Err(stop) => (sink, Err(stop)),
                    Ok(bytes) => {
                        let chain = Chain::new(plugins.clone(), true)?;
                        let (sink, result) =
                            chain.run(source::file_name(&input.path), bytes.content, sink);
                        (sink, result.map(|()| None))
                    }
                }
            }
            (Subject::Step { name, step, ranks, .. }, Ok(plugins)) => {
                let model = step.model.filter(|_| step.formula.kind == Kind::Prediction);
                let fitted = model.map(|model| {
                    lake.blob(Blob::Model, model)?.context("the lake has lost the fitted model")
                });
                let reading = Reading {
                    lake,
                    at: at.context("a step has tables to read")?,
                    ranks,
                    options: self.options,
                };
                match fitted.transpose() {
                    Ok(fitted) => {
                        reading.compute(name, &step.formula, plugins, fitted.as_deref(), sink)
                    }
                    Err(error) => (sink, Err(unreadable(&error).into())),
                }
            }
        };
        Ok(match result {
            Ok(fitted) => sink.finish(fitted),
            Err(stop) => (sink.finish(None).0, Err(verdict(stop)?)),
        })
    }
}

/// The pinned plugins, and those that stand in for some of them.
struct Cast {
    pinned: HashMap<Digest, Result<Arc<Plugin>, Box<Problem>>>,
    standing_in: Vec<Arc<Plugin>>,
}

impl Cast {
    fn stand_in(&self, step: &PinnedStep) -> Option<&Arc<Plugin>> {
        self.standing_in.iter().find(|plugin| plugin.descriptor.name == step.plugin.name)
    }

    /// `chosen` tells which of a plugin's settings the user gave. Only those carry over to another version.
    fn steps(
        &self,
        chain: &[PinnedStep],
        chosen: &[PinnedStep],
    ) -> Result<Result<Vec<Step>, Box<Problem>>> {
        let mut steps = Vec::new();
        for (position, pinned) in chain.iter().enumerate() {
            let PinnedStep { plugin: pin, settings, on, keep, .. } = pinned.clone();
            let (plugin, settings) = match (self.stand_in(pinned), &self.pinned[&pin.sha256]) {
                (Some(plugin), _) => {
                    let given = chosen.get(position).filter(|step| step.plugin.name == pin.name);
                    let given = given.into_iter().flat_map(|step| {
                        step.chosen.iter().filter_map(|key| step.settings.get_key_value(key))
                    });
                    let given: Settings =
                        given.map(|(key, value)| (key.clone(), value.clone())).collect();
                    let hint = "an upgrade would need other settings";
                    (
                        plugin,
                        plugin
                            .complete_settings(&given)?
                            .map_err(|faults| refusal(&faults[0].message, hint))?,
                    )
                }
                (None, Err(problem)) => return Ok(Err(problem.clone())),
                (None, Ok(plugin))
                    if (&plugin.descriptor.name, &plugin.descriptor.version)
                        != (&pin.name, &pin.version) =>
                {
                    let message = format!(
                        "the record says {} {}, and that component is {}",
                        pin.name, pin.version, plugin.descriptor
                    );
                    return Ok(Err(Problem::error("misnamed", message).into()));
                }
                (None, Ok(plugin)) => (plugin, settings),
            };
            steps.push(Step { plugin: plugin.clone(), settings, on, keep });
        }
        Ok(Ok(steps))
    }

    fn label(&self, what: String, chain: &[PinnedStep]) -> String {
        let name = |step: &PinnedStep| match self.stand_in(step) {
            Some(plugin) => plugin.descriptor.to_string(),
            None => format!("{} {}", step.plugin.name, step.plugin.version),
        };
        if chain.is_empty() {
            what
        } else {
            format!("{what} ({})", chain.iter().map(name).collect::<Vec<_>>().join(", "))
        }
    }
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
    let (inputs, outputs, chains) = (inputs?, outputs?, chains?);
    let table = request.table.as_deref().map(str::to_lowercase);
    if let Some(table) = table
        .as_ref()
        .filter(|&table| !at.tables.contains_key(table) || provenance::is_table(table))
    {
        let made = at.tables.keys().map(String::as_str).filter(|name| !provenance::is_table(name));
        return Err(refusal(
            format!("no source or step makes a table `{table}`"),
            choices(table, made),
        ));
    }

    let plugins = Plugins { sandbox, lake: Some(lake), head: &head };
    let standing_in =
        request.with.iter().map(|reference| plugins.load(reference)).collect::<Result<Vec<_>>>()?;
    let mut cast = Cast { pinned: HashMap::new(), standing_in };
    let trying = !request.with.is_empty();
    let concerns =
        |chain: &[PinnedStep]| !trying || chain.iter().any(|step| cast.stand_in(step).is_some());
    let all_chains = || {
        chains
            .values()
            .map(|chain| &**chain)
            .chain(at.steps.values().map(|step| &*step.formula.chain))
    };
    let names: BTreeSet<&str> = all_chains().flatten().map(|step| &*step.plugin.name).collect();
    if let Some(stray) = cast
        .standing_in
        .iter()
        .map(|plugin| &plugin.descriptor.name)
        .find(|name| !names.contains(&***name))
    {
        return Err(refusal(
            format!("version {} uses no plugin named `{stray}`", at.version),
            choices(stray, names),
        ));
    }

    let named =
        request.inputs.iter().map(|text| select(&at, &inputs, text)).collect::<Result<Vec<_>>>()?;
    let mut chosen: Vec<&Input> =
        if named.is_empty() { inputs.iter().collect() } else { named.concat() };
    chosen.sort_by_key(|input| (&input.path, input.id));
    chosen.dedup_by_key(|input| input.id);
    chosen.retain(|input| {
        let feeds = |table: &String| {
            outputs
                .get(&input.id)
                .is_some_and(|outputs| outputs.iter().any(|output| *output.table == **table))
        };
        (input.status.has_rows() || (trying && input.status == Status::Failed))
            && table.as_ref().is_none_or(feeds)
            && chains.get(&input.id).is_none_or(|chain| concerns(chain))
    });
    if chosen.is_empty() && !named.is_empty() {
        return Err(refusal(
            "none of those inputs has rows to replay",
            "`fieldlake lineage --input INPUT` tells what became of one",
        ));
    }
    let seed = request.sample.map(|count| {
        let seed = request.seed.unwrap_or_else(|| RandomState::new().hash_one(0) >> 32);
        chosen.sort_by_cached_key(|input| {
            Digest::sha256([seed.to_le_bytes(), input.id.to_le_bytes()].as_flattened())
        });
        chosen.truncate(count);
        chosen.sort_by_key(|input| (&input.path, input.id));
        seed
    });
    let steps = at.steps.iter().filter(|(_, step)| {
        step.formula.kind != Kind::View
            && (step.model.is_some() || !step.outputs.is_empty())
            && named.is_empty()
            && seed.is_none()
            && table.as_ref().is_none_or(|table| step.outputs.contains_key(table))
            && concerns(&step.formula.chain)
    });
    let steps: Vec<_> = steps.collect();

    let used = chosen.iter().filter_map(|input| chains.get(&input.id)).map(|chain| &**chain);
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
    cast.pinned = used.into_par_iter().map(load).collect();

    let (mut jobs, mut notes) = (Vec::new(), Vec::new());
    let (mut ready, mut schemas) = (HashMap::new(), HashMap::<&str, Arc<[Emitted]>>::new());
    for input in chosen {
        let chain = chains
            .get(&input.id)
            .with_context(|| format!("`_steps` has no chain for {}", input.path))?;
        let key = (&input.source, chain.as_ptr());
        if let std::collections::hash_map::Entry::Vacant(slot) = ready.entry(key) {
            let recorded = at.sources.get(&*input.source).map_or(&[][..], |source| &source.chain);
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
            let (table, original, columns) =
                (output.table.clone(), output.original.clone(), schemas[&*output.schema].clone());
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
    let mut versions = BTreeMap::<Version, (Snapshot, Arc<Ranks>)>::new();
    for (name, step) in steps {
        if let std::collections::btree_map::Entry::Vacant(slot) = versions.entry(step.version) {
            let then = lake.snapshot(Some(step.version))?;
            let ranks = Arc::new(ordered::ranks(lake.inputs(&then)?.iter()));
            slot.insert((then, ranks));
        }
        let (then, ranks) = &versions[&step.version];
        let reads = as_read(step, then, &at, head.kept.has(step.version) && request.into.is_none())
            .map(Box::new);
        if reads.is_none() && request.into.is_none() {
            notes.push(format!("{name} was left out: it is out of date, and the lake no longer keeps what it read at version {}", step.version));
            continue;
        }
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
            plugins: cast.steps(chain, chain)?,
            holdings: step.outputs.iter().map(holding).collect(),
        });
    }
    Ok((Stage { lake, at, inputs, options: &request.options, trying, seed, notes }, jobs))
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
