//! `tables` and `log`.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use indicatif::DecimalBytes;
use serde_json::{Value, json};

use super::args::Common;
use super::text::{self, number};
use crate::lake::definition::INPUT;
use crate::lake::ledger::{Record, Version};
use crate::lake::{Lake, Table};
use crate::problem::{choices, refusal};

/// How many tables a line of the log names.
const LOGGED_TABLES: usize = 4;

fn describe(name: &str, table: &Table) -> Value {
    let input = json!({"name": INPUT, "type": "int64"});
    let columns = table.definition.columns.iter().map(|own| json!(own));
    json!({
        "name": name,
        "source": Some(&table.definition.source).filter(|source| !source.is_empty()),
        "original": table.definition.original,
        "role": table.definition.role,
        "rows": table.rows(),
        "files": table.files.len(),
        "bytes": table.bytes(),
        "delta_version": table.delta_version,
        "columns": std::iter::once(input).chain(columns).collect::<Vec<_>>(),
    })
}

pub fn tables(common: &Common, at: Option<Version>, out: &mut dyn Write) -> Result<()> {
    let snapshot = Lake::open(&common.lake)?.snapshot(at)?;
    let mut tables: Vec<_> = snapshot.tables.iter().collect();
    tables.sort_by_key(|(_, table)| table.definition.source.is_empty());
    if common.json {
        return text::json(
            &tables.iter().map(|(name, table)| describe(name, table)).collect::<Vec<_>>(),
            out,
        );
    }
    let rows = tables.into_iter().map(|(name, table)| {
        let [rows, columns, files] =
            [table.rows(), table.definition.columns.len() as u64 + 1, table.files.len() as u64]
                .map(number);
        [
            name.clone(),
            rows,
            columns,
            files,
            DecimalBytes(table.bytes()).to_string(),
            table.definition.source.clone(),
        ]
    });
    Ok(writeln!(
        out,
        "{}",
        text::table(&["table", "rows", "columns", "files", "size", "source"], &[1, 2, 3, 4], rows)
    )?)
}

pub fn table(common: &Common, name: &str, at: Option<Version>, out: &mut dyn Write) -> Result<()> {
    let snapshot = Lake::open(&common.lake)?.snapshot(at)?;
    let table = snapshot.tables.get(&name.to_lowercase()).ok_or_else(|| {
        refusal(
            format!("the lake has no table `{name}`"),
            choices(name, snapshot.tables.keys().map(String::as_str)),
        )
    })?;
    if common.json {
        return text::json(&describe(name, table), out);
    }
    let (rows, files) =
        (text::count(table.rows(), "row"), text::count(table.files.len() as u64, "file"));
    writeln!(out, "{name}: {rows} in {files}, at Delta version {}\n", table.delta_version)?;
    let columns = table.definition.columns.iter().map(|own| {
        [
            own.name.clone(),
            own.column.kind.to_string(),
            own.column.unit.clone().unwrap_or_default(),
            own.column.original.clone(),
        ]
    });
    let rows = [[INPUT, "int64", "", ""].map(String::from)].into_iter().chain(columns);
    Ok(writeln!(out, "{}", text::table(&["column", "type", "unit", "original name"], &[], rows))?)
}

/// By how many rows each table but those of provenance grew.
fn growth(record: &Record) -> BTreeMap<&str, i64> {
    let data = record.tables.iter().filter(|(name, _)| !name.starts_with('_'));
    data.map(|(name, change)| (name.as_str(), change.growth())).collect()
}

pub fn log(common: &Common, limit: Option<usize>, out: &mut dyn Write) -> Result<()> {
    let lake = Lake::open(&common.lake)?;
    let history = lake.history()?.take(limit.unwrap_or(usize::MAX));
    if common.json {
        let entries = history.map(|entry| {
            let (record, digest) = entry?;
            let Record { version, time, command, engine, inputs, sources, delta_versions, .. } = &record;
            Ok(json!({
                "version": version, "digest": digest, "time": time, "command": command, "engine": engine, "inputs": inputs,
                "sources": sources, "row_changes": growth(&record), "delta_versions": delta_versions,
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
        let inputs: Vec<String> = record
            .inputs
            .iter()
            .map(|(fate, &inputs)| format!("{} {fate}", number(inputs)))
            .collect();
        let mut lines = vec![format!(
            "{}: {}",
            record.command,
            if inputs.is_empty() { "no inputs".into() } else { inputs.join(", ") }
        )];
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
            lines.push(format!("source {name}: {}", steps.collect::<Vec<_>>().join(", then ")));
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
