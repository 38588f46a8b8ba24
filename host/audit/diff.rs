//! `show` and `diff`: what one version has that another has not, going by the record alone.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::digest::Digest;
use crate::lake::derivation::Derivation;
use crate::lake::files::InputId;
use crate::lake::ledger::{self, PinnedStep, Record, Source, Version};
use crate::lake::provenance::{self, Input, Status};
use crate::lake::{At, Lake, Snapshot};

#[derive(Serialize)]
pub struct Diff {
    pub versions: [Version; 2],
    /// In path order.
    pub inputs: Vec<InputChange>,
    /// For each source or step that differs, by what.
    pub sources: BTreeMap<String, Changes>,
    pub steps: BTreeMap<String, Changes>,
    pub tables: BTreeMap<String, TableChange>,
}

/// By name, such as `tdms` or `tdms.previews`: what it was and what it is. `None` is absence.
pub type Changes = BTreeMap<String, [Option<String>; 2]>;

#[derive(Serialize)]
pub struct InputChange {
    /// `added`, `removed`, `replaced`, `moved`, `reprocessed`, or the status that it now has.
    pub change: String,
    pub source: Arc<str>,
    pub path: Arc<str>,
    pub input: InputId,
    pub sha256: Digest,
    pub earlier_path: Option<Arc<str>>,
}

#[derive(Serialize)]
pub struct TableChange {
    /// `None` where there is no such table.
    pub rows: [Option<u64>; 2],
    /// Each column's type and unit.
    pub columns: Changes,
}

fn changes([before, after]: [BTreeMap<String, String>; 2]) -> Changes {
    let names: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let pairs = names
        .into_iter()
        .map(|name| (name.clone(), [before.get(name).cloned(), after.get(name).cloned()]));
    pairs.filter(|(_, [before, after])| before != after).collect()
}

/// Of things that are new or gone, only what the user chose is told.
fn chain_facts(chain: &[PinnedStep], defaults: bool) -> BTreeMap<String, String> {
    let mut facts = BTreeMap::new();
    for step in chain {
        let name = crate::table::names::distinct(step.plugin.name.clone(), |name| {
            facts.contains_key(name)
        });
        let settings =
            step.settings.iter().filter(|(key, _)| defaults || step.chosen.contains(key));
        facts.extend(settings.map(|(key, value)| (format!("{name}.{key}"), value.to_string())));
        facts.extend((!step.on.is_empty()).then(|| (format!("{name} on"), step.on.join(", "))));
        facts.extend(step.keep.then(|| (format!("{name} keep"), "true".into())));
        facts.insert(name, format!("{} ({:.12})", step.plugin.version, step.plugin.sha256));
    }
    let names: Vec<&str> = chain.iter().map(|step| &*step.plugin.name).collect();
    facts.extend((names.len() > 1).then(|| ("chain".into(), names.join(", "))));
    facts
}

fn source_facts(source: &Source, all: bool) -> BTreeMap<String, String> {
    let mut facts = chain_facts(&source.chain, all);
    facts.extend(
        all.then(|| ("on_change".into(), format!("{:?}", source.on_change).to_lowercase())),
    );
    facts.extend(source.retired.then(|| ("state".into(), "retired".into())));
    if let Some(origin) = &source.origin {
        facts.extend([
            ("files".into(), Value::from(origin.files.clone()).to_string()),
            ("data".into(), origin.root.clone()),
        ]);
    }
    facts
}

fn step_facts(step: &Derivation, all: bool) -> BTreeMap<String, String> {
    let mut facts = chain_facts(&step.formula.chain, all);
    facts.insert("sql".into(), step.formula.sql.split_whitespace().collect::<Vec<_>>().join(" "));
    facts.extend(step.model.map(|model| ("model".into(), format!("{model:.12}"))));
    let rest = [
        ("kind", step.formula.kind.to_string()),
        ("state", step.state.to_string()),
        ("engine", step.engine.clone()),
    ];
    facts.extend(rest.into_iter().filter(|_| all).map(|(name, fact)| (name.into(), fact)));
    facts
}

fn compare<T>(
    maps: [&BTreeMap<String, T>; 2],
    facts: fn(&T, bool) -> BTreeMap<String, String>,
) -> BTreeMap<String, Changes> {
    let compare = |name: &String| {
        let in_both = maps.iter().all(|map| map.contains_key(name));
        (
            name.clone(),
            changes(
                maps.map(|map| map.get(name).map(|one| facts(one, in_both)).unwrap_or_default()),
            ),
        )
    };
    maps.iter()
        .flat_map(|map| map.keys())
        .map(compare)
        .filter(|(_, changes)| !changes.is_empty())
        .collect()
}

