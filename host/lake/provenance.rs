//! The provenance tables, `_inputs`, `_steps` and `_outputs`: every fact about a single input.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{Array, ArrayRef, AsArray, Int64Array, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use serde::{Deserialize, Serialize};

use super::definition::{Definition, INPUT, TableColumn};
use super::files::{Chunk, DataFile, InputId, Reader, Writer};
use super::ledger::{PinnedStep, Version};
use super::upload::Uploads;
use super::{Lake, Snapshot, raw};
use crate::digest::Digest;
use crate::problem::{Problem, Severity};
use crate::table::{Column, Role, Scalar};

pub const INPUTS: &str = "_inputs";
pub const STEPS: &str = "_steps";
pub const OUTPUTS: &str = "_outputs";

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
            ("status", text(rows, |row| json(&row.status).replace('"', ""))),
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

/// Shares one allocation among equal texts.
#[derive(Default)]
struct Texts(HashSet<Arc<str>>);

impl Texts {
    fn share(&mut self, text: &str) -> Arc<str> {
        if !self.0.contains(text) {
            self.0.insert(text.into());
        }
        self.0.get(text).expect("it was just added").clone()
    }
}

fn texts<'a, const N: usize>(
    rows: &'a RecordBatch,
    names: [&str; N],
) -> Option<[&'a StringArray; N]> {
    names
        .iter()
        .map(|name| rows.column_by_name(name)?.as_string_opt())
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

fn numbers<'a, const N: usize>(rows: &'a RecordBatch, names: [&str; N]) -> Option<[&'a [i64]; N]> {
    let column = |name: &&str| {
        Some(&rows.column_by_name(name)?.as_primitive_opt::<Int64Type>()?.values()[..])
    };
    names.iter().map(column).collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl Lake {
    fn read_provenance(
        &self,
        at: &Snapshot,
        table: &str,
        mut read: impl FnMut(&RecordBatch) -> Option<()>,
    ) -> Result<()> {
        for file in at.tables.get(table).into_iter().flat_map(|table| &table.files) {
            for rows in Reader::open(&self.store, table, file)?.batches(None)? {
                read(&rows?)
                    .with_context(|| format!("the lake's {} is damaged", file.path(table)))?;
            }
        }
        Ok(())
    }

    pub fn inputs(&self, at: &Snapshot) -> Result<Vec<Input>> {
        let (mut inputs, mut shared) = (Vec::new(), Texts::default());
        self.read_provenance(at, INPUTS, |rows| {
            let [source, path, sha256, status, problems, chain, raw_file, captures] = texts(
                rows,
                ["source", "path", "sha256", "status", "problems", "chain", "raw_file", "captures"],
            )?;
            let [id, size, version, first_version, raw_offset, modified, changed] = numbers(
                rows,
                [
                    INPUT,
                    "size",
                    "version",
                    "first_version",
                    "raw_offset",
                    "modified_ns",
                    "changed_ns",
                ],
            )?;
            for row in 0..rows.num_rows() {
                inputs.push(Input {
                    id: id[row],
                    source: shared.share(source.value(row)),
                    path: path.value(row).into(),
                    captures: serde_json::from_str(captures.value(row)).ok()?,
                    sha256: sha256.value(row).parse().ok()?,
                    stamp: Stamp {
                        size: size[row] as u64,
                        modified_ns: modified[row],
                        changed_ns: changed[row],
                    },
                    status: serde_json::from_value(status.value(row).into()).ok()?,
                    problems: if problems.is_null(row) {
                        Vec::new()
                    } else {
                        serde_json::from_str(problems.value(row)).ok()?
                    },
                    version: version[row] as u64,
                    first_version: first_version[row] as u64,
                    chain: chain.value(row).parse().ok()?,
                    raw: raw::Place {
                        file: shared.share(raw_file.value(row)),
                        offset: raw_offset[row] as u64,
                    },
                });
            }
            Some(())
        })?;
        Ok(inputs)
    }

    /// What each input that has rows put in each table.
    pub fn outputs(&self, at: &Snapshot) -> Result<HashMap<InputId, Vec<Output>>> {
        let (mut outputs, mut shared) = (HashMap::<_, Vec<_>>::new(), Texts::default());
        self.read_provenance(at, OUTPUTS, |rows| {
            let [table, original, digest, schema] =
                texts(rows, ["table_name", "original", "digest", "schema"])?;
            let [input, count] = numbers(rows, [INPUT, "row_count"])?;
            for row in 0..rows.num_rows() {
                outputs.entry(input[row]).or_default().push(Output {
                    input: input[row],
                    table: shared.share(table.value(row)),
                    original: shared.share(original.value(row)),
                    rows: count[row] as u64,
                    digest: digest.value(row).parse().ok()?,
                    schema: shared.share(schema.value(row)),
                });
            }
            Some(())
        })?;
        Ok(outputs)
    }
}
