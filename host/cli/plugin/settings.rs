//! A plugin's settings schema as a flat list, with nested keys such as `rules[].min`.

use serde_json::Value;

/// A schema may refer to itself.
const MAX_DEPTH: usize = 6;
const MAX_SETTINGS: usize = 1000;

pub struct Setting {
    pub key: String,
    /// Types, or the very values.
    pub takes: Vec<String>,
    pub default: Option<String>,
    pub required: bool,
    pub about: String,
}

pub fn list(whole: &Value) -> Vec<Setting> {
    let mut walk = Walk { whole, settings: Vec::new(), steps: 0 };
    walk.members(whole, "", 0);
    walk.settings
}

struct Walk<'a> {
    whole: &'a Value,
    settings: Vec<Setting>,
    steps: usize,
}

impl<'a> Walk<'a> {
    fn members(&mut self, schema: &'a Value, prefix: &str, depth: usize) {
        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            let required =
                schema["required"].as_array().is_some_and(|all| all.contains(&(**name).into()));
            let (key, position) = (format!("{prefix}{name}"), self.settings.len());
            let default = member.get("default").filter(|it| !it.is_null()).map(Value::to_string);
            let about = member["description"].as_str().unwrap_or_default().into();
            self.settings.push(Setting {
                key: key.clone(),
                takes: Vec::new(),
                default,
                required,
                about,
            });
            self.settings[position].takes = self.takes(member, &key, position, depth + 1);
        }
    }

    /// Adds any nested settings, and the meanings of values to the setting at `position`.
    fn takes(
        &mut self,
        schema: &'a Value,
        key: &str,
        position: usize,
        depth: usize,
    ) -> Vec<String> {
        self.steps += 1;
        if depth > 2 * MAX_DEPTH || self.steps > 20 * MAX_SETTINGS {
            return vec!["…".into()];
        }
        let referred =
            schema["$ref"].as_str().and_then(|it| self.whole.pointer(it.strip_prefix('#')?));
        let options = ["anyOf", "oneOf"].iter().filter_map(|it| schema[it].as_array()).flatten();
        let mut takes = Vec::new();
        for option in referred.into_iter().chain(options) {
            if let (Some(value), Some(about)) =
                (option.get("const"), option["description"].as_str())
            {
                self.settings[position].about += &format!("\n`{}`: {about}", plain(value));
            }
            takes.extend(self.takes(option, key, position, depth + 1));
        }
        let values = schema["enum"].as_array().into_iter().flatten().chain(schema.get("const"));
        takes.extend(values.filter(|it| !it.is_null()).map(|value| format!("`{}`", plain(value))));
        let types = if takes.is_empty() { crate::schema::types(schema) } else { Vec::new() };
        for name in types.into_iter().filter(|name| *name != "null") {
            takes.push(match name {
                "array" if schema["items"].is_object() => {
                    let items =
                        self.takes(&schema["items"], &format!("{key}[]"), position, depth + 1);
                    format!("list of {}", either(&items))
                }
                "object" if schema["additionalProperties"].is_object() => {
                    let values = &schema["additionalProperties"];
                    let values = self.takes(values, &format!("{key}.NAME"), position, depth + 1);
                    format!("map of {}", either(&values))
                }
                "object" => {
                    self.members(schema, &format!("{key}."), depth);
                    name.into()
                }
                "string" => "text".into(),
                "array" => "list".into(),
                other => other.into(),
            });
        }
        let mut seen = std::collections::HashSet::new();
        takes.retain(|one| seen.insert(one.clone()));
        takes
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

fn either(options: &[String]) -> String {
    match options {
        [] => "anything".into(),
        [one] => one.clone(),
        several => format!("({})", several.join(" or ")),
    }
}

impl Setting {
    pub fn takes(&self) -> String {
        if self.takes.is_empty() { "anything".into() } else { self.takes.join(" or ") }
    }
}
