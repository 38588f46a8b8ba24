//! Tables with a key. `NAME_history` keeps every delivery, and the view `NAME` has the newest row
//! for each key. It is a view so that a night's file costs no rewrite of the years before it.

use serde::{Deserialize, Serialize};

use super::Snapshot;
use super::definition::Definition;
use crate::table::{Column, names};

pub const HISTORY: &str = "_history";

/// The column that numbers each input's rows from 1, and the name that it is emitted under.
pub const ROW: &str = "_row";
pub const ROW_ORIGINAL: &str = "{_row}";

/// The columns by which rows are the same row, and the one that says which of them is newer.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Key {
    pub columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub newest_by: Option<String>,
}

impl Key {
    /// With the name that `rename` gives for each column's position. The error is a name that none
    /// of `columns` has.
    pub fn resolve(
        &self,
        columns: &[Column],
        rename: impl Fn(usize) -> String,
    ) -> Result<Self, String> {
        let find = |name: &String| {
            let exactly = |name: &str| columns.iter().position(|column| column.original == name);
            let identifier = names::identifier(name);
            let alike = |column: &Column| names::identifier(&column.original) == identifier;
            let captured = exactly(&format!("{{{name}}}"));
            let found = captured.or(exactly(name)).or_else(|| columns.iter().position(alike));
            found.map(&rename).ok_or_else(|| name.clone())
        };
        Ok(Self {
            columns: self.columns.iter().map(find).collect::<Result<_, _>>()?,
            newest_by: self.newest_by.as_ref().map(find).transpose()?,
        })
    }

    /// The view's query. The names are the lake's identifiers.
    pub fn sql(&self, history: &str) -> String {
        let quoted: Vec<String> = self.columns.iter().map(|name| format!("\"{name}\"")).collect();
        let newest = self.newest_by.iter().map(|name| format!("\"{name}\" DESC NULLS LAST, "));
        let missing = quoted.iter().map(|name| format!(" OR {name} IS NULL"));
        format!(
            "SELECT * EXCLUDE ({ROW}, _rank) FROM (
  SELECT h.*, row_number() OVER (PARTITION BY {} ORDER BY {}_age DESC, {ROW} DESC) AS _rank
  FROM \"{history}\" h
  JOIN (SELECT _input AS _id, row_number() OVER (ORDER BY first_version, path, _input) AS _age FROM _inputs)
    ON h._input = _id
)
WHERE _rank = 1{}",
            quoted.join(", "),
            newest.collect::<String>(),
            missing.collect::<String>()
        )
    }
}

impl Snapshot {
    /// The table behind the view of a key.
    pub fn history_of(&self, view: &str) -> Option<String> {
        let step = self.steps.get(view).filter(|_| self.view(view).is_some())?;
        step.source.as_ref().map(|_| format!("{view}{HISTORY}"))
    }

    /// The view of a table's key.
    pub fn newest_of<'a>(&self, table: &'a str) -> Option<&'a str> {
        table.strip_suffix(HISTORY).filter(|view| self.history_of(view).is_some())
    }

    /// Whether a source has a table with a key, so that new bytes add to the old rows.
    pub fn is_keyed(&self, source: &str) -> bool {
        let keyed = |own: &Definition| own.source == source && own.key.is_some() && !own.retired;
        self.tables.values().any(|table| keyed(&table.definition))
    }
}
