//! Rows on their way from a plugin to the lake: their types, checks, names and digest.

mod digest;
mod kind;
pub mod names;
pub(crate) mod wire;

use arrow::array::ArrayRef;
use serde::{Deserialize, Serialize};

pub use digest::RowDigest;
pub use kind::{Kind, Scalar};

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
pub struct Batch {
    pub rows: usize,
    pub columns: Vec<BatchColumn>,
}

pub struct BatchColumn {
    pub column: Column,
    /// `None` if its type is unknown, when every value is missing.
    pub values: Option<ArrayRef>,
    /// Passed on to the next plugin; the lake does not keep them.
    pub properties: Vec<(String, String)>,
}

impl Batch {
    /// Its size in memory, and at least eight bytes for each row.
    pub fn bytes(&self) -> usize {
        let arrays = self.columns.iter().filter_map(|column| column.values.as_ref());
        8 * self.rows + arrays.map(|array| array.get_array_memory_size()).sum::<usize>()
    }
}
