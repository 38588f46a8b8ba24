//! One of an author's sample files, and how to run the plugin on it or on a copy.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use serde::Deserialize;

use super::outcome::{Fault, Outcome};
use crate::engine::{HEAD_BYTES, Plugins};
use crate::problem::Problem;
use crate::registry::Reference;
use crate::sandbox::{Chain, Confidence, Observed, Plugin, Settings, Step, Stop, Watch, World};
use crate::table::Role;

const EXPECTED: &str = ".expected";
const SETUP: &str = ".setup.json";
const BACKTRACE_FRAMES: usize = 16;

/// `SAMPLE.setup.json`.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Setup {
    with: Settings,
    on: Vec<String>,
    /// The chain that makes a transform's or a model's rows.
    after: Option<Vec<Earlier>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Earlier {
    #[serde(rename = "use")]
    plugin: String,
    #[serde(default)]
    with: Settings,
    #[serde(default)]
    on: Vec<String>,
}

pub fn list(folder: &Path) -> Result<Vec<PathBuf>> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        read => read.with_context(|| format!("cannot read {}", folder.display()))?,
    };
    let mut paths: Vec<PathBuf> = entries.map(|it| Ok(it?.path())).collect::<Result<_>>()?;
    paths.retain(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path.is_file()
            && !name.starts_with('.')
            && ![EXPECTED, SETUP].iter().any(|it| name.ends_with(it))
    });
    paths.sort();
    Ok(paths)
}

pub struct Sample {
    pub name: String,
    pub bytes: Bytes,
    path: PathBuf,
    /// The plugin under test is the last.
    steps: Vec<Step>,
    watch: Watch,
}

fn step(plugin: Arc<Plugin>, given: &Settings, on: Vec<String>) -> Result<Step> {
    let settings =
        plugin.complete_settings(given)?.map_err(|faults| anyhow!("{}", faults[0].message))?;
    Ok(Step { plugin, settings, on, keep: false })
}

impl Sample {
    pub fn open(
        path: &Path,
        plugin: &Arc<Plugin>,
        watch: &Watch,
        plugins: &Plugins,
    ) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let setup: Setup = match fs::read(path.with_file_name(name.clone() + SETUP)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Setup::default(),
            read => serde_json::from_slice(&read?).with_context(|| name.clone() + SETUP)?,
        };
        let tabular =
            || Earlier { plugin: "tabular".into(), with: Settings::new(), on: Vec::new() };
        let decodes = plugin.descriptor.world == World::Decoder;
        let mut steps = Vec::new();
        for earlier in setup.after.unwrap_or_else(|| Vec::from_iter((!decodes).then(tabular))) {
            let reference = match earlier.plugin.parse()? {
                Reference::File(file) => Reference::File(path.with_file_name("").join(file)),
                other => other,
            };
            steps.push(step(plugins.load(&reference)?, &earlier.with, earlier.on)?);
        }
        let hint = || format!("its settings, which {name}{SETUP} gives under \"with\"");
        steps.push(step(plugin.clone(), &setup.with, setup.on).with_context(hint)?);
        let bytes = fs::read(path)?.into();
        let sample = Self { name, bytes, path: path.into(), steps, watch: watch.clone() };
        if !decodes && let Some(problem) = sample.rows_before(&sample.bytes)?.error {
            bail!("it gives the plugin no rows: {problem}");
        }
        Ok(sample)
    }

    pub fn step(&self) -> &Step {
        self.steps.last().expect("the plugin is a step")
    }

    pub fn world(&self) -> World {
        self.step().plugin.descriptor.world
    }

    pub fn expected_path(&self) -> PathBuf {
        self.path.with_file_name(self.name.clone() + EXPECTED)
    }

    fn probe(&self, bytes: &[u8]) -> Result<Confidence, Stop> {
        self.step().plugin.prober().try_probe(&self.name, &bytes[..bytes.len().min(HEAD_BYTES)])
    }

    /// Whether `ingest` would give it to the plugin unasked. Only decoders need that.
    pub fn is_claimed(&self) -> Result<bool> {
        let own = &self.step().plugin.descriptor;
        let asked = own.extensions.is_empty() || own.lists_extension(&self.name);
        Ok(own.world != World::Decoder || asked && self.probe(&self.bytes)? != Confidence::No)
    }

    fn through(&self, steps: &[Step], bytes: &Bytes, outcome: Outcome) -> Result<Outcome> {
        let chain = Chain::new(steps.into(), true)?;
        let (outcome, result) = chain.run(&self.name, Arc::new(bytes.clone()), outcome);
        outcome.ended(result)
    }

    fn rows_before(&self, bytes: &Bytes) -> Result<Outcome> {
        self.through(&self.steps[..self.steps.len() - 1], bytes, Outcome::keeping_all())
    }

    /// What the plugin itself makes of these bytes.
    pub fn run(&self, bytes: &Bytes, batch_rows: Option<usize>) -> Result<Outcome> {
        let observe = || *self.watch.observed() = Observed { batch_rows, ..Observed::default() };
        let mut outcome = match self.world() {
            World::Decoder => match self.probe(bytes) {
                Err(stop) => Outcome::default().ended(Err(stop))?,
                Ok(_) => {
                    observe();
                    self.through(&self.steps, bytes, Outcome::default())?
                }
            },
            world => {
                let before = self.rows_before(bytes)?;
                observe();
                if before.error.is_some() {
                    return Ok(Outcome::default());
                } else if world == World::Model {
                    self.fit(&before, batch_rows)?
                } else {
                    self.through(&self.steps, bytes, Outcome::default())?.without_those_of(&before)
                }
            }
        };
        let observed = self.watch.observed();
        (outcome.seconds, outcome.memory) = (observed.time.as_secs_f64(), observed.memory);
        outcome.fault = outcome.error.as_ref().and_then(|problem| fault(problem, &observed));
        Ok(outcome)
    }

    /// Trains on the first data table, and predicts on the same rows.
    fn fit(&self, before: &Outcome, batch_rows: Option<usize>) -> Result<Outcome> {
        let table = before.tables.iter().find(|table| table.role == Role::Data);
        let rows = || {
            let batches = table.into_iter().flat_map(|table| &table.batches);
            batches.flat_map(|batch| batch.parts(batch_rows.unwrap_or(usize::MAX))).map(Ok)
        };
        match self.step().train(rows(), Outcome::default()) {
            (outcome, Err(stop)) => outcome.ended(Err(stop)),
            (outcome, Ok(fitted)) => {
                let (outcome, result) = self.step().predict(&fitted, rows(), outcome);
                outcome.ended(result)
            }
        }
    }
}

/// What is the plugin's fault, and not the file's.
fn fault(problem: &Problem, observed: &Observed) -> Option<Fault> {
    let message = problem.message.split(" after printing: ").next().unwrap_or_default().into();
    let mut details = Vec::from_iter(observed.printed.lines().map(String::from));
    // An interpreter has told of the author's own functions, and its own would only hide them.
    if !observed.printed.contains("Traceback (most recent call last)") {
        let frames = observed.backtrace.iter().skip_while(|name| is_panicking(name));
        details.extend(frames.take(BACKTRACE_FRAMES).map(|name| format!("in {name}")));
    }
    let own = [Problem::CRASH, Problem::MALFORMED, Problem::LIMIT].contains(&&*problem.code);
    own.then_some(Fault { message, details })
}

fn is_panicking(function: &str) -> bool {
    let machinery = ["std::panicking", "core::panicking", "std::sys::backtrace", "__rustc::"];
    machinery.iter().any(|start| function.starts_with(start))
}
