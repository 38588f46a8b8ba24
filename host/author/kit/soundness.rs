//! What a descriptor must say, beyond what it takes to load.

use anyhow::Result;

use crate::problem::refusal;
use crate::sandbox::{Descriptor, World};
use crate::schema;

pub fn require_soundness(plugin: &Descriptor) -> Result<()> {
    match &flaws(plugin)[..] {
        [] => Ok(()),
        flaws => Err(refusal(format!("the descriptor of {plugin} is not sound"), flaws.join("; "))),
    }
}

pub(super) fn flaws(plugin: &Descriptor) -> Vec<String> {
    let mut flaws = Vec::new();
    for (what, text) in [("description", &plugin.summary), ("license", &plugin.license)] {
        if text.trim().is_empty() {
            flaws.push(format!("its manifest needs a `{what}`"));
        }
    }
    for extension in &plugin.extensions {
        if extension.is_empty() || extension.contains('.') || *extension != extension.to_lowercase()
        {
            flaws.push(format!("the extension {extension:?} should be in lower case, with no dot"));
        }
    }
    if plugin.world != World::Decoder && !plugin.extensions.is_empty() {
        flaws.push("only a decoder has extensions".into());
    }
    if plugin.settings_schema["type"] != "object" {
        flaws.push("its settings schema should have the type `object`".into());
        return flaws;
    }
    let mut defaults = serde_json::Map::new();
    for (name, setting) in plugin.settings() {
        if setting["description"].as_str().is_none_or(|text| text.trim().is_empty()) {
            flaws.push(format!("the setting `{name}` needs a description"));
        }
        defaults.extend(setting.get("default").map(|value| (name.to_owned(), value.clone())));
    }
    let mut optional = plugin.settings_schema.clone();
    optional.as_object_mut().map(|schema| schema.remove("required"));
    match schema::faults(&optional, &defaults.into()) {
        Err(error) => flaws.push(format!("its settings schema is invalid: {error}")),
        Ok(faults) => flaws.extend(faults.into_iter().map(|fault| {
            format!(
                "the default of `{}` breaks its schema: {}",
                fault.path.join("."),
                fault.message
            )
        })),
    }
    flaws
}
