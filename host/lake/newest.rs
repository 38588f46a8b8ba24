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
    ///
    /// It gives each row a place in time, and leaves out those with a later one for their key. That
    /// takes memory for each key, where ranking them with a window would sort every delivery.
    pub fn sql(&self, history: &str) -> String {
        let each = |text: fn(&String) -> String| self.columns.iter().map(text).collect::<Vec<_>>();
        let key = each(|name| format!("\"{name}\"")).join(", ");
        let same_key = each(|name| format!("r.\"{name}\" = p.\"{name}\"")).join(" AND ");
        let by = self.newest_by.as_ref().map_or("0".into(), |name| format!("\"{name}\""));
        let same_by = if self.newest_by.is_some() {
            format!(" AND (_by IS NOT DISTINCT FROM {by})")
        } else {
            String::new()
        };
        format!(
            "WITH _ages AS (
  SELECT _id, _by, row_number() OVER (ORDER BY _by NULLS FIRST, first_version, path, _id) AS _age
  FROM (SELECT DISTINCT _input AS _id, {by} AS _by FROM \"{history}\") JOIN _inputs ON _id = _input
), _placed AS (
  SELECT h.*, (CAST(_age AS BIGINT) << 32) + {ROW} AS _place
  FROM _ages JOIN \"{history}\" h ON (_id IS NOT DISTINCT FROM _input){same_by}
), _repeated AS (
  SELECT {key}, max(_place) AS _newest FROM _placed GROUP BY {key} HAVING count(*) > 1
)
SELECT p.* EXCLUDE ({ROW}, _place) FROM _repeated r RIGHT ANTI JOIN _placed p ON {same_key} AND _place < _newest"
        )
    }
}

impl Snapshot {
    /// The table behind the view of a key.
    pub fn history_of(&self, view: &str) -> Option<String> {
        let step = self.steps.get(view).filter(|_| self.view(view).is_some())?;
        step.source.as_ref().map(|_| format!("{view}{HISTORY}"))
    }

    /// The table and the key behind a view, if the view's query is [`Key::sql`].
    pub fn key_of(&self, view: &str) -> Option<(String, &Key)> {
        let history = self.history_of(view)?;
        let key = self.tables.get(&history)?.definition.key.as_ref()?;
        (self.view(view)? == key.sql(&history)).then_some((history, key))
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
