//! The provenance tables, `_inputs`, `_steps` and `_outputs`: every fact about a single input.

mod read;

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array, StringArray};
use bytes::Bytes;

use serde::{Deserialize, Serialize};

use super::definition::{Definition, INPUT, TableColumn};
use super::files::{Chunk, DataFile, InputId, Writer};
use super::ledger::{PinnedStep, Record, Version};
use super::store::Store;
use super::upload::Uploads;
use super::{DAMAGE_HINT, raw};
use crate::digest::Digest;
use crate::problem::{Problem, Severity, refusal};
use crate::table::{Column, Role, Scalar};

pub const INPUTS: &str = "_inputs";
pub const STEPS: &str = "_steps";
pub const OUTPUTS: &str = "_outputs";

/// How the path of an input starts that was fetched, and never was a file.
pub const FETCHED: &str = "http:";

pub fn is_table(name: &str) -> bool {
    [INPUTS, STEPS, OUTPUTS].contains(&name)
}

/// Nothing could rebuild these tables, so each of their files has a second copy beside the ledger.
pub fn copy_path(file: &str) -> String {
    format!("ledger/provenance/{file}")
}

/// From either copy.
pub(crate) fn intact(store: &Store, table: &str, name: &str, sha256: Digest) -> Result<Bytes> {
    let path = DataFile::path_of(table, name);
    for path in [&path, &copy_path(name)] {
        if let Some(bytes) = store.get(path)?.filter(|bytes| Digest::sha256(bytes) == sha256) {
            return Ok(bytes);
        }
    }
    Err(refusal(format!("the lake's {path} and its copy are damaged or missing"), DAMAGE_HINT))
}

pub(super) fn make_copies(store: &Store, record: &Record) -> Result<()> {
    let files = record.new_files().filter(|(table, _)| is_table(table));
    let copies = files.map(|(table, file)| {
        Ok((copy_path(&file.name), intact(store, table, &file.name, file.sha256)?))
    });
    store.create_all(copies.collect::<Result<_>>()?).map(drop)
}

/// Rows turned into columns at a time; a row of `_outputs` can be large.
const CHUNK_ROWS: usize = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Delivered,
    /// Its rows remain because what should have replaced them failed.
    Stale,
    Failed,
    /// Another input has the same name and bytes.
    Copy,
    /// Newer bytes at its path took over.
    Replaced,
    /// `remove` retracted it, and it stays out.
    Removed,
}

impl std::fmt::Display for Status {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl Status {
    pub fn has_rows(self) -> bool {
        matches!(self, Self::Delivered | Self::Stale)
    }
}

/// A file's size and times. While they stay the same, so do its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub size: u64,
    pub modified_ns: i64,
    pub changed_ns: i64,
}

/// By name, the parts of a path that stood where its pattern has `{name}`.
pub type Captures = BTreeMap<String, String>;

/// A row of `_inputs`.
#[derive(Clone, Debug, PartialEq)]
pub struct Input {
    pub id: InputId,
    pub source: Arc<str>,
    pub path: Arc<str>,
    /// What its source's pattern took from the path.
    pub captures: Captures,
    pub sha256: Digest,
    pub stamp: Stamp,
    pub status: Status,
    pub problems: Vec<Problem>,
    /// The version that last changed what became of it.
    pub version: Version,
    pub first_version: Version,
    /// The chain that was last tried on it.
    pub chain: Digest,
    pub raw: raw::Place,
}

impl Input {
    /// The `chain` of an input that is to be run again from the raw store.
    pub const UNTRIED: Digest = Digest([0; 32]);

    pub fn is_fetched(&self) -> bool {
        self.path.starts_with(FETCHED)
    }

    /// Why the chain that was last tried on it failed.
    pub fn error(&self) -> Option<&Problem> {
        self.problems.iter().find(|problem| problem.severity == Severity::Error)
    }
}

/// A row of `_steps`.
pub struct Step<'a> {
    pub input: InputId,
    /// From 1.
    pub position: usize,
    pub step: &'a PinnedStep,
}

/// A row of `_outputs`.
#[derive(Clone)]
pub struct Output {
    pub input: InputId,
    pub table: Arc<str>,
    /// The chain's own name for the table.
    pub original: Arc<str>,
    pub rows: u64,
    pub digest: Digest,
    /// A JSON list of [`Emitted`].
    pub schema: Arc<str>,
}

