//! Delta checkpoints, which spare other programs from reading a long log.

use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema};
use parquet::arrow::ArrowWriter;

use super::ledger::Record;
use super::store::Store;
use super::{Snapshot, Table, delta};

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

/// The tables that `record` brought to a round Delta version, with the paths of their checkpoints.
pub fn due<'a>(
    head: &'a Snapshot,
    record: &'a Record,
) -> impl Iterator<Item = (&'a str, &'a Table, String)> {
    let changed = record.tables.keys().filter_map(|name| Some((&**name, head.tables.get(name)?)));
    let round = changed
        .filter(|(_, table)| table.delta_version > 0 && table.delta_version.is_multiple_of(EVERY));
    round.map(|(name, table)| {
        (
            name,
            table,
            delta::log_path(name, &format!("{:020}.checkpoint.parquet", table.delta_version)),
        )
    })
}

pub fn actions(name: &str, table: &Table, record: &Record) -> Result<RecordBatch> {
    let mut actions = delta::describe(name, &table.definition).to_vec();
    actions.extend(
        table.files.iter().map(|file| delta::add(file, record.time.timestamp_millis(), true)),
    );
    let builder =
        arrow::json::ReaderBuilder::new(Arc::new(schema())).with_batch_size(actions.len());
    let mut decoder = builder.build_decoder()?;
    decoder.serialize(&actions)?;
    decoder.flush()?.context("a checkpoint has actions")
}

pub fn encode(actions: &RecordBatch) -> Result<Vec<u8>> {
    let mut writer = ArrowWriter::try_new(Vec::new(), actions.schema(), None)?;
    writer.write(actions)?;
    Ok(writer.into_inner()?)
}

pub const POINTER: &str = "_last_checkpoint";

/// The text of [`POINTER`].
pub fn pointer(table: &Table) -> String {
    format!(r#"{{"size":{},"version":{}}}"#, table.files.len() + 2, table.delta_version)
}

pub fn write_due(store: &Store, head: &Snapshot, record: &Record) -> Result<()> {
    for (name, table, path) in due(head, record) {
        store.put(&path, encode(&actions(name, table, record)?)?)?;
        store.put(&delta::log_path(name, POINTER), pointer(table))?;
    }
    Ok(())
}
