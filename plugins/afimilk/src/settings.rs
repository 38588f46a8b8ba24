//! What a user can declare in place of what would be worked out.

use std::collections::BTreeMap;

use fieldlake_sdk::{Problem, Result};
use schemars::JsonSchema;
use serde::Deserialize;
use sheets::{Mark, Order, Type};

use crate::units::{Mass, Unit};
use crate::vocabulary;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The unit of yields and weights whose header names none: `kg`, `lb` or `g`.
    pub mass_unit: Option<Mass>,
    /// Units of single columns whose header names none, by the file's name for them, like
    /// `{Milking_Time: min}`: kg, lb, g, s, min or h.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub units: BTreeMap<String, Unit>,
    /// The number that a session table gives the day's first milking. It is delivered as 1.
    #[schemars(range(min = 0, max = 1))]
    pub first_session: Option<i32>,
    /// Columns in which a zero is a reading, like `[yield_kg]`. Otherwise a zero is missing
    /// wherever a sensor cannot measure one.
    #[serde(default)]
    #[schemars(extend("default" = []))]
    pub keep_zeros: Vec<String>,
    /// The order in dates like 04/02/26: `dmy`, `mdy` or `ymd`. By default it is worked out.
    pub date_order: Option<Order>,
    /// The decimal mark, `.` or `,`. By default it is worked out.
    pub decimal: Option<Mark>,
    /// The character between a table's fields, or `tab`. By default it is worked out.
    pub separator: Option<String>,
    /// The encoding of a table with no byte-order mark, such as `windows-1251`. By default, UTF-8.
    pub encoding: Option<String>,
    /// The line that has a table's column names, from 1. By default it is worked out.
    #[schemars(range(min = 1))]
    pub header_row: Option<u32>,
    /// The texts that mean a missing value in a table, in place of the usual ones such as NA.
    pub nulls: Option<Vec<String>>,
    /// Types of columns that the decoder does not know, by the file's names, like `{Collar: text}`.
    #[serde(default)]
    #[schemars(extend("default" = {}))]
    pub types: BTreeMap<String, Type>,
    /// The name of the one sheet to read from a workbook.
    pub sheet: Option<String>,
    /// Whether a table's rows of totals are left out. By default they are, with a warning.
    pub total_row: Option<bool>,
}

impl Settings {
    pub fn check(&self) -> Result<()> {
        if let Some(name) = self.keep_zeros.iter().find(|name| !vocabulary::is_measure(name)) {
            return Err(Problem::setting("keep_zeros", format!("there is no measure {name:?}"))
                .hint("name the column as it is delivered, such as yield_kg"));
        }
        if let Some(name) = self.types.keys().find(|it| vocabulary::meaning(it, None).is_some()) {
            return Err(Problem::setting(format!("types.{name}"), "this column's type is fixed")
                .hint("if a text in it means missing, list that in `nulls`"));
        }
        for (name, &unit) in &self.units {
            if vocabulary::meaning(name, None).is_none_or(|it| !it.kind.takes(unit)) {
                let message = format!("{name:?} is no column that is measured in {}", unit.name());
                return Err(Problem::setting(format!("units.{name}"), message)
                    .hint("name the column as the file does, such as Milking_Time"));
            }
        }
        Ok(())
    }

    pub fn keeps_zeros(&self, column: &str) -> bool {
        self.keep_zeros.iter().any(|name| name == column)
    }

    pub fn for_sheets(&self) -> sheets::Settings {
        let usual = sheets::Settings::default();
        sheets::Settings {
            date_order: self.date_order,
            decimal: self.decimal,
            separator: self.separator.clone(),
            encoding: self.encoding.clone().unwrap_or(usual.encoding),
            header_row: self.header_row,
            nulls: self.nulls.clone(),
            types: self.types.clone(),
            sheet: self.sheet.clone(),
            total_row: self.total_row,
            ..usual
        }
    }
}
