//! A Frictionless Table Schema, as far as it can be checked, and two row counts.

use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use stages::{List, Literal};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Settings {
    /// The columns. With none, only rows are counted.
    #[serde(default)]
    pub fields: Vec<Field>,
    /// How the file's columns must match `fields`: `exact` (the default; in this order), `equal`
    /// (in any order), `subset` (it may have more), `superset` (it may have fewer) or `partial`.
    #[serde(default)]
    pub fields_match: Match,
    /// The values that mean missing. By default, empty text.
    pub missing_values: Option<Vec<Labelled>>,
    /// Columns that are required, and unique together.
    #[serde(default)]
    pub primary_key: List<String>,
    /// Lists of columns that are unique together.
    #[serde(default)]
    pub unique_keys: Vec<Vec<String>>,
    /// The fewest rows that a table may have. An input that brings no table has 0.
    #[serde(default = "one")]
    pub min_rows: u64,
    /// The most rows that a table may have.
    pub max_rows: Option<u64>,
    #[serde(default, rename = "$schema")]
    _schema: Remark,
    #[serde(default, rename = "name")]
    _name: Remark,
    #[serde(default, rename = "title")]
    _title: Remark,
    #[serde(default, rename = "description")]
    _description: Remark,
    #[serde(default, rename = "homepage")]
    _homepage: Remark,
    #[serde(default, rename = "version")]
    _version: Remark,
    #[serde(default, rename = "created")]
    _created: Remark,
    #[serde(default, rename = "keywords")]
    _keywords: Remark,
    #[serde(default, rename = "contributors")]
    _contributors: Remark,
    #[serde(default, rename = "examples")]
    _examples: Remark,
}

/// For people; it has no effect.
#[derive(Default, Deserialize, JsonSchema)]
#[schemars(inline)]
struct Remark(#[schemars(with = "Value")] IgnoredAny);

fn one() -> u64 {
    1
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Match {
    #[default]
    Exact,
    Equal,
    Subset,
    Superset,
    Partial,
}

/// A value, alone or with a label for people.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Labelled {
    Bare(Literal),
    WithLabel { value: Literal },
}

impl Labelled {
    pub fn value(&self) -> Literal {
        let (Self::Bare(value) | Self::WithLabel { value }) = self;
        value.clone()
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Field {
    /// The column's name.
    pub name: String,
    /// What its values must be. By default, anything.
    #[serde(default, rename = "type")]
    pub kind: Type,
    /// For dates and times, a pattern such as `%d/%m/%Y`, or `any`. For strings, `email`, `uri`,
    /// `uuid` or `binary`.
    pub format: Option<String>,
    #[serde(default)]
    pub constraints: Constraints,
    /// Replaces the schema's list.
    pub missing_values: Option<Vec<Labelled>>,
    /// The only values allowed.
    pub categories: Option<Vec<Labelled>>,
    /// The decimal mark. By default, a point.
    pub decimal_char: Option<String>,
    /// What stands between groups of digits.
    pub group_char: Option<String>,
    /// False allows text around a number, as in `95%`.
    pub bare_number: Option<bool>,
    /// The texts that mean true.
    pub true_values: Option<Vec<Literal>>,
    /// The texts that mean false.
    pub false_values: Option<Vec<Literal>>,
    #[serde(default, rename = "title")]
    _title: Remark,
    #[serde(default, rename = "description")]
    _description: Remark,
    #[serde(default, rename = "example")]
    _example: Remark,
    #[serde(default, rename = "rdfType")]
    _rdf_type: Remark,
    #[serde(default, rename = "categoriesOrdered")]
    _categories_ordered: Remark,
    #[serde(default, rename = "unit")]
    _unit: Remark,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Type {
    #[default]
    Any,
    String,
    Number,
    Integer,
    Boolean,
    Date,
    Time,
    Datetime,
    Year,
    Yearmonth,
    Duration,
    Object,
    Array,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Constraints {
    /// The column must be there, with a value in every row.
    #[serde(default)]
    pub required: bool,
    /// No value may come twice.
    #[serde(default)]
    pub unique: bool,
    /// A regular expression that the whole value must match.
    pub pattern: Option<String>,
    /// The only values allowed.
    #[serde(rename = "enum")]
    pub allowed: Option<Vec<Literal>>,
    /// The fewest characters, or items of an array or object.
    pub min_length: Option<usize>,
    /// The most characters, or items of an array or object.
    pub max_length: Option<usize>,
    pub minimum: Option<Literal>,
    pub maximum: Option<Literal>,
    pub exclusive_minimum: Option<Literal>,
    pub exclusive_maximum: Option<Literal>,
}
