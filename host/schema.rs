//! Checks a JSON document against a JSON Schema, and says in a user's words all that is wrong.

use anyhow::{Result, anyhow};
use jsonschema::ValidationError;
use jsonschema::error::ValidationErrorKind as Kind;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::problem::choices;

/// Something wrong at one place in a document.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The keys and indexes that lead there.
    pub path: Vec<String>,
    /// Whether it is the last key that is wrong, rather than its value.
    pub in_key: bool,
    pub message: String,
    pub hint: Option<String>,
}

impl Fault {
    pub fn new(path: &[&str], message: impl Into<String>, hint: impl Into<Option<String>>) -> Self {
        let path = path.iter().map(|&key| key.into()).collect();
        Self { path, in_key: false, message: message.into(), hint: hint.into() }
    }

    /// The same fault, in a document that holds this one at `path`.
    #[must_use]
    pub fn within(mut self, path: &[&str]) -> Self {
        self.path.splice(..0, path.iter().map(|&key| key.into()));
        self
    }

    #[must_use]
    pub fn in_key(self) -> Self {
        Self { in_key: true, ..self }
    }
}

/// One text, or a list of them.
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

pub fn faults(schema: &Value, document: &Value) -> Result<Vec<Fault>> {
    let validator = jsonschema::validator_for(schema).map_err(|error| anyhow!("{error}"))?;
    Ok(validator.iter_errors(document).flat_map(|error| explain(schema, &error)).collect())
}

fn explain(schema: &Value, error: &ValidationError) -> Vec<Fault> {
    let keys = error.instance_path().as_str().split('/').skip(1);
    let path: Vec<String> = keys.map(|key| key.replace("~1", "/").replace("~0", "~")).collect();
    let fault = |message, hint| Fault { path: path.clone(), in_key: false, message, hint };
    let found = &**error.instance();
    let one_of = |options: Vec<&Value>| {
        let options: Vec<String> = options.into_iter().map(plain).collect();
        let hint = choices(&plain(found), options.iter().map(String::as_str));
        vec![fault(format!("`{:.60}` is not one of the choices", plain(found)), Some(hint))]
    };
    let holder = error.schema_path().as_str().rsplit_once('/').map_or("", |(holder, _)| holder);
    let rules = schema.pointer(holder).unwrap_or(&Value::Null);
    match error.kind() {
        Kind::AdditionalProperties { unexpected } | Kind::UnevaluatedProperties { unexpected } => {
            let known =
                || rules["properties"].as_object().into_iter().flat_map(|known| known.keys());
            let unknown = |key: &String| {
                let hint = known().next().map(|_| choices(key, known().map(String::as_str)));
                let path = [&path[..], std::slice::from_ref(key)].concat();
                Fault { path, in_key: true, message: format!("unknown key `{key}`"), hint }
            };
            unexpected.iter().map(unknown).collect()
        }
        Kind::Required { property } => {
            let hint = rules["properties"][plain(property)]["description"].as_str();
            let hint = hint.map(|about| about.replace('\n', " "));
            vec![fault(format!("`{}` is missing", plain(property)), hint).in_key()]
        }
        Kind::Enum { options } => one_of(options.as_array().into_iter().flatten().collect()),
        Kind::Pattern { .. } if rules["examples"].is_array() => {
            let examples = rules["examples"].as_array().into_iter().flatten().map(plain);
            let hint = format!("write it like {}", examples.collect::<Vec<_>>().join(", or "));
            vec![fault(format!("`{:.60}` cannot be read", plain(found)), Some(hint))]
        }
        Kind::Type { .. } => vec![mistyped(std::iter::once(rules), found, fault)],
        Kind::AnyOf { context } | Kind::OneOfNotValid { context } => {
            let here = |other: &&ValidationError| other.instance_path() == error.instance_path();
            let options =
                context.iter().flatten().filter(here).flat_map(|other| match other.kind() {
                    Kind::Constant { expected_value } => vec![&**expected_value],
                    Kind::Enum { options } => options.as_array().into_iter().flatten().collect(),
                    _ => Vec::new(),
                });
            let options: Vec<&Value> = options.collect();
            let unfit = |other: &ValidationError| {
                matches!(
                    other.kind(),
                    Kind::Type { .. } | Kind::Constant { .. } | Kind::Enum { .. }
                )
            };
            // The alternative that the user most likely meant.
            let meant = context.iter().filter(|errors| !errors.iter().filter(here).any(unfit));
            match meant.min_by_key(|errors| errors.len()) {
                Some(errors) => errors.iter().flat_map(|other| explain(schema, other)).collect(),
                None if !options.is_empty() => one_of(options),
                None => {
                    let rules = context.iter().flatten().filter(here).filter_map(|other| {
                        schema.pointer(other.schema_path().as_str().rsplit_once('/')?.0)
                    });
                    vec![mistyped(rules, found, fault)]
                }
            }
        }
        _ => vec![fault(format!("{:.200}", error.to_string()), None)],
    }
}

fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

/// The types that a schema allows, as JSON Schema names them.
pub fn types(rules: &Value) -> Vec<&str> {
    match &rules["type"] {
        Value::Array(types) => types.iter().filter_map(Value::as_str).collect(),
        single => single.as_str().into_iter().collect(),
    }
}

fn mistyped<'a>(
    rules: impl Iterator<Item = &'a Value> + Clone,
    found: &Value,
    fault: impl Fn(String, Option<String>) -> Fault,
) -> Fault {
    let mut types: Vec<&str> =
        rules.clone().flat_map(types).filter(|name| *name != "null").collect();
    types.dedup();
    let words = types.iter().map(|name| match *name {
        "array" => "a list",
        "object" => "keys with values",
        "string" => "text",
        "integer" => "a whole number",
        "boolean" => "true or false",
        _ => "a number",
    });
    let expected = if types.is_empty() { vec!["something else"] } else { words.collect() };
    let shown = match found {
        Value::Null => "nothing".into(),
        Value::Array(_) => "a list".into(),
        Value::Object(_) => "keys with values".into(),
        _ => format!("{:.60}", found.to_string()),
    };
    let mut required = rules.filter_map(|rules| rules["required"].as_array()).flatten();
    let hint = match (found, required.next(), required.next()) {
        (Value::Null | Value::Array(_), ..) => None,
        (Value::String(_), Some(key), None) => Some(format!("write {{{}: {shown}}}", plain(key))),
        (Value::Number(_) | Value::Bool(_), ..) if types.contains(&"string") => {
            Some("put it in quotes".into())
        }
        _ => types.contains(&"array").then(|| "put it in square brackets".into()),
    };
    fault(format!("expected {}, found {shown}", expected.join(" or ")), hint)
}
