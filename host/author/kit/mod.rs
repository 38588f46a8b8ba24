//! `plugin test`: the conformance kit. It runs a plugin in the real sandbox, on its author's samples
//! and on damaged copies of them.

mod damage;
mod outcome;
mod sample;
mod soundness;

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::Serialize;

pub use soundness::require_soundness;

use crate::engine::Plugins;
use crate::problem::explain;
use crate::sandbox::{Descriptor, Plugin, Watch, World};
use outcome::Outcome;
use sample::Sample;

/// Of each sample, unless the author asks for another number.
pub const DAMAGED_COPIES: usize = 300;
/// A transform or a model is also given its rows so many at a time.
const BATCH_SIZES: [usize; 2] = [1, 7];
/// The median of so many starts is reported.
const STARTS: usize = 21;

pub struct Trial {
    pub samples: PathBuf,
    /// Whether to record what the samples give, in place of comparing it.
    pub update: bool,
    /// Of each sample.
    pub damaged_copies: usize,
}

#[derive(Serialize)]
pub struct Verdict {
    pub plugin: Descriptor,
    pub checks: Vec<Check>,
    pub usage: Vec<Usage>,
    /// To start an instance, have it find no input, and drop it.
    pub start_seconds: Option<f64>,
}

#[derive(Serialize)]
pub struct Check {
    /// A sample's name, `descriptor` or `samples`.
    pub subject: String,
    pub passed: bool,
    pub message: String,
    pub details: Vec<String>,
}

/// What the plugin itself took on one sample.
#[derive(Serialize)]
pub struct Usage {
    pub sample: String,
    pub bytes: usize,
    pub seconds: f64,
    pub peak_memory: u64,
}

impl Verdict {
    pub fn passed(&self) -> bool {
        self.checks.iter().all(|check| check.passed)
    }

    fn pass(&mut self, subject: &str, message: impl Into<String>) {
        let (subject, message) = (subject.into(), message.into());
        self.checks.push(Check { subject, passed: true, message, details: Vec::new() });
    }

    fn fail(&mut self, subject: &str, message: impl Into<String>, details: Vec<String>) {
        let (subject, message) = (subject.into(), message.into());
        self.checks.push(Check { subject, passed: false, message, details });
    }
}

/// `plugins` has the ones that turn a transform's or a model's samples into rows.
pub fn test(plugin: Plugin, plugins: &Plugins, trial: &Trial) -> Result<Verdict> {
    let watch = Watch::default();
    let plugin = Arc::new(plugin.watched(&watch));
    let descriptor = plugin.descriptor.clone();
    let mut verdict =
        Verdict { plugin: descriptor, checks: Vec::new(), usage: Vec::new(), start_seconds: None };
    match soundness::flaws(&plugin.descriptor) {
        flaws if flaws.is_empty() => {
            verdict.pass("descriptor", "it and the settings schema are sound")
        }
        flaws => verdict.fail("descriptor", "it is not sound", flaws),
    }
    let mut any_rows = false;
    for path in sample::list(&trial.samples)? {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        match Sample::open(&path, &plugin, &watch, plugins) {
            Ok(sample) => any_rows |= examine(&sample, trial, &mut verdict)?,
            Err(error) => verdict.fail(&name, explain(&error), Vec::new()),
        }
    }
    if !any_rows && verdict.passed() {
        let hint = format!("put a file that the plugin should take in {}", trial.samples.display());
        verdict.fail("samples", "none gives any rows", vec![hint]);
    }
    Ok(verdict)
}

