//! What a user can declare in place of what would be worked out.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::value::{Mark, Order, Type};

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The one sheet to read from a workbook, or the key of the one list in a JSON document, such
    /// as `data.items`. By default all are read, and several become a table each.
    pub sheet: Option<String>,
    /// The character between fields, or `tab`. By default it is worked out: a comma, a semicolon,
    /// a tab or a bar.
    pub separator: Option<String>,
    /// The encoding of a file with no byte-order mark, such as `windows-1252` or `utf-16le`.
    #[serde(default = "utf8")]
    pub encoding: String,
    /// The line that has the column names, from 1; or 0 if there are none. By default it is worked
    /// out, and the lines above it are a title.
    pub header_row: Option<u32>,
    /// Whether the row above the names has names of groups, which then start the columns' names.
    /// By default it is worked out.
    pub group_row: Option<bool>,
    /// Whether the row below the names has units. By default it is worked out.
    pub units_row: Option<bool>,
    /// Whether rows of totals and averages are left out of the table. By default they are, with a
    /// warning.
    pub total_row: Option<bool>,
    /// The decimal mark, `.` or `,`. The other one groups thousands. By default it is worked out.
    pub decimal: Option<Mark>,
    /// The order in dates like 05/06/18: `dmy`, `mdy` or `ymd`. By default it is worked out.
    pub date_order: Option<Order>,
    /// Whether Excel exchanged day and month in the date cells of a column that also has dates as
    /// text. By default, a column that looks so fails the input.
    pub swapped_dates: Option<bool>,
    /// The texts that mean a missing value, in place of the usual ones such as NA. An empty cell
    /// is always missing.
    pub nulls: Option<Vec<String>>,
    /// Types of columns, like `{tag: text}`: text, boolean, int32, int64, float64, date, clock,
    /// local-time or instant. A value that does not fit fails the input.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub types: BTreeMap<String, Type>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            sheet: None,
            separator: None,
            encoding: utf8(),
            header_row: None,
            group_row: None,
            swapped_dates: None,
            units_row: None,
            total_row: None,
            decimal: None,
            date_order: None,
            nulls: None,
            types: BTreeMap::new(),
        }
    }
}

fn utf8() -> String {
    "utf-8".into()
}
