//! What `show`, `diff` and `tag` print.

use std::collections::BTreeMap;

use super::Page;
use crate::audit::{Changes, Diff, Shown};
use crate::cli::text::{self, count, number};
use crate::lake::upkeep::Tag;

pub fn shown(page: &mut Page, shown: &Shown) {
    let record = &shown.record;
    page.say(format!("version   {}", record.version));
    page.say(format!("digest    {}", shown.digest));
    page.lines.extend(record.previous.map(|previous| format!("previous  {previous}")));
    page.say(format!(
        "made      {}, by `{}` of {}",
        record.time.format("%Y-%m-%d %H:%M:%S UTC"),
        record.command,
        record.engine
    ));
    page.lines.extend(
        (!shown.tagged.is_empty()).then(|| format!("tagged    {}", shown.tagged.join(", "))),
    );
    page.lines.extend(
        record.tags.iter().map(|(name, version)| format!("tags      version {version} as {name}")),
    );
    page.lines.extend(
        record
            .kept
            .iter()
            .map(|kept| format!("drops     the tables of untagged versions before {}", kept.from)),
    );
    page.lines.extend((!shown.has_rows).then(|| {
        "Its own tables have been dropped; `fieldlake replay --into` rebuilds them.".into()
    }));
    let moved = record.tables.iter().filter(|(_, change)| change.same_rows);
    page.lines.extend(moved.map(|(name, change)| {
        format!(
            "rewrites  {name}, from {} to {}",
            count(change.remove.len() as u64, "file"),
            change.new_files().count()
        )
    }));
    differences(page, &shown.changes);
}

pub fn compared(page: &mut Page, diff: &Diff) {
    let [from, to] = diff.versions;
    page.say(format!("From version {from} to version {to}:"));
    differences(page, diff);
    if page.lines.len() == 1 {
        page.lines[0] =
            format!("Versions {from} and {to} have the same inputs, plugins, settings and rows.");
    }
}

fn facts(page: &mut Page, changes: &Changes) {
    page.list(&Vec::from_iter(changes), "    ", |page, (name, pair)| match pair {
        [Some(before), Some(now)] if before.len() + now.len() < 70 => {
            page.say(format!("    {name}: {before} -> {now}"))
        }
        [before, now] => {
            page.lines.extend(before.iter().map(|fact| format!("  - {name}: {fact}")));
            page.lines.extend(now.iter().map(|fact| format!("  + {name}: {fact}")));
        }
    });
}

fn differences(page: &mut Page, diff: &Diff) {
    if !diff.inputs.is_empty() {
        let mut counts = BTreeMap::<&str, u64>::new();
        diff.inputs.iter().for_each(|input| *counts.entry(&input.change).or_default() += 1);
        let counts: Vec<String> = counts
            .into_iter()
            .map(|(change, inputs)| format!("{} {change}", number(inputs)))
            .collect();
        page.lines.extend(["".into(), format!("inputs: {}", counts.join(", "))]);
        page.list(&diff.inputs, "  ", |page, input| {
            let from = input
                .earlier_path
                .as_ref()
                .map(|path| format!(", from {}", text::path(path)))
                .unwrap_or_default();
            page.say(format!(
                "  {:11} {:.12}  {}{from}",
                input.change,
                input.sha256,
                text::path(&input.path)
            ));
        });
    }
    let sources = diff.sources.iter().map(|entry| ("source", entry));
    for (what, (name, changes)) in sources.chain(diff.steps.iter().map(|entry| ("step", entry))) {
        page.lines.extend(["".into(), format!("{what} {name}")]);
        facts(page, changes);
    }
    page.lines.extend((!diff.tables.is_empty()).then(String::new));
    for (name, table) in &diff.tables {
        page.say(match table.rows {
            [None, Some(rows)] => format!("table {name}: new, with {}", count(rows, "row")),
            [Some(before), Some(now)] if before == now => {
                format!("table {name}: changed, and still {}", count(now, "row"))
            }
            [Some(before), Some(now)] => {
                format!("table {name}: {} -> {}", number(before), count(now, "row"))
            }
            _ => format!("table {name}: not there yet"),
        });
        facts(page, &table.columns);
    }
}

pub fn tags(page: &mut Page, tags: &[Tag]) {
    page.lines.extend(tags.iter().map(|Tag { name, version, digest }| {
        format!("{name} is version {version}, with the digest {digest}")
    }));
    page.lines
        .extend(tags.is_empty().then(|| {
            "The lake has no tags; `fieldlake tag NAME` names its newest version.".into()
        }));
}
