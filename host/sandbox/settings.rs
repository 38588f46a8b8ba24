//! Checks a user's settings against a plugin's schema and with the plugin itself, and fills in
//! the defaults.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use serde_json::Value;

use super::plugin::Code;
use super::{Descriptor, Plugin, Stop};
use crate::problem::{Problem, choices};
use crate::schema::{self, Fault};

/// With sorted keys, so that equal settings have equal JSON.
pub type Settings = std::collections::BTreeMap<String, Value>;

pub(super) fn json(settings: &Settings) -> String {
    serde_json::to_string(settings).expect("settings are JSON")
}

impl Descriptor {
    /// Each setting's name and schema.
    pub fn settings(&self) -> impl Iterator<Item = (&str, &Value)> {
        let listed = self.settings_schema["properties"].as_object();
        listed.into_iter().flatten().map(|(name, schema)| (name.as_str(), schema))
    }

    /// A value as typed on a command line: JSON, unless the setting takes only text or it is none.
    pub fn parse_setting(&self, key: &str, text: &str) -> Value {
        let types = schema::types(&self.settings_schema["properties"][key]);
        let fits = |value: &Value| value.is_array() && types.contains(&"array");
        let parsed = serde_json::from_str(text).ok();
        parsed
            .filter(|value| !types.contains(&"string") || fits(value))
            .unwrap_or_else(|| text.into())
    }
}

impl Plugin {
    /// The settings with their defaults, or all that is wrong with them.
    pub fn complete_settings(&self, given: &Settings) -> Result<Result<Settings, Vec<Fault>>> {
        let Self { descriptor, .. } = self;
        let schema = &descriptor.settings_schema;
        let open = schema.get("additionalProperties").is_some_and(|others| others != false);
        let (mut known, mut faults) = (given.clone(), Vec::new());
        for (key, _) in
            known.extract_if(.., |key, _| !open && schema["properties"].get(key).is_none())
        {
            let hint = choices(&key, descriptor.settings().map(|(name, _)| name));
            faults.push(
                Fault::new(&[&key], format!("{descriptor} has no setting `{key}`"), hint).in_key(),
            );
        }
        // Compiling a schema takes milliseconds, and defaults alone need no check.
        if !known.is_empty() || schema.get("required").is_some() {
            let found = schema::faults(schema, &serde_json::to_value(&known)?)
                .with_context(|| format!("the settings schema of {descriptor} is invalid"))?;
            faults.extend(found.into_iter().map(|fault| {
                let place = fault.path.iter().map(|key| format!(".{key}")).collect::<String>();
                Fault { message: format!("{}{place}: {}", descriptor.name, fault.message), ..fault }
            }));
        }
        let defaults = descriptor
            .settings()
            .filter_map(|(name, schema)| Some((name.into(), schema.get("default")?.clone())));
        let settings: Settings = defaults.chain(known).collect();
        if faults.is_empty() {
            faults.extend(self.objection(&settings).map(|problem| {
                let path: Vec<&str> = problem.place.iter().flat_map(|key| key.split('.')).collect();
                Fault::new(&path, problem.to_string(), problem.hint.clone())
            }));
        }
        Ok(if faults.is_empty() { Ok(settings) } else { Err(faults) })
    }

    /// What the plugin has against some settings, when it is tried with no input.
    pub fn objection(&self, settings: &Settings) -> Option<Problem> {
        let (mut instance, settings) = (self.instance(0), json(settings));
        let tried = match &self.code {
            Code::Decoder(code) => {
                instance.0.data_mut().input = Some((String::new(), Arc::new(Bytes::new())));
                instance
                    .attempt(|store| code.instantiate(&mut *store)?.call_decode(store, &settings))
            }
            Code::Transform(code) => instance
                .attempt(|store| code.instantiate(&mut *store)?.call_start(store, &settings, None)),
            Code::Model(code) => instance
                .attempt(|store| code.instantiate(&mut *store)?.call_train(store, &settings, &[]))
                .map(drop),
        };
        match tried {
            Err(Stop::Failed(problem)) if problem.code == Problem::SETTINGS => Some(*problem),
            _ => None,
        }
    }
}
