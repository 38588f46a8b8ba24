//! `tables` and `log`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use indicatif::DecimalBytes;
use serde_json::{Value, json};

use super::args::Common;
use super::text::{self, number};
use crate::lake::definition::Definition;
use crate::lake::derivation::{Kind, State};
use crate::lake::ledger::Record;
use crate::lake::metadata::{Metadata, plain};
use crate::lake::newest::{Key, ROW};
use crate::lake::{At, Lake, Snapshot};
use crate::problem::{choices, refusal};
use crate::table::Column;

/// How many tables a line of the log names.
const LOGGED_TABLES: usize = 4;

fn metadata<'a>(at: &'a Snapshot, table: &Definition) -> Option<&'a Metadata> {
    let source = at.sources.get(&table.source).filter(|_| !table.derived)?;
    Some(&source.metadata).filter(|metadata| !metadata.is_empty())
}

fn describe(at: &Snapshot, name: &str) -> Value {
    let (history, sql) = (at.history_of(name), at.view(name));
    if sql.is_some() && history.is_none() {
        return json!({"name": name, "role": "view", "state": at.state(name), "sql": sql});
    }
    let table = &at.tables[history.as_deref().unwrap_or(name)];
    let metadata = metadata(at, &table.definition);
    if history.is_some() {
        return json!({
            "name": name, "role": "view", "state": at.state(name), "sql": sql, "history": history,
            "source": table.definition.source, "key": table.definition.key, "metadata": metadata,
            "columns": table.definition.all_columns().filter(|own| own.name != ROW).collect::<Vec<_>>(),
        });
    }
    json!({
        "name": name,
        "source": Some(&table.definition.source).filter(|source| !source.is_empty()),
        "derived": table.definition.derived,
        "state": at.state(name),
        "original": table.definition.original,
        "role": table.definition.role,
        "key": table.definition.key,
        "metadata": metadata,
        "rows": table.rows(),
        "files": table.files.len(),
        "bytes": table.bytes(),
        "delta_version": table.delta_version,
        "columns": table.definition.all_columns().collect::<Vec<_>>(),
    })
}

/// What makes a table or a view, and its state unless that is current.
fn origin(at: &Snapshot, name: &str) -> String {
    let definition =
        at.tables.get(name).map(|table| &table.definition).filter(|_| at.view(name).is_none());
    let origin = match definition {
        None => at.history_of(name).map_or("view".into(), |history| format!("newest of {history}")),
        Some(own) if own.source.is_empty() => "provenance".into(),
        Some(own) if own.derived => match at.steps[&own.source].formula.kind {
            Kind::Table if own.source == name => "SQL".into(),
            kind => format!("{kind} {}", own.source),
        },
        Some(own) => format!("source {}", own.source),
    };
    match at.state(name) {
        State::Current => origin,
        state => format!("{origin}, {state}"),
    }
}

pub fn tables(common: &Common, at: &At, out: &mut dyn Write) -> Result<()> {
    let at = Lake::open(&common.lake)?.at(at)?;
    let mut names = at.names();
    names.sort_by_key(|name| name.starts_with('_'));
    if common.json {
        return text::json(&names.iter().map(|name| describe(&at, name)).collect::<Vec<_>>(), out);
    }
    let rows = names.into_iter().map(|name| {
        let [rows, columns, files, size] = at
            .tables
            .get(name)
            .filter(|_| at.view(name).is_none())
            .map(|table| {
                let [rows, columns, files] = [
                    table.rows(),
                    table.definition.all_columns().count() as u64,
                    table.files.len() as u64,
                ]
                .map(number);
                [rows, columns, files, DecimalBytes(table.bytes()).to_string()]
            })
            .unwrap_or_default();
        [name.into(), rows, columns, files, size, origin(&at, name)]
    });
    Ok(writeln!(
        out,
        "{}",
        text::table(&["table", "rows", "columns", "files", "size", "from"], &[1, 2, 3, 4], rows)
    )?)
}

