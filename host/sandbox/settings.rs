//! Checks a user's settings against a plugin's schema, and fills in the defaults.

use anyhow::{Result, anyhow};
use serde_json::Value;

use super::Descriptor;
use crate::problem::{choices, refusal};

/// With sorted keys, so that equal settings have equal JSON.
pub type Settings = std::collections::BTreeMap<String, Value>;

impl Descriptor {
    /// Each setting's name and schema.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &Value)> {
        let listed = self.settings_schema["properties"].as_object();
        listed.into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
    }

    /// A value as typed on a command line: JSON, unless the setting takes text or it is none.
    pub fn parse_setting(&self, key: &str, text: &str) -> Value {
        let types = &self.settings_schema["properties"][key]["type"];
        let takes_text = types == "string"
            || types.as_array().is_some_and(|types| types.contains(&"string".into()));
        serde_json::from_str(text).ok().filter(|_| !takes_text).unwrap_or_else(|| text.into())
    }

    pub fn complete_settings(&self, given: &Settings) -> Result<Settings> {
        let schema = &self.settings_schema;
        let open = schema.get("additionalProperties").is_some_and(|others| others != false);
        if let Some(key) = given.keys().find(|key| !open && schema["properties"].get(key).is_none())
        {
            let hint = choices(key, self.settings().map(|(name, _)| name));
            return Err(refusal(format!("{self} has no setting `{key}`"), hint));
        }
        // Compiling a schema takes milliseconds, and defaults alone need no check.
        if !given.is_empty() || schema.get("required").is_some() {
            let validator = jsonschema::validator_for(schema)
                .map_err(|error| anyhow!("the settings schema of {self} is invalid: {error}"))?;
            if let Err(error) = validator.validate(&serde_json::to_value(given)?) {
                let place = error.instance_path().as_str().replace('/', ".");
                let hint = format!("`fieldlake plugin info {}` lists its settings", self.name);
                return Err(refusal(format!("{}{place}: {error}", self.name), hint));
            }
        }
        let defaults = self
            .settings()
            .filter_map(|(name, schema)| Some((name.into(), schema.get("default")?.clone())));
        Ok(defaults.chain(given.clone()).collect())
    }
}
