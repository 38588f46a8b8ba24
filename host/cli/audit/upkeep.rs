//! What `export`, `remove`, `compact` and `gc` print.

use std::collections::BTreeMap;
use std::path::Path;

use indicatif::DecimalBytes;

use super::Page;
use super::proof::some;
use crate::audit::Exported;
use crate::cli::text::{self, count};
use crate::engine::{Remove, Removed};
use crate::lake::upkeep::{Collected, Compacted};

pub fn exported(
    page: &mut Page,
    Exported { version, digest, inputs, tables, .. }: &Exported,
    folder: &Path,
) {
    let (inputs, tables) = (count(*inputs as u64, "input"), count(*tables as u64, "table"));
    page.say(format!("Exported version {version} to {}: {inputs} and {tables}.", folder.display()));
    page.lines.extend(digest.iter().flat_map(|digest| {
        [format!("The digest to publish is {digest}."), "With it, anyone can run `fieldlake verify --expect DIGEST` and `fieldlake replay DIGEST` there.".into()]
    }));
}

pub fn removed(
    page: &mut Page,
    Removed { version, paths, rows, stale }: &Removed,
    request: &Remove,
) {
    if paths.is_empty() {
        return page.say(if request.undo {
            "No such input has been removed."
        } else {
            "There is no such input left to remove."
        });
    }
    let inputs = count(paths.len() as u64, "input");
    page.say(match (request.undo, request.dry_run) {
        (false, false) => format!(
            "Removed {inputs} in version {version}. Earlier versions and the raw store keep them."
        ),
        (false, true) => format!("Would remove {inputs}."),
        (true, false) => {
            format!("Version {version} lets {inputs} back in, when a run next finds their files.")
        }
        (true, true) => format!("Would let {inputs} back in."),
    });
    page.list(paths, "  ", |page, path| page.say(format!("  {}", text::path(path))));
    let rows = rows
        .iter()
        .map(|(table, &rows)| format!("{} of {table}", count(rows, "row")))
        .collect::<Vec<_>>();
    page.lines.extend((!rows.is_empty()).then(|| format!("With them go {}.", some(rows))));
    page.lines.extend((!stale.is_empty()).then(|| {
        format!(
            "These were made from them, and stay as they are until a pipeline runs them: {}.",
            some(stale)
        )
    }));
}

pub fn compacted(page: &mut Page, Compacted { version, tables }: &Compacted) {
    page.lines.extend(tables.iter().map(|(table, [before, after])| {
        format!("{table}: {} -> {after}", count(*before as u64, "file"))
    }));
    page.say(match tables.is_empty() {
        true => "There are no small files to merge.".into(),
        false => format!("Committed version {version}. Earlier versions keep the old files, until `fieldlake gc --superseded`."),
    });
}

pub fn collected(
    page: &mut Page,
    Collected { deleted, young, superseded, .. }: &Collected,
    dry_run: bool,
) {
    let total = |files: &BTreeMap<String, u64>| {
        format!("{} ({})", count(files.len() as u64, "file"), DecimalBytes(files.values().sum()))
    };
    page.say(format!("{} {}.", if dry_run { "Would delete" } else { "Deleted" }, total(deleted)));
    if dry_run {
        page.list(&Vec::from_iter(deleted.keys()), "  ", |page, path| {
            page.say(format!("  {path}"))
        });
    }
    page.lines.extend((!young.is_empty()).then(|| {
        format!("Spared {} of no version, as a running writer may need them.", total(young))
    }));
    page.lines.extend((!superseded.is_empty()).then(|| {
        format!("--superseded would also delete {} of earlier versions.", total(superseded))
    }));
}