/// A column as an input emitted it, with its name in the table.
#[derive(Serialize, Deserialize)]
pub struct Emitted {
    pub name: String,
    #[serde(flatten)]
    pub column: Column,
}

/// A provenance table's row. Its columns are text or int64.
pub trait Row: Sized {
    const TABLE: &str;

    fn columns(rows: &[Self]) -> Vec<(&'static str, ArrayRef)>;
}

fn text<R, T: ToString>(rows: &[R], cell: impl Fn(&R) -> T) -> ArrayRef {
    Arc::new(StringArray::from_iter_values(rows.iter().map(|row| cell(row).to_string())))
}

fn number<R>(rows: &[R], cell: impl Fn(&R) -> i64) -> ArrayRef {
    Arc::new(Int64Array::from_iter_values(rows.iter().map(cell)))
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("provenance is JSON")
}

impl Row for Input {
    const TABLE: &str = INPUTS;

    fn columns(rows: &[Self]) -> Vec<(&'static str, ArrayRef)> {
        let problems =
            rows.iter().map(|row| (!row.problems.is_empty()).then(|| json(&row.problems)));
        vec![
            (INPUT, number(rows, |row| row.id)),
            ("source", text(rows, |row| row.source.clone())),
            ("path", text(rows, |row| row.path.clone())),
            ("sha256", text(rows, |row| row.sha256)),
            ("size", number(rows, |row| row.stamp.size as i64)),
            ("version", number(rows, |row| row.version as i64)),
            ("status", text(rows, |row| row.status)),
            ("problems", Arc::new(problems.collect::<StringArray>())),
            ("first_version", number(rows, |row| row.first_version as i64)),
            ("chain", text(rows, |row| row.chain)),
            ("raw_file", text(rows, |row| row.raw.file.clone())),
            ("raw_offset", number(rows, |row| row.raw.offset as i64)),
            ("modified_ns", number(rows, |row| row.stamp.modified_ns)),
            ("changed_ns", number(rows, |row| row.stamp.changed_ns)),
            ("captures", text(rows, |row| json(&row.captures))),
        ]
    }
}

impl Row for Step<'_> {
    const TABLE: &'static str = STEPS;

    fn columns(rows: &[Self]) -> Vec<(&'static str, ArrayRef)> {
        vec![
            (INPUT, number(rows, |row| row.input)),
            ("step", number(rows, |row| row.position as i64)),
            ("plugin", text(rows, |row| row.step.plugin.name.clone())),
            ("version", text(rows, |row| row.step.plugin.version.clone())),
            ("sha256", text(rows, |row| row.step.plugin.sha256)),
            ("settings", text(rows, |row| json(&row.step.settings))),
            ("on_tables", text(rows, |row| json(&row.step.on))),
            ("keep", number(rows, |row| row.step.keep.into())),
        ]
    }
}

impl Row for Output {
    const TABLE: &str = OUTPUTS;

    fn columns(rows: &[Self]) -> Vec<(&'static str, ArrayRef)> {
        vec![
            (INPUT, number(rows, |row| row.input)),
            ("table_name", text(rows, |row| row.table.clone())),
            ("original", text(rows, |row| row.original.clone())),
            ("row_count", number(rows, |row| row.rows as i64)),
            ("digest", text(rows, |row| row.digest)),
            ("schema", text(rows, |row| row.schema.clone())),
        ]
    }
}

pub fn definition<R: Row>() -> Definition {
    let column = |(name, array): (&str, ArrayRef)| {
        let scalar = if array.data_type().is_integer() { Scalar::Int64 } else { Scalar::Text };
        let column = Column { original: name.into(), kind: scalar.into(), unit: None, axis: false };
        TableColumn { name: name.into(), column, sometimes: false }
    };
    let columns = R::columns(&[]).into_iter().skip(1).map(column).collect();
    Definition { columns, ..Definition::new("", R::TABLE, Role::Side) }
}

pub fn write<R: Row>(uploads: &Uploads, rows: &[R]) -> Result<Option<DataFile>> {
    if rows.is_empty() {
        return Ok(None);
    }
    let mut writer = Writer::new(uploads, R::TABLE, definition::<R>().arrow_schema())?;
    for rows in rows.chunks(CHUNK_ROWS) {
        let arrays = R::columns(rows).into_iter().map(|(_, array)| Some(array)).collect();
        writer.write(Chunk { rows: rows.len(), arrays })?;
    }
    writer.finish().map(Some)
}
