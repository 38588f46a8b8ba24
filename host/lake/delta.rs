//! The tables' Delta logs. Each commit file is a fixed function of a ledger record, written after
//! the commit point for other programs to read; fieldlake itself goes by the ledger.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::{Value, json};

use super::Snapshot;
use super::definition::Definition;
use super::files::DataFile;
use super::ledger::{self, Change, Record};
use super::store::Store;
use crate::problem::refusal;
use crate::table::{Kind, Scalar};

pub fn log_path(table: &str, file: &str) -> String {
    format!("tables/{table}/_delta_log/{file}")
}

pub fn commit_path(table: &str, delta_version: u64) -> String {
    log_path(table, &format!("{delta_version:020}.json"))
}

/// With sorted keys, whichever features `serde_json` was built with.
fn text(mut value: Value) -> String {
    value.sort_all_objects();
    value.to_string()
}

pub fn rebuild_hint(table: &str) -> String {
    format!(
        "move tables/{table}/_delta_log out of the lake, and the next run writes it again from the ledger"
    )
}

/// A table whose log goes further than the ledger.
pub fn run_ahead<'a>(store: &Store, head: &'a Snapshot) -> Result<Option<&'a str>> {
    for (name, table) in &head.tables {
        if store.exists(&commit_path(name, table.delta_version + 1))? {
            return Ok(Some(name));
        }
    }
    Ok(None)
}

fn delta_type(kind: Kind) -> Value {
    let scalar = match kind.scalar {
        Scalar::Boolean => "boolean",
        Scalar::Int8 => "byte",
        Scalar::Int16 => "short",
        Scalar::Int32 => "integer",
        Scalar::Int64 => "long",
        Scalar::Uint64 => "decimal(20,0)",
        Scalar::Float32 => "float",
        Scalar::Float64 => "double",
        Scalar::Text | Scalar::Unknown => "string",
        Scalar::Binary => "binary",
        Scalar::Date => "date",
        Scalar::Instant => "timestamp",
        Scalar::LocalTime => "timestamp_ntz",
    };
    (0..kind.lists).fold(
        scalar.into(),
        |item: Value, _| json!({"type": "array", "elementType": item, "containsNull": true}),
    )
}

/// The `protocol` and `metaData` actions.
pub fn describe(table: &str, definition: &Definition) -> [Value; 2] {
    let field = |name: &str, kind, metadata| json!({"name": name, "type": delta_type(kind), "nullable": true, "metadata": metadata});
    let mut fields = Vec::new();
    for own in definition.all_columns() {
        let mut metadata = json!({"original": own.column.original});
        if let Some(unit) = &own.column.unit {
            metadata["unit"] = unit.as_str().into();
        }
        fields.push(field(&own.name, own.column.kind, metadata));
    }
    let protocol = if definition.local_times {
        let features = ["timestampNtz"];
        json!({"minReaderVersion": 3, "minWriterVersion": 7, "readerFeatures": features, "writerFeatures": features})
    } else {
        json!({"minReaderVersion": 1, "minWriterVersion": 1})
    };
    let metadata = json!({
        "id": definition.id,
        "name": table,
        "format": {"provider": "parquet", "options": {}},
        "schemaString": text(json!({"type": "struct", "fields": fields})),
        "partitionColumns": [],
        "configuration": {"delta.enableExpiredLogCleanup": "false"},
    });
    [json!({"protocol": protocol}), json!({"metaData": metadata})]
}

pub fn add(file: &DataFile, millis: i64, data_change: bool) -> Value {
    let stats = json!({
        "numRecords": file.rows,
        "minValues": file.stats.min,
        "maxValues": file.stats.max,
        "nullCount": file.stats.nulls,
    });
    json!({"add": {
        "path": file.name,
        "partitionValues": {},
        "size": file.size,
        "modificationTime": millis,
        "dataChange": data_change, "stats": text(stats),
    }})
}

pub fn commit(table: &str, change: &Change, record: &Record) -> String {
    let millis = record.time.timestamp_millis();
    let info = json!({"commitInfo": {
        "timestamp": millis,
        "operation": "WRITE",
        "operationParameters": {},
        "engineInfo": record.engine,
        "userMetadata": format!("fieldlake version {}", record.version),
    }});
    let described = change.definition.iter().flat_map(|definition| describe(table, definition));
    let removed = change.remove.iter().map(|file| {
        json!({"remove": {"path": file.name, "size": file.size, "deletionTimestamp": millis, "dataChange": !change.same_rows}})
    });
    let added = change.new_files().map(|file| add(file, millis, !change.same_rows));
    [info]
        .into_iter()
        .chain(described)
        .chain(removed)
        .chain(added)
        .map(|action| text(action) + "\n")
        .collect()
}

/// Writes a record's commit files, where they are not there yet.
pub fn publish(store: &Store, record: &Record) -> Result<()> {
    let file = |(table, change): (&String, _)| {
        (commit_path(table, record.delta_versions[table]), commit(table, change, record).into())
    };
    let ours = store.create_all(record.tables.iter().map(file).collect())?;
    if let Some((table, _)) = record.tables.keys().zip(ours).find(|(_, ours)| !ours) {
        let path = commit_path(table, record.delta_versions[table]);
        return Err(refusal(format!("another program wrote {path}"), rebuild_hint(table)));
    }
    Ok(())
}

/// Writes the commit files that a crash left out, or a whole log that was lost.
pub fn catch_up(store: &Store, head: &Snapshot) -> Result<()> {
    let mut behind = BTreeSet::new();
    for (name, table) in &head.tables {
        if !store.exists(&commit_path(name, table.delta_version))? {
            behind.insert(name);
        }
    }
    let mut first = head.version + 1;
    while !behind.is_empty() && first > 1 {
        first -= 1;
        let (record, _) = ledger::read(store, first)?;
        for table in record.tables.keys() {
            let before = record.delta_versions[table].checked_sub(1);
            if behind.contains(table)
                && before.map_or(Ok(true), |before| store.exists(&commit_path(table, before)))?
            {
                behind.remove(table);
            }
        }
    }
    // Oldest first, so that a log never has a gap.
    (first..=head.version).try_for_each(|version| publish(store, &ledger::read(store, version)?.0))
}
