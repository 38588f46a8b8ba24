//! What a user writes under `with`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use sheets::Mark;
use stages::{List, Literal};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The columns to make, by their new names.
    #[serde(default)]
    pub columns: BTreeMap<String, Column>,
    /// Columns to leave out, if the file has them.
    #[serde(default)]
    pub drop: List<String>,
    /// Whether to `keep` (the default) or `drop` the columns that `columns` does not make.
    #[serde(default)]
    pub others: Others,
    /// Values that mean missing in every column that has a `type` or a `unit`. Blank always does.
    #[serde(default)]
    pub missing: List<Literal>,
    /// The decimal mark of numbers that arrive as text. Unless it is given, a comma is invalid.
    pub decimal: Option<Mark>,
    /// For a value that does not fit its type: `stop` (the default), `reject` or `missing`.
    #[serde(default)]
    pub invalid: Invalid,
    /// The zone of the wall clock, such as `America/Chicago`.
    pub time_zone: Option<String>,
    /// For a time that the clocks skip: `forward` (the default), `missing`, `reject` or `stop`.
    #[serde(default)]
    pub skipped: Skipped,
    /// For a time that comes twice: by the rows' `order` (the default), `earlier`, `later`,
    /// `missing`, `reject` or `stop`.
    #[serde(default)]
    pub repeated: Repeated,
    /// The columns within whose groups the rows are in time order, such as the animal.
    #[serde(default)]
    pub series: List<String>,
    /// `true` for rows that are the same in every column, or `{by: [cow, date], keep: last}`.
    pub drop_duplicates: Option<Duplicates>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// The column to rename, or a list of which the first that the file has counts.
    #[serde(default)]
    pub from: List<String>,
    /// Without it the column keeps its type.
    #[serde(rename = "type")]
    pub kind: Option<Type>,
    /// For dates: `dmy`, `mdy`, `ymd`, `excel` or a pattern such as `%d.%m.%Y`, or a list to try
    /// in turn. For durations: `h:mm` or `mm:ss`.
    #[serde(default)]
    pub format: List<String>,
    /// More values that mean missing.
    #[serde(default)]
    pub missing: List<Literal>,
    /// The unit that the values come in, such as `lb`.
    pub unit: Option<String>,
    /// The unit to convert them to, such as `kg`.
    pub to: Option<String>,
    /// A column of times of day, or of hours, to add to the date in `from`.
    pub clock: Option<String>,
    /// Adds a column with this value in every row.
    pub value: Option<Literal>,
    /// Adds the column, empty, if the file lacks it.
    #[serde(default)]
    pub optional: bool,
    /// Replaces the step's `invalid`.
    pub invalid: Option<Invalid>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Type {
    Text,
    Id,
    Number,
    Integer,
    Boolean,
    Date,
    LocalTime,
    Instant,
    Duration,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Others {
    #[default]
    Keep,
    Drop,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Invalid {
    #[default]
    Stop,
    Reject,
    Missing,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Skipped {
    #[default]
    Forward,
    Missing,
    Reject,
    Stop,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Repeated {
    #[default]
    Order,
    Earlier,
    Later,
    Missing,
    Reject,
    Stop,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
#[schemars(inline)]
pub enum Duplicates {
    Whole(bool),
    By {
        /// The columns in which such rows agree.
        by: List<String>,
        /// Which of them stays: the `first` (the default) or the `last`.
        #[serde(default)]
        keep: Keep,
    },
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Keep {
    #[default]
    First,
    Last,
}
