//! What work hands to commit: the outcome for each input, and the files written.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use super::routing::Shape;
use crate::digest::Digest;
use crate::lake::files::{DataFile, InputId};
use crate::lake::provenance::{Captures, Stamp};
use crate::lake::raw;
use crate::problem::Problem;

#[derive(Default)]
pub struct Receipt {
    pub outcomes: Vec<Outcome>,
    /// Synced, and in the order of their rows.
    pub files: Vec<Written>,
}

pub struct Outcome {
    /// Its job's place in the plan.
    pub job: usize,
    pub source: Arc<str>,
    pub path: Arc<str>,
    pub captures: Captures,
    pub result: Finding,
}

impl Outcome {
    /// Whether it gave a table with a key.
    pub fn has_key(&self) -> bool {
        let Finding::Ran(_, run) = &self.result else { return false };
        run.tables.iter().flatten().any(|table| table.shape.key.is_some())
    }
}

pub enum Finding {
    /// The file changed while it was read.
    Unsteady,
    Unreadable(Problem),
    /// The bytes are those of this input, which was at this path or has moved to it.
    Known(InputId, Stamp),
    Copy(Arrival),
    /// A copy of an input that was removed, or that input at a new path.
    Removed(Arrival),
    Ran(Arrival, Run),
}

/// An input as it was read.
pub struct Arrival {
    pub id: InputId,
    pub sha256: Digest,
    pub stamp: Stamp,
    pub raw: raw::Place,
}

pub struct Run {
    pub cause: Cause,
    /// Warnings, and last any error.
    pub problems: Vec<Problem>,
    /// `None` if the chain failed.
    pub tables: Option<Vec<Produced>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Arrival,
    /// This input has another name or other captures now, which its rows may hold.
    Rename(InputId),
    Rerun,
}

/// One input's rows for one table.
pub struct Produced {
    pub shape: Arc<Shape>,
    pub rows: u64,
    pub digest: Digest,
}

/// A Parquet file of inputs of one shape, named and typed by a guess at the table that it will join.
pub struct Written {
    pub file: DataFile,
    pub table: String,
    pub schema: SchemaRef,
    pub shape: Arc<Shape>,
    /// For each column after `_input`, its position in the shape.
    pub columns: Vec<usize>,
    pub inputs: Vec<InputId>,
}
