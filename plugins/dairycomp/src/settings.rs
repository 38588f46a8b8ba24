//! What a user can declare in place of what would be worked out.

use std::collections::BTreeMap;

use fieldlake_sdk::same_name;
use schemars::JsonSchema;
use serde::Deserialize;
use sheets::{Mark, Order, Type};

use crate::items;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// A farm's own names for items, and the standard ones, like `{BORN: BDAT}`.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub items: BTreeMap<String, String>,
    /// The order in dates like 05/06/18: `dmy`, `mdy` or `ymd`. By default it is DairyComp's usual
    /// `mdy`, unless the dates rule that out.
    pub date_order: Option<Order>,
    /// The decimal mark, `.` or `,`. By default it is worked out.
    pub decimal: Option<Mark>,
    /// The character between fields, or `tab`. By default it is worked out.
    pub separator: Option<String>,
    /// The encoding of a file with no byte-order mark, such as `windows-1252`. By default, UTF-8.
    pub encoding: Option<String>,
    /// The line that has the items' names, from 1. By default it is worked out.
    #[schemars(range(min = 1))]
    pub header_row: Option<u32>,
    /// The texts that mean a missing value, in place of the usual ones such as `-` and `00000000`.
    pub nulls: Option<Vec<String>>,
    /// Types of items, by the file's names, like `{NAME: text}`.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub types: BTreeMap<String, Type>,
}

impl Settings {
    /// The item that a header stands for, as [`items::spelling`] gives it.
    pub fn item(&self, header: &str) -> String {
        let renamed = self.items.iter().find(|(own, _)| same_name(own, header));
        items::spelling(renamed.map_or(header, |(_, standard)| standard))
    }

    pub fn for_sheets(&self) -> sheets::Settings {
        let usual = sheets::Settings::default();
        sheets::Settings {
            decimal: self.decimal,
            separator: self.separator.clone(),
            encoding: self.encoding.clone().unwrap_or(usual.encoding),
            header_row: self.header_row,
            nulls: self.nulls.clone(),
            types: self.types.clone(),
            total_row: Some(false),
            ..usual
        }
    }
}
