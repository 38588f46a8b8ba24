//! What a source's keepers say about it, in the six groups of Purdue's Animal Science Data Ecosystem.
//! It describes rows, and changes none.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::table::names;

/// Facts under any names.
pub type Group = BTreeMap<String, Value>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Metadata {
    /// What the data is: a title, a description, keywords.
    #[serde(skip_serializing_if = "Group::is_empty")]
    pub identification: Group,
    /// Who and what makes it, and whom to ask.
    #[serde(skip_serializing_if = "Group::is_empty")]
    pub provider: Group,
    /// By column: what it means, its unit and an example.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub structure: BTreeMap<String, ColumnNote>,
    /// Known faults, and how far it can be trusted.
    #[serde(skip_serializing_if = "Group::is_empty")]
    pub quality: Group,
    /// Its format, and how it is transferred.
    #[serde(skip_serializing_if = "Group::is_empty")]
    pub technical: Group,
    /// How it joins to other sources.
    #[serde(skip_serializing_if = "Group::is_empty")]
    pub integration: Group,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ColumnNote {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// For a column that has none of its own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unit: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
}

impl Metadata {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// All but `structure`, with their names.
    pub fn groups(&self) -> [(&'static str, &Group); 5] {
        [
            ("identification", &self.identification),
            ("provider", &self.provider),
            ("quality", &self.quality),
            ("technical", &self.technical),
            ("integration", &self.integration),
        ]
    }

    /// By the column's name in the lake.
    pub fn column(&self, name: &str) -> Option<&ColumnNote> {
        let mut notes = self.structure.iter();
        notes.find(|(own, _)| names::identifier(own) == name).map(|(_, note)| note)
    }
}

/// A fact as people read it, with no quotes or brackets.
pub fn plain(fact: &Value) -> String {
    match fact {
        Value::String(text) => text.trim_end().into(),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}
