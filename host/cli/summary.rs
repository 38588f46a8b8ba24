//! The closing summary of `ingest` and `run`.

use std::collections::BTreeMap;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;

use super::args::Common;
use super::text::{self, count, number, tell};
use crate::engine::{self, Fate, StepFate, StepReport, Summary};
use crate::problem::{Problem, Severity};
use crate::source::Reason;

/// How many failures, warnings, notes or tables are shown without `--verbose`.
pub const SHOWN: usize = 20;

pub fn tell_problems(summary: &Summary, most: usize) {
    let details = |problems: &[Problem]| {
        for problem in problems {
            let minor = problem.severity == Severity::Warning
                && problems.iter().any(|other| other.severity == Severity::Error);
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
        details(&report.problems);
    }
    rest(summary.warned.len(), "with warnings");
    for report in summary.failed.iter().take(most) {
        let stale = if report.stale { "; its earlier rows remain, marked stale" } else { "" };
        tell(&format!("error: {} was not delivered{stale}", text::path(&report.path)));
        details(&report.problems);
    }
    rest(summary.failed.len(), "failures");
    for StepReport { name, kind, place, fate, why, problems, stale, .. } in &summary.steps {
        let (why, stale) = (
            why.as_deref().unwrap_or_default(),
            if *stale { "; what it made before remains, marked stale" } else { "" },
        );
        match fate {
            StepFate::Failed => tell(&format!("error: {kind} {name} ({place}) failed{stale}")),
            StepFate::Blocked => {
                tell(&format!("error: {kind} {name} did not run, as {why}{stale}"))
            }
            StepFate::Skipped => tell(&format!("note: {kind} {name} was skipped, as {why}{stale}")),
            _ if problems.is_empty() => {}
            _ => tell(&format!("warning: {kind} {name}")),
        }
        details(problems);
    }
    summary.silent.iter().for_each(|silent| tell(&format!("warning: {silent}")));
    summary.unsent.iter().for_each(|why| tell(&format!("warning: {why}")));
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
        Fate::Removed => format!("{number} kept out as removed"),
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

pub fn print(
    summary: &Summary,
    common: &Common,
    took: Duration,
    most: usize,
    out: &mut dyn Write,
) -> Result<()> {
    let fates: Vec<String> =
        summary.inputs.iter().map(|(&kind, &inputs)| fate(summary, kind, inputs)).collect();
    let inputs = count(summary.inputs.values().sum(), "input");
    let mut steps = BTreeMap::<StepFate, u64>::new();
    summary.steps.iter().for_each(|step| *steps.entry(step.fate).or_default() += 1);
    let steps: Vec<String> =
        steps.iter().map(|(fate, steps)| format!("{steps} {fate:?}").to_lowercase()).collect();
    let took = format!(" in {:.1} s", took.as_secs_f64());
    match (&fates[..], &steps[..]) {
        ([], []) => writeln!(out, "No inputs found.")?,
        ([], _) => {}
        (_, []) => writeln!(out, "{inputs}{took}: {}.", fates.join(", "))?,
        _ => writeln!(out, "{inputs}: {}.", fates.join(", "))?,
    }
    if !steps.is_empty() {
        writeln!(
            out,
            "{}: {}. All{took}.",
            count(summary.steps.len() as u64, "step"),
            steps.join(", ")
        )?;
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