fn inputs([before, after]: [Vec<Input>; 2]) -> Vec<InputChange> {
    let stands = |input: &Input| !matches!(input.status, Status::Replaced | Status::Removed);
    let mut before: HashMap<InputId, Input> =
        before.into_iter().filter(stands).map(|input| (input.id, input)).collect();
    let after: Vec<_> =
        after.into_iter().filter(stands).map(|input| (before.remove(&input.id), input)).collect();
    // Those that are left have gone, unless newer bytes took their path or they have a new name.
    let by_path: HashMap<_, _> = before
        .values()
        .map(|input| ((input.source.clone(), input.path.clone()), input.id))
        .collect();
    let by_bytes: HashMap<_, _> =
        before.values().map(|input| ((input.source.clone(), input.sha256), input.id)).collect();
    let entry = |change: &str, input: &Input, earlier: Option<&Input>| InputChange {
        change: change.into(),
        source: input.source.clone(),
        path: input.path.clone(),
        input: input.id,
        sha256: input.sha256,
        earlier_path: earlier
            .map(|earlier| earlier.path.clone())
            .filter(|path| *path != input.path),
    };
    let mut changes = Vec::new();
    for (same, input) in after {
        let mut take = |id: Option<&InputId>| before.remove(id?);
        let earlier = same
            .or_else(|| take(by_path.get(&(input.source.clone(), input.path.clone()))))
            .or_else(|| take(by_bytes.get(&(input.source.clone(), input.sha256))));
        let change = match &earlier {
            None if input.status == Status::Delivered => "added".into(),
            Some(earlier) if earlier.sha256 != input.sha256 => "replaced".into(),
            Some(earlier) if earlier.path != input.path => "moved".into(),
            Some(earlier) if earlier.status == input.status => {
                match (earlier.chain, &earlier.captures) == (input.chain, &input.captures) {
                    true => continue,
                    false => "reprocessed".into(),
                }
            }
            _ => input.status.to_string(),
        };
        changes.push(entry(&change, &input, earlier.as_ref()));
    }
    changes.extend(before.values().map(|input| entry("removed", input, None)));
    changes.sort_by_key(|change| (change.path.clone(), change.input));
    changes
}

#[derive(Serialize)]
pub struct Shown {
    pub digest: Digest,
    /// The tags that name it.
    pub tagged: Vec<String>,
    /// Whether the lake still keeps its tables.
    pub has_rows: bool,
    /// From the version before.
    pub changes: Diff,
    #[serde(flatten)]
    pub record: Record,
}

pub fn show(lake: &Lake, at: &At) -> Result<Shown> {
    let (at, head) = (lake.at(at)?, lake.snapshot(None)?);
    let (record, digest) = ledger::read(&lake.store, at.version)?;
    let before =
        if at.version > 1 { lake.snapshot(Some(at.version - 1))? } else { Snapshot::default() };
    let tagged = head
        .tags
        .into_iter()
        .filter(|(_, version)| *version == at.version)
        .map(|(name, _)| name)
        .collect();
    Ok(Shown {
        digest,
        tagged,
        has_rows: head.kept.has(at.version),
        changes: diff(lake, [&before, &at])?,
        record,
    })
}

/// By table, the row digests of all that is in it. A table can be written again with the same rows.
fn digests(lake: &Lake, at: &Snapshot) -> Result<HashMap<String, BTreeSet<(InputId, Digest)>>> {
    let inputs = lake
        .outputs(at)?
        .into_values()
        .flatten()
        .map(|output| (output.table.to_string(), (output.input, output.digest)));
    let steps = at
        .steps
        .values()
        .flat_map(|step| &step.outputs)
        .map(|(table, made)| (table.clone(), (0, made.digest)));
    let mut digests = HashMap::<_, BTreeSet<_>>::new();
    for (table, digest) in inputs.chain(steps) {
        digests.entry(table).or_default().insert(digest);
    }
    Ok(digests)
}

pub fn diff(lake: &Lake, both: [&Snapshot; 2]) -> Result<Diff> {
    let (mut tables, digests) =
        (BTreeMap::new(), [digests(lake, both[0])?, digests(lake, both[1])?]);
    for name in
        both.iter().flat_map(|at| at.tables.keys()).filter(|name| !provenance::is_table(name))
    {
        let pair = both.map(|at| at.tables.get(name));
        let [before, after] = pair.map(|table| table.map(|table| table.rows_version));
        if before != after
            && (before.is_none() || after.is_none() || digests[0].get(name) != digests[1].get(name))
        {
            let columns = pair.map(|table| {
                let columns = table
                    .filter(|_| before.is_some() && after.is_some())
                    .into_iter()
                    .flat_map(|table| &table.definition.columns);
                columns
                    .map(|own| {
                        (
                            format!("column {}", own.name),
                            own.column.describe().replace(" with no unit", ""),
                        )
                    })
                    .collect()
            });
            tables.insert(
                name.clone(),
                TableChange {
                    rows: pair.map(|table| table.map(|table| table.rows())),
                    columns: changes(columns),
                },
            );
        }
    }
    Ok(Diff {
        versions: both.map(|at| at.version),
        inputs: inputs([lake.inputs(both[0])?, lake.inputs(both[1])?]),
        sources: compare(both.map(|at| &at.sources), source_facts),
        steps: compare(both.map(|at| &at.steps), step_facts),
        tables,
    })
}