pub fn table(common: &Common, name: &str, at: &At, out: &mut dyn Write) -> Result<()> {
    let (at, name) = (Lake::open(&common.lake)?.at(at)?, &*name.to_lowercase());
    if !at.names().contains(&name) {
        return Err(refusal(format!("the lake has no table `{name}`"), choices(name, at.names())));
    }
    if common.json {
        return text::json(&describe(&at, name), out);
    }
    let history = at.history_of(name);
    if let Some(sql) = at.view(name).filter(|_| history.is_none()) {
        writeln!(out, "{name}: {}\n", origin(&at, name))?;
        return sql.lines().try_for_each(|line| Ok(writeln!(out, "{}", text::safe(line))?));
    }
    let (table, from) = (&at.tables[history.as_deref().unwrap_or(name)], origin(&at, name));
    let (rows, files) =
        (text::count(table.rows(), "row"), text::count(table.files.len() as u64, "file"));
    match history {
        Some(_) => writeln!(out, "{name}: a view, the {from}, which has {rows}")?,
        None => writeln!(
            out,
            "{name}: {rows} in {files}, at Delta version {}; from {from}",
            table.delta_version
        )?,
    }
    if let Some(Key { columns, newest_by }) = &table.definition.key {
        let newest_by = newest_by.as_deref().unwrap_or("arrival");
        writeln!(out, "Key: {}; newest by {newest_by}", columns.join(", "))?;
    }
    let metadata = metadata(&at, &table.definition);
    let note = |name: &str| metadata?.column(name).cloned();
    let columns = table.definition.all_columns().filter(|own| history.is_none() || own.name != ROW);
    let described = columns.clone().any(|own| note(&own.name).is_some());
    let header = ["column", "type", "unit", "original name", "example", "description"];
    let header = &header[..if described { 6 } else { 4 }];
    let rows = columns.map(|own| {
        let Column { original, kind, unit, .. } = own.column.clone();
        let note = note(&own.name).unwrap_or_default();
        let rest = [
            unit.or(note.unit),
            Some(original),
            note.example.as_ref().map(plain),
            note.description,
        ];
        let cells = [own.name.clone(), kind.to_string()]
            .into_iter()
            .chain(rest.map(Option::unwrap_or_default));
        cells.take(header.len())
    });
    writeln!(out, "\n{}", text::table(header, &[], rows))?;
    for (group, facts) in
        metadata.iter().flat_map(|own| own.groups()).filter(|(_, facts)| !facts.is_empty())
    {
        writeln!(out, "\n{group}")?;
        for (fact, value) in facts {
            writeln!(
                out,
                "  {}: {}",
                text::safe(fact),
                text::safe(&plain(value).replace('\n', " "))
            )?;
        }
    }
    Ok(())
}

/// By how many rows each table but those of provenance grew.
fn growth(record: &Record) -> BTreeMap<&str, i64> {
    let data = record
        .tables
        .iter()
        .filter(|(name, _)| !name.starts_with('_'))
        .filter(|(_, change)| !change.same_rows);
    data.map(|(name, change)| (name.as_str(), change.growth())).collect()
}

pub fn log(common: &Common, limit: Option<usize>, out: &mut dyn Write) -> Result<()> {
    let lake = Lake::open(&common.lake)?;
    let history = lake.history()?.take(limit.unwrap_or(usize::MAX));
    if common.json {
        let entries = history.map(|entry| {
            let (record, digest) = entry?;
            let Record { version, time, command, engine, inputs, sources, steps, tags, delta_versions, .. } = &record;
            Ok(json!({
                "version": version, "digest": digest, "time": time, "command": command, "engine": engine, "inputs": inputs,
                "sources": sources, "steps": steps, "tags": tags, "row_changes": growth(&record), "delta_versions": delta_versions,
            }))
        });
        return text::json(&entries.collect::<Result<Vec<_>>>()?, out);
    }
    for entry in history {
        let (record, digest) = entry?;
        writeln!(
            out,
            "version {}  {}  {digest:.16}",
            record.version,
            record.time.format("%Y-%m-%d %H:%M:%S UTC")
        )?;
        let inputs =
            record.inputs.iter().map(|(fate, &inputs)| format!("{} {fate}", number(inputs)));
        let steps = record.steps.iter().map(|(name, step)| match step.state {
            State::Current => format!("{} {name}", step.formula.kind),
            state => format!("{} {name} {state}", step.formula.kind),
        });
        let tags = record.tags.iter().map(|(name, version)| format!("version {version} as {name}"));
        let done: Vec<String> = inputs.chain(steps).chain(tags).collect();
        let mut lines = vec![
            format!("{}: {}", record.command, done.join(", "))
                .trim_end_matches([':', ' '])
                .to_owned(),
        ];
        for (name, source) in &record.sources {
            let steps = source.chain.iter().map(|step| {
                let chosen = step
                    .chosen
                    .iter()
                    .filter_map(|key| Some(format!(" {key}={}", step.settings.get(key)?)));
                format!(
                    "{} {}{}",
                    step.plugin.name,
                    step.plugin.version,
                    chosen.collect::<String>()
                )
            });
            let chain = if source.retired {
                "retired".into()
            } else {
                steps.collect::<Vec<_>>().join(", then ")
            };
            lines.push(format!("source {name}: {chain}"));
        }
        let growth = growth(&record);
        let signed = |rows: i64| {
            format!("{}{}", if rows < 0 { '-' } else { '+' }, number(rows.unsigned_abs()))
        };
        let mut tables: Vec<String> = growth
            .iter()
            .take(LOGGED_TABLES)
            .map(|(name, &rows)| format!("{name} {}", signed(rows)))
            .collect();
        tables.extend(
            (growth.len() > LOGGED_TABLES)
                .then(|| format!("and {} more", growth.len() - LOGGED_TABLES)),
        );
        lines.extend((!tables.is_empty()).then(|| format!("rows: {}", tables.join(", "))));
        lines.iter().try_for_each(|line| writeln!(out, "  {}", text::safe(line)))?;
    }
    Ok(())
}
