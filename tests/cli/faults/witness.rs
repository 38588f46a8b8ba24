//! Reads a lake through the library, to say what it holds and whether it is sound.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use arrow::array::AsArray;
use arrow::datatypes::Int64Type;
use arrow::util::display::array_value_to_string;
use fieldlake::audit::{Verify, verify};
use fieldlake::lake::inventory::Inventory;
use fieldlake::lake::ordered::{Ordered, ranks};
use fieldlake::lake::upkeep::Collect;
use fieldlake::lake::{Lake, Snapshot};

use super::options;
use crate::site::Site;

/// By table and then by the input's path below `data/`, the rows in their order. A step's rows have
/// the empty path.
pub type Contents = BTreeMap<String, BTreeMap<String, Vec<String>>>;

/// These differ between two lakes that got the same rows.
const INCIDENTAL: [&str; 5] = ["_input", "raw_file", "raw_offset", "version", "first_version"];

pub fn contents_at(lake: &Lake, at: &Snapshot) -> Contents {
    let inputs = lake.inputs(at).unwrap();
    let paths: HashMap<_, _> = inputs
        .iter()
        .map(|input| (input.id, input.path.rsplit("/data/").next().unwrap()))
        .collect();
    let (ranks, mut contents) = (ranks(inputs.iter()), Contents::new());
    for (name, table) in &at.tables {
        let (schema, rows) =
            (table.definition.arrow_schema(), contents.entry(name.clone()).or_default());
        for batch in
            Ordered::new(lake, name, Arc::new(table.clone()), schema.clone(), &ranks).unwrap()
        {
            let batch = batch.unwrap();
            let ids = batch.column_by_name("_input").map(|ids| ids.as_primitive::<Int64Type>());
            for row in 0..batch.num_rows() {
                let cells = schema.fields().iter().zip(batch.columns());
                let cells = cells
                    .filter(|(field, _)| !INCIDENTAL.contains(&&**field.name()))
                    .map(|(_, column)| array_value_to_string(column, row).unwrap());
                let path = ids.map_or("", |ids| paths[&ids.value(row)]);
                rows.entry(path.into()).or_default().push(cells.collect::<Vec<_>>().join(","));
            }
        }
    }
    for name in at.steps.keys() {
        let state = vec![format!("{:?}", at.step_state(name))];
        contents.entry("_derivations".into()).or_default().insert(name.clone(), state);
    }
    contents
}

/// Of the newest version, once `verify` has found nothing. Without a version, there are none.
#[track_caller]
pub fn verified(folder: &Path) -> Contents {
    let Some(lake) = Lake::find(folder).unwrap() else { return Contents::new() };
    let at = lake.snapshot(None).unwrap();
    let findings = verify(&lake, &Verify { expect: None, options: options() }).unwrap().findings;
    assert!(findings.is_empty() || at.version == 0, "{findings:#?}");
    contents_at(&lake, &at)
}

/// The paths within the lake of the files that it needs for the versions up to one.
pub fn referred_to(lake: &Lake, at: &Snapshot) -> BTreeSet<String> {
    let items = Inventory::of(lake, at.version).unwrap().items.into_iter();
    let raw = lake.inputs(at).unwrap().into_iter().map(|input| input.raw.file.to_string());
    items.filter(|(_, item)| !item.is_dropped(&at.kept)).map(|(path, _)| path).chain(raw).collect()
}

/// `gc --min-age 0`
pub fn at_once() -> Collect {
    Collect { min_age: Duration::ZERO, ..Collect::default() }
}

/// Checks that `gc` deletes every file that belongs to no version, and no other. Gives their paths.
#[track_caller]
pub fn collect(site: &Site, gc: impl FnOnce()) -> Vec<String> {
    let folder = site.path("lake");
    let files = || -> BTreeSet<String> {
        let within =
            |file: &Path| file.strip_prefix(&folder).unwrap().to_string_lossy().replace('\\', "/");
        site.files("lake").iter().map(|file| within(file)).collect()
    };
    let lake = Lake::open(&folder).unwrap();
    let needed = referred_to(&lake, &lake.snapshot(None).unwrap());
    let is_log = |path: &str| {
        let in_ledger = path.starts_with("ledger/") && !path.starts_with("ledger/provenance/");
        (in_ledger || path.contains("/_delta_log/")) && !path.contains('#')
    };
    let (staying, litter): (Vec<_>, Vec<_>) =
        files().into_iter().partition(|path| needed.contains(path) || is_log(path));
    gc();
    let mut left = files();
    assert_eq!(staying.iter().find(|&path| !left.remove(path)), None, "gc took it");
    // Like any writer, it supplies the Delta commits that a crash left out.
    assert_eq!(left.iter().find(|path| !is_log(path)), None, "gc left it");
    litter
}