/// Says whether the sample gives rows.
fn examine(sample: &Sample, trial: &Trial, verdict: &mut Verdict) -> Result<bool> {
    let name = &sample.name;
    let first = sample.run(&sample.bytes, None)?;
    if let Some(fault) = &first.fault {
        verdict.fail(name, &fault.message, fault.details.clone());
        return Ok(false);
    }
    compare(&first, sample, trial.update, verdict)?;
    if first.has_rows() && !sample.is_claimed()? {
        let hint = "list its extension, and have `probe` say that it is possible or certain";
        verdict.fail(name, "the decoder does not recognise it", vec![hint.into()]);
    }

    let again = sample.run(&sample.bytes, None)?;
    let (bytes, seconds) = (sample.bytes.len(), first.seconds.min(again.seconds));
    verdict.usage.push(Usage { sample: name.clone(), bytes, seconds, peak_memory: again.memory });
    verdict.start_seconds.get_or_insert_with(|| start_seconds(sample));
    let mut difference = first.difference(&again).map(|what| format!("a second run {what}"));
    let sizes = if sample.world() == World::Decoder { &[][..] } else { &BATCH_SIZES };
    for &rows in sizes {
        let split = sample.run(&sample.bytes, Some(rows))?;
        difference = difference
            .or(first.difference(&split).map(|what| format!("a run in batches of {rows} {what}")));
    }
    match (difference, sizes) {
        (Some(difference), _) => verdict.fail(name, difference, Vec::new()),
        (None, []) => verdict.pass(name, "two runs give the same digests"),
        (None, _) => verdict.pass(name, "two runs, and other batch sizes, give the same digests"),
    }
    if trial.damaged_copies > 0 {
        withstand(sample, trial.damaged_copies, verdict)?;
    }
    Ok(first.has_rows())
}

fn start_seconds(sample: &Sample) -> f64 {
    let step = sample.step();
    let mut times: [f64; STARTS] = std::array::from_fn(|_| {
        let start = Instant::now();
        step.plugin.objection(&step.settings);
        start.elapsed().as_secs_f64()
    });
    times.sort_by(f64::total_cmp);
    times[STARTS / 2]
}

fn compare(outcome: &Outcome, sample: &Sample, update: bool, verdict: &mut Verdict) -> Result<()> {
    let (found, path, name) = (outcome.text()?, sample.expected_path(), &sample.name);
    let expected = fs::read_to_string(&path).ok();
    let hint = "if what it gives is right, --update records that".to_owned();
    match expected {
        Some(expected) if expected.lines().eq(found.lines()) => {
            verdict.pass(name, format!("as expected: {}", outcome.summary()));
        }
        _ if update => {
            fs::write(&path, found).with_context(|| format!("cannot write {}", path.display()))?;
            verdict.pass(name, format!("recorded in {name}.expected: {}", outcome.summary()));
        }
        None => {
            let shown = found.lines().take(20).map(String::from).chain([hint]).collect();
            verdict.fail(name, format!("there is no {name}.expected, and it gives"), shown);
        }
        Some(expected) => {
            let same = expected.lines().zip(found.lines()).take_while(|(a, b)| a == b).count();
            let line = |text: &str| text.lines().nth(same).unwrap_or("nothing more").to_owned();
            let lines = vec![
                format!("expected: {}", line(&expected)),
                format!("found:    {}", line(&found)),
                hint,
            ];
            verdict.fail(
                name,
                format!("it differs from {name}.expected, line {}", same + 1),
                lines,
            );
        }
    }
    Ok(())
}

fn withstand(sample: &Sample, copies: usize, verdict: &mut Verdict) -> Result<()> {
    for (harm, bytes) in damage::copies(&sample.bytes).take(copies) {
        if let Some(mut fault) = sample.run(&bytes, None)?.fault {
            let kept = keep(&sample.name, &bytes)?;
            fault.details.push(format!("that copy is {}", kept.display()));
            verdict.fail(&sample.name, format!("{harm}, {}", fault.message), fault.details);
            return Ok(());
        }
    }
    verdict.pass(&sample.name, format!("{copies} cut and mutated copies give rows or a problem"));
    Ok(())
}

fn keep(name: &str, bytes: &[u8]) -> Result<PathBuf> {
    let path = tempfile::tempdir()?.keep().join(Path::new(name));
    fs::write(&path, bytes)?;
    Ok(path)
}
