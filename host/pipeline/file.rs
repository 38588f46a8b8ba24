//! What a pipeline file says. These types are also its JSON Schema, and their comments its help.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::lake::ledger::OnChange;
use crate::lake::metadata::Metadata;
use crate::notify::Recipient;
use crate::sandbox::Settings;
use crate::schema::Texts;
use crate::source::http::Http;
use crate::span::Span;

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
    /// Who is told of stopped inputs, failed steps and silent sources.
    #[serde(default)]
    pub notify: Vec<Recipient>,
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// A pattern such as plate/{bird}/*.tdms, or a list of them. {bird} becomes a text column.
    pub files: Option<Texts>,
    /// A web server to fetch from on each run, beside or in place of `files`.
    pub http: Option<Http>,
    /// A decoder, then any transforms, such as [{use: tdms}].
    #[schemars(length(min = 1))]
    pub chain: Vec<Step>,
    /// Whether it is all right for a pattern to match no file.
    #[serde(default)]
    pub optional: bool,
    /// What new bytes at a known path do to the old rows.
    #[serde(default)]
    pub on_change: OnChange,
    /// Where files overlap, the columns by which two rows are the same. NAME_history then keeps
    /// every delivery, and NAME has the newest rows. By default, the decoder's key; [] for none.
    pub key: Option<Vec<String>>,
    /// The column that says which of two rows with one key is newer. By default, the later input's.
    pub newest_by: Option<String>,
    /// How long it may go with no new input before that is reported, such as 1d or 36h.
    pub expect_every: Option<Span>,
    /// What it is, for `fieldlake tables NAME`, the report and an export.
    #[serde(default)]
    pub metadata: Metadata,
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
