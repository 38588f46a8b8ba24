//! What a pipeline file says. These types are also its JSON Schema, and their comments its help.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::lake::ledger::OnChange;
use crate::sandbox::Settings;

/// A fieldlake pipeline: where files come from, and what is made of them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(title = "fieldlake.yaml")]
pub struct Declared {
    /// The folder that patterns start from, relative to this file. By default, this file's own.
    pub data: Option<String>,
    /// Files, and the chain of plugins that turns them into tables named SOURCE_TABLE.
    #[serde(default)]
    pub sources: BTreeMap<String, Source>,
    /// Tables made by SQL. Their order follows from what they read.
    #[serde(default)]
    pub tables: BTreeMap<String, Table>,
    /// Queries that are saved in the lake, and computed when asked.
    #[serde(default)]
    pub views: BTreeMap<String, String>,
    /// Models, trained on a table or a view. Their tables are named MODEL_TABLE.
    #[serde(default)]
    pub models: BTreeMap<String, Model>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A pattern such as plate/{bird}/*.tdms, or a list of them. {bird} becomes a text column.
    pub files: Texts,
    /// A decoder, then any transforms, such as [{use: tdms}].
    #[schemars(length(min = 1))]
    pub chain: Vec<Step>,
    /// Whether it is all right for a pattern to match no file.
    #[serde(default)]
    pub optional: bool,
    /// What new bytes at a known path do to the old rows.
    #[serde(default)]
    pub on_change: OnChange,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Step {
    /// A plugin: NAME, NAME@VERSION, sha256:DIGEST, or the path of a .wasm file.
    #[serde(rename = "use")]
    pub plugin: String,
    /// Its settings. `fieldlake plugin info NAME` lists them.
    #[serde(default)]
    pub with: Option<Settings>,
    /// The tables that a transform takes; the others pass it by. By default, every data table.
    pub on: Option<Texts>,
    /// Whether to also store what a transform is given.
    #[serde(default)]
    pub keep: bool,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Table {
    /// A query over the lake's tables and views.
    pub sql: String,
    /// Transforms for the query's rows.
    #[serde(default)]
    pub chain: Vec<Step>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Model {
    /// A model plugin: NAME, NAME@VERSION, sha256:DIGEST, or the path of a .wasm file.
    #[serde(rename = "use")]
    pub plugin: String,
    /// The table or view to learn from.
    pub train: String,
    /// Its settings. `fieldlake plugin info NAME` lists them.
    #[serde(default)]
    pub with: Option<Settings>,
    /// A table or view to predict on, into MODEL_predictions.
    pub predict: Option<String>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Texts {
    One(String),
    Many(#[schemars(length(min = 1))] Vec<String>),
}

impl Texts {
    pub fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::Many(many) => many,
        }
    }
}
