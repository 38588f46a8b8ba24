//! `ingest`: the progress bar, Ctrl-C, and the closing summary.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{ProgressBar, ProgressState, ProgressStyle};

use super::args::{Common, IngestArgs};
use super::text::{self, count, number, tell};
use crate::engine::{self, Fate, Ingest, Progress, Report, Summary};
use crate::problem::Severity;

use crate::source::Reason;

/// How many failures, warnings, notes or tables are shown without `--verbose`.
const SHOWN: usize = 20;

/// Whether every input is in the lake.
pub fn run(common: &Common, args: IngestArgs, out: &mut dyn Write) -> Result<bool> {
    let started = Instant::now();
    let bar = Arc::new(Bar::new());
    let request = Ingest {
        paths: args.paths,
        chain: args.chain,
        set: args.set,
        source: args.source,
        on_change: args.on_change,
        threads: common.threads(),
        limits: args.limits.into(),
        commit_every: Duration::from_secs_f64(args.commit_every),
        progress: bar.clone(),
        interrupt: interrupt_on_ctrl_c(bar.bar.clone())?,
        ..Ingest::default()
    };
    let summary = engine::ingest(&common.lake, &request);
    bar.bar.finish_and_clear();
    let summary = summary?;

    let most = if args.verbose { usize::MAX } else { SHOWN };
    tell_problems(&summary, most);
    let mut printed = Vec::new();
    if common.json {
        text::json(&summary, &mut printed)?;
    } else {
        print(&summary, common, started.elapsed(), most, &mut printed)?;
    }
    // The lake has changed, so a closed pipe must not hide a failure from the exit code.
    out.write_all(&printed).and_then(|()| out.flush()).ok();
    Ok(summary.succeeded())
}

fn interrupt_on_ctrl_c(bar: ProgressBar) -> Result<Arc<AtomicBool>> {
    let interrupt = Arc::new(AtomicBool::new(false));
    let flag = interrupt.clone();
    ctrlc::set_handler(move || {
        if flag.swap(true, Relaxed) {
            std::process::exit(super::FAILED.into());
        }
        bar.suspend(|| tell("committing the finished inputs; press Ctrl-C again to stop at once"));
    })?;
    Ok(interrupt)
}

struct Bar {
    bar: ProgressBar,
    /// Its look once there is a plan; until then it is a spinner.
    style: ProgressStyle,
    /// Inputs done and planned.
    inputs: Arc<[AtomicU64; 2]>,
}

impl Bar {
    fn new() -> Self {
        let inputs = Arc::new([0, 0].map(AtomicU64::new));
        let shown = inputs.clone();
        let counts = move |_: &ProgressState, out: &mut dyn std::fmt::Write| {
            write!(
                out,
                "{}/{}",
                number(shown[0].load(Relaxed)),
                count(shown[1].load(Relaxed), "input")
            )
            .ok();
        };
        let template = "{wide_bar} {inputs}, {decimal_bytes_per_sec}, {eta} left";
        let style = ProgressStyle::with_template(template)
            .expect("the template is valid")
            .with_key("inputs", counts);
        let bar = ProgressBar::new_spinner().with_message("finding what needs work");
        bar.set_length(0);
        bar.enable_steady_tick(Duration::from_millis(100));
        Self { bar, style, inputs }
    }
}

impl Progress for Bar {
    fn planned(&self, inputs: u64, bytes: u64) {
        if self.inputs[1].fetch_add(inputs, Relaxed) == 0 {
            self.bar.set_style(self.style.clone());
            self.bar.reset();
        }
        self.bar.inc_length(bytes);
    }

    fn withdrawn(&self, inputs: u64, bytes: u64) {
        self.inputs[1].fetch_sub(inputs, Relaxed);
        self.bar.dec_length(bytes);
    }

    fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn input_done(&self) {
        self.inputs[0].fetch_add(1, Relaxed);
    }
}

