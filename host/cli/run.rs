//! `ingest` and `run`, and what `--dry-run` prints.

use std::io::Write;
use std::time::Instant;

use anyhow::Result;

use super::args::{Common, IngestArgs, RunArgs, WorkArgs};
use super::progress::Bar;
use super::summary;
use super::text::{self, tell};
use crate::engine::{self, Forecast, Ingest, Options, OtherData, Run, Summary};

/// Whether every input is in the lake.
pub fn ingest(common: &Common, args: IngestArgs, out: &mut dyn Write) -> Result<bool> {
    let IngestArgs { paths, chain, set, source, on_change, work } = args;
    watched(common, &work, out, |options| {
        engine::ingest(&common.lake, &Ingest { paths, chain, set, source, on_change, options })
    })
}

/// Whether every input and step is.
pub fn run(common: &Common, args: RunArgs, out: &mut dyn Write) -> Result<bool> {
    let RunArgs { pipeline, data, accept_data, moved, locked, upgrade, dry_run, work } = args;
    let other_data = match (accept_data, moved) {
        (true, _) => OtherData::Accept,
        (_, true) => OtherData::Moved,
        _ => OtherData::Refuse,
    };
    let request = |options| Run { pipeline, data, other_data, locked, upgrade, options };
    if !dry_run {
        return watched(common, &work, out, |options| engine::run(&common.lake, &request(options)));
    }
    let forecast = engine::forecast(&common.lake, &request(work.options(common)))?;
    if common.json { text::json(&forecast, out) } else { print(&forecast, out) }.map(|()| true)
}

/// With a progress bar, Ctrl-C and a closing summary.
fn watched(
    common: &Common,
    args: &WorkArgs,
    out: &mut dyn Write,
    work: impl FnOnce(Options) -> Result<Summary>,
) -> Result<bool> {
    let (started, bar) = (Instant::now(), Bar::new("input"));
    let summary = work(Options {
        interrupt: bar.interrupt_on_ctrl_c("committing what is finished")?,
        progress: bar.clone(),
        ..args.options(common)
    });
    bar.clear();
    let summary = summary?;

    let most = if args.verbose { usize::MAX } else { summary::SHOWN };
    summary::tell_problems(&summary, most);
    let mut printed = Vec::new();
    if common.json {
        text::json(&summary, &mut printed)?;
    } else {
        summary::print(&summary, common, started.elapsed(), most, &mut printed)?;
    }
    // The lake has changed, so a closed pipe must not hide a failure from the exit code.
    out.write_all(&printed).and_then(|()| out.flush()).ok();
    Ok(summary.succeeded())
}

fn print(forecast: &Forecast, out: &mut dyn Write) -> Result<()> {
    forecast.notes.iter().for_each(|note| tell(&format!("note: {note}")));
    let running = forecast.parts.iter().filter(|part| part.runs).count();
    match running {
        0 => writeln!(out, "Nothing would run.\n")?,
        _ => writeln!(out, "{running} of {} would run.\n", forecast.parts.len())?,
    }
    for part in &forecast.parts {
        let verb = if part.runs { "run " } else { "skip" };
        writeln!(out, "{verb}  {} {}: {}", part.kind, part.name, text::safe(&part.why))?;
        if part.runs && !part.tables.is_empty() {
            writeln!(out, "        into {}", part.tables.join(", "))?;
        }
    }
    forecast
        .retired
        .iter()
        .try_for_each(|name| Ok(writeln!(out, "retire {name}: its tables would remain")?))
}
