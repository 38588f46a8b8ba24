//! Runs the commands of `args`, and prints their results as text or as JSON.

mod args;
mod history;
mod proof;
mod tree;
mod upkeep;

use std::io::{IsTerminal, Write};
use std::time::Duration;

use anyhow::Result;
use serde::Serialize;

pub use args::Command;

use super::args::Common;
use super::progress::Bar;
use super::summary::SHOWN;
use super::{sql, text};
use crate::audit::{self, About, Cause, Export, Replay, Verify};
use crate::engine::{self, Options, Remove};
use crate::lake::Lake;
use crate::lake::upkeep::Collect;
use crate::problem::refusal;
use args::{ExportArgs, RemoveArgs, ReplayArgs};

/// Lines for standard output.
#[derive(Default)]
struct Page {
    lines: Vec<String>,
    /// How many items of a list to show.
    most: usize,
}

impl Page {
    fn say(&mut self, line: impl Into<String>) {
        self.lines.push(line.into());
    }

    fn list<T>(&mut self, items: &[T], indent: &str, mut each: impl FnMut(&mut Self, &T)) {
        items.iter().take(self.most).for_each(|item| each(self, item));
        if items.len() > self.most {
            self.say(format!(
                "{indent}… and {} more; --json lists them all",
                text::number((items.len() - self.most) as u64)
            ));
        }
    }
}

struct Printer<'a> {
    json: bool,
    out: &'a mut dyn Write,
}

impl Printer<'_> {
    /// A closed pipe must not hide a finding from the exit code.
    fn print<T: Serialize>(
        &mut self,
        result: &T,
        verbose: bool,
        write: impl FnOnce(&mut Page, &T),
    ) -> Result<()> {
        let (mut page, mut printed) = (
            Page { lines: Vec::new(), most: if verbose { usize::MAX } else { SHOWN } },
            Vec::new(),
        );
        if self.json {
            text::json(result, &mut printed)?;
        } else {
            write(&mut page, result);
            page.lines.iter().try_for_each(|line| writeln!(printed, "{}", text::safe(line)))?;
        }
        match self.out.write_all(&printed).and_then(|()| self.out.flush()) {
            Err(error) if error.kind() != std::io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }
}

fn watched<T>(
    common: &Common,
    unit: &'static str,
    work: impl FnOnce(Options) -> Result<T>,
) -> Result<T> {
    let bar = Bar::new(unit);
    let interrupt = bar.interrupt_on_ctrl_c("stopping")?;
    let result = work(Options {
        threads: common.threads(),
        progress: bar.clone(),
        interrupt,
        ..Options::default()
    });
    bar.clear();
    result
}

fn tell_notes(notes: &[String]) {
    notes.iter().for_each(|note| text::tell(&format!("note: {note}")));
}

/// Whether all that was checked is as it should be.
pub fn run(common: &Common, command: Command, out: &mut dyn Write) -> Result<bool> {
    let (lake, mut printer) = (&Lake::open(&common.lake)?, Printer { json: common.json, out });
    let pool = Options { threads: common.threads(), ..Options::default() };
    match command {
        Command::Verify { expect, verbose } => {
            let verified = watched(common, "file", |options| {
                audit::verify(lake, &Verify { expect, options })
            })?;
            tell_notes(&verified.notes);
            printer.print(&verified, verbose, proof::verified)?;
            return Ok(verified.findings.is_empty());
        }
        Command::Replay(ReplayArgs {
            version,
            table,
            input,
            sample,
            seed,
            with,
            into,
            verbose,
            limits,
        }) => {
            let (sample, trying, target) =
                (sample.map(usize::from), !with.is_empty(), into.clone());
            let replayed = watched(common, "input", |options| {
                let options = Options { limits: limits.into(), ..options };
                audit::replay(
                    lake,
                    &Replay {
                        at: version,
                        table,
                        inputs: input,
                        sample,
                        seed,
                        with,
                        into,
                        options,
                    },
                )
            })?;
            tell_notes(&replayed.notes);
            printer.print(&replayed, verbose, |page, replayed| match trying {
                true => proof::tried(page, replayed),
                false => proof::replayed(page, replayed, target.as_deref()),
            })?;
            // That an upgrade would change rows is an answer, and no failure.
            return Ok(replayed
                .mismatches
                .iter()
                .all(|mismatch| trying && mismatch.cause != Cause::Failed));
        }
        Command::Show { version, verbose } => {
            printer.print(&audit::show(lake, &version)?, verbose, history::shown)
        }
        Command::Lineage { table, input, at, verbose } => {
            let trees = audit::lineage(lake, &lake.at(&at)?, table.as_deref(), input.as_deref())?;
            printer.print(&trees, verbose, |page, trees| tree::draw(page, trees))
        }
        Command::Diff { from, to, verbose } => printer.print(
            &audit::diff(lake, [&lake.at(&from)?, &lake.at(&to)?])?,
            verbose,
            history::compared,
        ),
        Command::Tag { name, version } => {
            name.as_ref().map(|name| lake.tag(name, &version)).transpose()?;
            let mut tags = lake.tags()?;
            tags.retain(|tag| name.as_ref().is_none_or(|name| *name == tag.name));
            printer.print(&tags, true, |page, tags| history::tags(page, tags))
        }
        Command::Raw { input, at, output } => match output {
            Some(path) => sql::save(&path, |out| audit::raw(lake, &at, &input, out)),
            None if std::io::stdout().is_terminal() => {
                Err(refusal("raw bytes are not for a terminal", "name a file with --output"))
            }
            None => audit::raw(lake, &at, &input, printer.out),
        },
        Command::Export(ExportArgs {
            dir,
            at,
            title,
            description,
            license,
            author,
            with_stale,
        }) => {
            let about = About { title, description, license, authors: author };
            let exported = watched(common, "file", |options| {
                audit::export(lake, &Export { at, folder: dir.clone(), about, with_stale, options })
            })?;
            tell_notes(&exported.notes);
            printer.print(&exported, false, |page, exported| upkeep::exported(page, exported, &dir))
        }
        Command::Remove(RemoveArgs { inputs, source, failed, undo, dry_run }) => {
            let request = Remove { inputs, source, failed, undo, dry_run };
            let removed = pool.on_pool(|| engine::remove(lake, &request))?;
            printer.print(&removed, false, |page, removed| upkeep::removed(page, removed, &request))
        }
        Command::Compact => {
            printer.print(&pool.on_pool(|| lake.compact())?, false, upkeep::compacted)
        }
        Command::Gc { superseded, min_age, dry_run } => {
            let request = Collect {
                min_age: Duration::from_secs(3600 * u64::from(min_age)),
                superseded,
                dry_run,
            };
            printer.print(&lake.gc(&request)?, false, |page, collected| {
                upkeep::collected(page, collected, dry_run)
            })
        }
    }?;
    Ok(true)
}