fn tell_problems(summary: &Summary, most: usize) {
    let details = |report: &Report| {
        for problem in &report.problems {
            let minor = problem.severity == Severity::Warning
                && report.problems.iter().any(|other| other.severity == Severity::Error);
            tell(&format!("  {}{problem}", if minor { "warning: " } else { "" }));
            problem.hint.iter().for_each(|hint| tell(&format!("  hint: {hint}")));
        }
    };
    let rest = |total: usize, what: &str| {
        if total > most {
            tell(&format!(
                "… and {} more {what}; --verbose shows them all",
                number((total - most) as u64)
            ));
        }
    };
    for report in summary.warned.iter().take(most) {
        tell(&format!("warning: {}", text::path(&report.path)));
        details(report);
    }
    rest(summary.warned.len(), "with warnings");
    for report in summary.failed.iter().take(most) {
        let stale = if report.stale { "; its earlier rows remain, marked stale" } else { "" };
        tell(&format!("error: {} was not delivered{stale}", text::path(&report.path)));
        details(report);
    }
    rest(summary.failed.len(), "failures");
    summary.notes.iter().take(most).for_each(|note| tell(&format!("note: {note}")));
    rest(summary.notes.len(), "notes");
    if summary.interrupted {
        tell("interrupted: run the same command again to go on");
    }
}

fn fate(summary: &Summary, fate: Fate, inputs: u64) -> String {
    let number = number(inputs);
    match fate {
        Fate::Replaced => {
            format!(
                "{number} replaced ({} out, {} in)",
                count(summary.rows_replaced, "row"),
                text::number(summary.rows_replacing)
            )
        }
        Fate::Copy if inputs == 1 => "1 skipped as a copy".into(),
        Fate::Copy => format!("{number} skipped as copies"),
        Fate::Waiting if summary.interrupted => format!("{number} left for the next run"),
        Fate::Waiting => format!("{number} changing while read, and left for the next run"),
        _ => format!("{number} {fate}"),
    }
}

fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::Unclaimed => "claimed by no decoder",
        Reason::Hidden => "hidden",
        Reason::Link => "linking to a folder or to somewhere outside",
        Reason::Special => "not a regular file",
    }
}

fn print(
    summary: &Summary,
    common: &Common,
    took: Duration,
    most: usize,
    out: &mut dyn Write,
) -> Result<()> {
    let fates: Vec<String> =
        summary.inputs.iter().map(|(&kind, &inputs)| fate(summary, kind, inputs)).collect();
    let inputs = count(summary.inputs.values().sum(), "input");
    match &fates[..] {
        [] => writeln!(out, "No inputs found.")?,
        _ => writeln!(out, "{inputs} in {:.1} s: {}.", took.as_secs_f64(), fates.join(", "))?,
    }
    let mut reasons = BTreeMap::<Reason, u64>::new();
    summary.skipped.iter().for_each(|passed| *reasons.entry(passed.reason).or_default() += 1);
    let reasons: Vec<String> = reasons
        .into_iter()
        .map(|(why, files)| format!("{} {}", count(files, "file"), reason(why)))
        .collect();
    if most == usize::MAX {
        for passed in &summary.skipped {
            writeln!(
                out,
                "Skipped {}: {}.",
                text::safe(&text::path(&passed.path)),
                reason(passed.reason)
            )?;
        }
    } else if !reasons.is_empty() {
        writeln!(out, "Skipped {} (--verbose lists them).", reasons.join(", "))?;
    }
    let lake = text::safe(&common.lake.to_string_lossy()).into_owned();
    match (summary.committed, summary.version) {
        (true, version) => writeln!(out, "Committed version {version} of {lake}.")?,
        (false, 0) => {}
        (false, version) => writeln!(out, "Nothing to commit; {lake} is at version {version}.")?,
    }
    if !summary.tables.is_empty() {
        let row = |table: &engine::TableSummary| {
            [table.name.clone(), number(table.rows_delivered), number(table.rows)]
        };
        writeln!(
            out,
            "\n{}",
            text::table(
                &["table", "new rows", "all rows"],
                &[1, 2],
                summary.tables.iter().take(most).map(row)
            )
        )?;
        if summary.tables.len() > most {
            writeln!(
                out,
                "… and {} more; `fieldlake tables` lists them",
                summary.tables.len() - most
            )?;
        }
    }
    if let Some(query) = &summary.suggested_query {
        let plain = lake.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
        let quoted =
            if plain { lake.clone() } else { format!("'{}'", lake.replace('\'', r"'\''")) };
        let option = if lake == "lake" { String::new() } else { format!(" --lake {quoted}") };
        writeln!(out, "\nTry: fieldlake sql{option} \"{query}\"")?;
    }
    Ok(())
}
