//! What `verify` and `replay` print.

use std::collections::BTreeMap;
use std::path::Path;

use indicatif::DecimalBytes;

use super::Page;
use crate::audit::{Cause, ColumnChange, Difference, Finding, Mismatch, Replayed, Verified};
use crate::cli::text::{self, count, number};
use crate::digest::Digest;

/// How many names one line lists.
const NAMED: usize = 8;

pub fn some<T: ToString>(names: impl IntoIterator<Item = T>) -> String {
    let mut names: Vec<String> = names.into_iter().map(|name| name.to_string()).collect();
    let more = names.len().saturating_sub(NAMED);
    names.truncate(NAMED);
    names.join(", ")
        + &if more > 0 { format!(" and {} more", number(more as u64)) } else { String::new() }
}

fn digest(digest: Option<Digest>) -> String {
    digest.map_or("unknown".into(), |digest| digest.to_string())
}

pub fn verified(page: &mut Page, verified: &Verified) {
    page.list(
        &verified.findings,
        "",
        |page, Finding { path, problem, versions, tables, inputs, hint }| {
            page.say(format!("{path} {problem}"));
            page.lines.extend(versions.map(|[first, last]| match first >= last {
                true => format!("  version: {last}"),
                false => format!("  versions: {first} to {last}"),
            }));
            page.lines.extend((!tables.is_empty()).then(|| format!("  tables: {}", some(tables))));
            page.lines.extend((!inputs.is_empty()).then(|| {
                format!("  inputs: {}", some(inputs.iter().map(|path| text::path(path))))
            }));
            page.say(format!("  hint: {hint}"));
        },
    );
    let checked = format!(
        "{} and {} ({})",
        count(verified.version, "version"),
        count(verified.files, "file"),
        DecimalBytes(verified.bytes)
    );
    if !verified.findings.is_empty() {
        return page.say(format!(
            "The lake does not verify: {} in {checked}.",
            count(verified.findings.len() as u64, "finding")
        ));
    }
    page.say(format!("The lake verifies: {checked} are intact."));
    page.say(format!(
        "Version {}, the newest, has the digest {}.",
        verified.version,
        digest(verified.digest)
    ));
    page.lines.extend(verified.expected.map(|version| match version == verified.version {
        true => "That is the expected digest.".into(),
        false => format!("Version {version} has the expected digest, which does not cover the later ones; `fieldlake diff {version}` tells what they change."),
    }));
}

