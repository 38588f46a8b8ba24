//! What a user writes under `with`.

use schemars::JsonSchema;
use serde::Deserialize;
use stages::{Action, List, Literal};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// Applied in order. Each has one test, and an action.
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// Stops the input if a larger share of a table's rows is rejected.
    #[serde(default = "all")]
    #[schemars(range(min = 0, max = 1))]
    pub max_rejected: f64,
    /// Missing values to fill from other rows of the input. `NAME_filled` marks them.
    #[serde(default)]
    pub fill: Vec<Fill>,
}

fn all() -> f64 {
    1.0
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    /// The column to test, or a list of columns to test one by one.
    #[serde(default)]
    pub column: List<String>,
    /// The lowest number or earliest date allowed.
    pub min: Option<Literal>,
    /// The highest number or latest date allowed.
    pub max: Option<Literal>,
    /// The only values allowed.
    #[schemars(length(min = 1))]
    pub allowed: Option<Vec<Literal>>,
    /// Every row must have a value.
    #[serde(default)]
    pub required: bool,
    /// Columns whose values together may come only once. It takes the place of `column`.
    #[serde(default)]
    pub unique: List<String>,
    /// The largest share of values that may be missing, from 0 to 1.
    #[schemars(range(min = 0, max = 1))]
    pub max_missing: Option<f64>,
    /// How many robust standard deviations a value may lie from the median.
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub outliers: Option<f64>,
    /// For `outliers`: the columns whose values make a group.
    #[serde(default)]
    pub by: List<String>,
    /// `warn` (the default), `reject` the row, or `stop` the input.
    #[serde(default)]
    pub action: Action,
    /// What `rejects` and messages call the rule. By default, its test.
    #[schemars(length(min = 1))]
    pub name: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Fill {
    /// The column to fill, or a list of them.
    pub column: List<String>,
    /// `previous`, `linear`, or the group's `mean` or `median`.
    pub method: Method,
    /// The columns whose values make a group.
    #[serde(default)]
    pub by: List<String>,
    /// The column of numbers or times that orders a group's rows. By default, the file's order.
    pub order: Option<String>,
    /// The longest run of missing values to fill.
    #[schemars(range(min = 1))]
    pub max_gap: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Method {
    Previous,
    Linear,
    Mean,
    Median,
}
