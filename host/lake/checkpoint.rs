//! Delta checkpoints, which spare other programs from reading a long log.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::datatypes::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;
use serde_json::json;

use super::ledger::Record;
use super::store::Store;
use super::{Snapshot, delta};

const EVERY: u64 = 32;

/// The actions as the Delta protocol lays them out in a checkpoint.
fn schema() -> Schema {
    use DataType::{Boolean, Int32, Int64, Utf8};
    let plain = |name: &str, data_type| Field::new(name, data_type, true);
    let list = |name: &str| Field::new_list(name, plain("element", Utf8), true);
    let map = |name: &str| {
        Field::new_map(
            name,
            "key_value",
            Field::new("key", Utf8, false),
            plain("value", Utf8),
            false,
            true,
        )
    };
    let group = |name: &str, fields: Vec<Field>| Field::new_struct(name, fields, true);
    let protocol = vec![
        plain("minReaderVersion", Int32),
        plain("minWriterVersion", Int32),
        list("readerFeatures"),
        list("writerFeatures"),
    ];
    let metadata = vec![
        plain("id", Utf8),
        plain("name", Utf8),
        group("format", vec![plain("provider", Utf8), map("options")]),
        plain("schemaString", Utf8),
        list("partitionColumns"),
        map("configuration"),
    ];
    let add = vec![
        plain("path", Utf8),
        map("partitionValues"),
        plain("size", Int64),
        plain("modificationTime", Int64),
        plain("dataChange", Boolean),
        plain("stats", Utf8),
    ];
    Schema::new(vec![group("protocol", protocol), group("metaData", metadata), group("add", add)])
}

/// Writes a checkpoint for each table that `record` brought to a round Delta version.
pub fn write_due(store: &Store, head: &Snapshot, record: &Record) -> Result<()> {
    for (name, table) in head.tables.iter().filter(|(name, _)| record.tables.contains_key(*name)) {
        let version = table.delta_version;
        if version == 0 || !version.is_multiple_of(EVERY) {
            continue;
        }
        let mut actions = delta::describe(name, &table.definition).to_vec();
        actions.extend(
            table.files.iter().map(|file| delta::add(file, record.time.timestamp_millis())),
        );
        let mut decoder = arrow::json::ReaderBuilder::new(Arc::new(schema())).build_decoder()?;
        decoder.serialize(&actions)?;
        let rows = decoder.flush()?.context("a checkpoint has actions")?;
        let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), None)?;
        writer.write(&rows)?;
        store.put(
            &delta::log_path(name, &format!("{version:020}.checkpoint.parquet")),
            writer.into_inner()?,
        )?;
        let last = json!({"version": version, "size": actions.len()});
        store.put(&delta::log_path(name, "_last_checkpoint"), last.to_string())?;
    }
    Ok(())
}