fn subject(mismatch: &Mismatch) -> String {
    let input =
        mismatch.path.as_deref().map(text::path).or(mismatch.input.map(|input| input.to_string()));
    let parts = [
        Some(mismatch.step.clone()),
        input.map(|input| format!("input {input}")),
        mismatch
            .table
            .as_ref()
            .map(|table| format!("table {table}"))
            .filter(|table| *table != mismatch.step),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

fn change(ColumnChange { values, largest, kinds }: &ColumnChange) -> String {
    let largest = largest
        .map(|largest| {
            format!(", by up to {:?}", format!("{largest:.3e}").parse().unwrap_or(largest))
        })
        .unwrap_or_default();
    let values = format!(
        "{} {}{largest}",
        count(*values, "value"),
        if *values == 1 { "differs" } else { "differ" }
    );
    match kinds {
        Some([None, Some(new)]) => format!("is new, as {new}"),
        Some([Some(_), None]) => "is gone".into(),
        Some([Some(before), Some(now)]) => format!("was {before} and is {now}; {values}"),
        _ => values,
    }
}

fn details(page: &mut Page, mismatch: &Mismatch) {
    if let Some(problem) = &mismatch.problem {
        page.say(format!("  {problem}"));
        page.lines.extend(problem.hint.iter().map(|hint| format!("  hint: {hint}")));
    }
    let Some(Difference { stored_rows, replayed_rows, first, columns }) = &mismatch.difference
    else {
        return;
    };
    page.lines.extend((stored_rows != replayed_rows).then(|| {
        format!("  {} stored, and {} replayed", count(*stored_rows, "row"), number(*replayed_rows))
    }));
    page.lines.extend(first.iter().map(|first| {
        format!(
            "  first at row {}, column {}: stored {}, replayed {}",
            number(first.row),
            first.column,
            first.stored,
            first.replayed
        )
    }));
    page.lines.extend(
        columns
            .iter()
            .take(NAMED)
            .map(|(name, column)| format!("  column {name}: {}", change(column))),
    );
}

fn scope(replayed: &Replayed) -> String {
    let sample = replayed
        .seed
        .map(|seed| format!(" (a sample; --seed {seed} draws it again)"))
        .unwrap_or_default();
    format!("{}{sample} and {}", count(replayed.inputs, "input"), count(replayed.steps, "step"))
}

pub fn replayed(page: &mut Page, replayed: &Replayed, into: Option<&Path>) {
    page.list(&replayed.mismatches, "", |page, mismatch| {
        let cause = match mismatch.cause {
            Cause::StoredRows => "the stored rows are not the recorded ones",
            Cause::Replay => "the replay gives other rows than were recorded",
            Cause::Engine => "the stored rows are intact, and this SQL engine gives others",
            Cause::Upstream => "it reads rows that are not the recorded ones, and so gives others",
            Cause::Record => "neither the replayed nor the stored rows have the recorded digest",
            Cause::Model => "the replay fits another model than the stored one",
            Cause::Failed | Cause::Mended => "it cannot be replayed",
        };
        page.say(format!("{}: {cause}", subject(mismatch)));
        details(page, mismatch);
    });
    let (version, scope) = (replayed.version, scope(replayed));
    match replayed.mismatches.len() {
        0 => page.say(format!(
            "Version {version} replays: {scope} give the same {} again.",
            count(replayed.rows, "row")
        )),
        1 => page.say(format!("Version {version} does not replay: 1 mismatch in {scope}.")),
        many => page.say(format!(
            "Version {version} does not replay: {} mismatches in {scope}.",
            number(many as u64)
        )),
    }
    page.say(format!("Its digest is {}.", digest(replayed.digest)));
    page.lines.extend(into.map(|into| match replayed.rebuilt {
        true => format!(
            "Rebuilt it in {}, where version {} has the new files.",
            into.display(),
            version + 1
        ),
        false => format!("Nothing was written to {}.", into.display()),
    }));
}

/// What other plugins would change: by table and column, and then by input.
pub fn tried(page: &mut Page, replayed: &Replayed) {
    if replayed.mismatches.is_empty() {
        return page.say(format!("Nothing would change: {} give the same rows.", scope(replayed)));
    }
    let mut tables = BTreeMap::<&str, Vec<&Difference>>::new();
    for mismatch in &replayed.mismatches {
        mismatch
            .table
            .iter()
            .zip(&mismatch.difference)
            .for_each(|(table, difference)| tables.entry(table).or_default().push(difference));
    }
    for (table, differences) in tables {
        let [stored, now] = [0, 1].map(|side| {
            differences.iter().map(|one| [one.stored_rows, one.replayed_rows][side]).sum::<u64>()
        });
        let rows = if stored == now {
            count(now, "row")
        } else {
            format!("{} become {}", count(stored, "row"), number(now))
        };
        page.say(format!("table {table}: {}, {rows}", count(differences.len() as u64, "input")));
        let mut columns = BTreeMap::<&str, (u64, ColumnChange)>::new();
        for (name, column) in differences.iter().flat_map(|difference| &difference.columns) {
            let (inputs, all) = columns.entry(name).or_default();
            let largest = all.largest.into_iter().chain(column.largest).reduce(f64::max);
            (*inputs, *all) = (
                *inputs + 1,
                ColumnChange {
                    values: all.values + column.values,
                    largest,
                    kinds: all.kinds.take().or(column.kinds.clone()),
                },
            );
        }
        page.list(&Vec::from_iter(columns), "  ", |page, (name, (inputs, column))| {
            page.say(format!(
                "  column {name}: {}, in {}",
                change(column),
                count(*inputs, "input")
            ));
        });
    }
    page.say("");
    page.list(&replayed.mismatches, "", |page, mismatch| {
        let what = match mismatch.cause {
            Cause::Failed => "would fail",
            Cause::Mended => "had failed, and would be delivered",
            Cause::Model => "would fit another model",
            _ => "would change",
        };
        page.say(format!("{}: {what}", subject(mismatch)));
        details(page, mismatch);
    });
    let changed: std::collections::BTreeSet<_> =
        replayed.mismatches.iter().map(|one| (&one.step, one.input)).collect();
    page.say("");
    page.say(format!(
        "Of {}, {} would change. Nothing was written.",
        scope(replayed),
        number(changed.len() as u64)
    ));
    page.lines.extend(
        (!replayed.affected_steps.is_empty()).then(|| {
            format!("These steps would then run again: {}.", some(&replayed.affected_steps))
        }),
    );
}
