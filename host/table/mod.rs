//! Rows on their way from a plugin to the lake: their types, checks, names and digest.

pub mod adopt;
mod digest;
mod kind;
pub mod names;
pub(crate) mod wire;

use std::collections::HashMap;

use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};

pub use digest::RowDigest;
pub use kind::{Kind, Scalar};

use crate::problem::Problem;

/// A column as a plugin emits it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Column {
    /// The plugin's own spelling of its name.
    pub original: String,
    #[serde(rename = "type")]
    pub kind: Kind,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    /// Whether it says where a row is (a time, an index) rather than what was measured.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub axis: bool,
}

impl Column {
    pub fn is_typed(&self) -> bool {
        self.kind != Kind::UNKNOWN
    }

    pub fn is_local_time(&self) -> bool {
        self.kind.scalar == Scalar::LocalTime
    }

    /// Its type and unit, for a message.
    pub fn describe(&self) -> String {
        match &self.unit {
            Some(unit) => format!("{} in {unit:?}", self.kind),
            None => format!("{} with no unit", self.kind),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Goes on to the next step of a chain.
    #[default]
    Data,
    /// Goes straight to the lake.
    Side,
    Alert,
}

/// Checked rows: every array has `rows` items and its column's type.
#[derive(Clone)]
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<BatchColumn>,
}

#[derive(Clone)]
pub struct BatchColumn {
    pub column: Column,
    /// `None` if its type is unknown, when every value is missing.
    pub values: Option<ArrayRef>,
    /// Passed on to the next plugin; the lake does not keep them.
    pub properties: Vec<(String, String)>,
}

impl Batch {
    /// Its arrays, at the positions of their columns in the table's, which gain any that are new.
    pub fn align(
        self,
        table: &str,
        columns: &mut Vec<Column>,
    ) -> Result<Vec<Option<ArrayRef>>, Box<Problem>> {
        let in_order = self
            .columns
            .iter()
            .zip(&*columns)
            .all(|(new, known)| new.column.original == known.original);
        let known = columns.iter().filter(|_| !in_order).map(|column| column.original.clone());
        let positions: HashMap<String, usize> = known.zip(0..).collect();
        let mut arrays = Vec::with_capacity(self.columns.len());
        for (index, BatchColumn { column, values, .. }) in self.columns.into_iter().enumerate() {
            let position = if in_order {
                index
            } else {
                *positions.get(&column.original).unwrap_or(&columns.len())
            };
            match columns.get_mut(position) {
                None => columns.push(column),
                Some(known) if !known.is_typed() => *known = column,
                Some(known) if column.is_typed() && *known != column => {
                    let (name, before, now) =
                        (&column.original, known.describe(), column.describe());
                    let message = format!(
                        "two steps emit table {table:?}, with column {name:?} as {before} and as {now}"
                    );
                    return Err(Problem::error(Problem::MALFORMED, message).into());
                }
                Some(_) => {}
            }
            arrays.resize(arrays.len().max(position + 1), None);
            arrays[position] = values;
        }
        Ok(arrays)
    }

    /// Its rows, so many at a time. With no rows, it is its one part.
    pub fn parts(&self, most: usize) -> impl Iterator<Item = Self> {
        (0..self.rows.max(1)).step_by(most).map(move |start| {
            let rows = most.min(self.rows - start);
            let part = |column: &BatchColumn| BatchColumn {
                values: column.values.as_ref().map(|values| values.slice(start, rows)),
                ..column.clone()
            };
            Self { rows, columns: self.columns.iter().map(part).collect() }
        })
    }

    /// Its size in memory, and at least eight bytes for each row.
    pub fn bytes(&self) -> usize {
        let arrays = self.columns.iter().filter_map(|column| column.values.as_ref());
        8 * self.rows + arrays.map(|array| array.get_array_memory_size()).sum::<usize>()
    }
}
