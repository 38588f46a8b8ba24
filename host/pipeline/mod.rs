//! The pipeline file and its lock, and where in the file a mistake lies.

pub mod file;
mod lock;
mod yaml;

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Value, json};

pub use file::Declared;
pub use lock::Lock;

use crate::problem::refusal;
use crate::query::Position;
use crate::sandbox::Descriptor;
use crate::schema::{self, Fault};

pub const FILE_NAME: &str = "fieldlake.yaml";

/// A pipeline file of the right form. Whether its plugins and tables exist is not yet known.
pub struct Pipeline {
    pub declared: Declared,
    pub text: Text,
}

/// The file as it was written.
pub struct Text {
    pub path: PathBuf,
    lines: Vec<String>,
    places: yaml::Places,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mistake {
    pub position: Position,
    pub message: String,
    pub hint: Option<String>,
}

/// All that is wrong with a pipeline, in the order of its lines.
#[derive(Debug, thiserror::Error)]
pub struct Mistakes {
    pub path: PathBuf,
    pub all: Vec<Mistake>,
}

impl Mistakes {
    pub fn line(&self, Mistake { position, message, .. }: &Mistake) -> String {
        format!("{}: {message}", place(&self.path, *position))
    }
}

fn place(path: &Path, (line, column): Position) -> String {
    format!("{}, line {line}, column {column}", path.display())
}

impl fmt::Display for Mistakes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.all.iter().try_for_each(|mistake| writeln!(f, "{}", self.line(mistake)))
    }
}

/// The file's JSON Schema. With `plugins`, an editor can also offer their names and settings.
pub fn json_schema(plugins: &[Descriptor]) -> Value {
    let mut schema = schemars::schema_for!(Declared).to_value();
    for plugin in plugins {
        let (name, id) = (&plugin.name, format!("urn:fieldlake:{}", plugin.name));
        schema["$defs"][name] = plugin.settings_schema.clone();
        schema["$defs"][name]["$id"] = id.as_str().into();
        let holder = if plugin.world == crate::sandbox::World::Model { "Model" } else { "Step" };
        let holder = &mut schema["$defs"][holder];
        let push = |list: &mut Value, item| {
            *list = list.as_array().into_iter().flatten().cloned().chain([item]).collect();
        };
        push(&mut holder["properties"]["use"]["examples"], name.as_str().into());
        let rule = json!({
            "if": {"properties": {"use": {"const": name}}, "required": ["use"]},
            "then": {"properties": {"with": {"$ref": id}}},
        });
        push(&mut holder["allOf"], rule);
    }
    schema
}

impl Pipeline {
    /// `path` is the file, or the folder of a `fieldlake.yaml`.
    pub fn read(path: &Path) -> Result<Self> {
        let path = match path {
            _ if path == Path::new(".") => FILE_NAME.into(),
            _ if path.is_dir() => path.join(FILE_NAME),
            _ => path.to_owned(),
        };
        if !path.exists() {
            let hint = "`fieldlake init DATA` writes one for the files in DATA";
            return Err(refusal(format!("there is no pipeline at {}", path.display()), hint));
        }
        let text = std::fs::read_to_string(&path)
            .with_context(|| format!("cannot read {}", path.display()))?;
        let text = text.trim_start_matches('\u{feff}');
        let lines = text.lines().map(Into::into).collect();
        let mut file = Text { path, lines, places: yaml::Places::new() };
        let mut value;
        (value, file.places) = yaml::read(text).map_err(|error| {
            let (position, message) = match error {
                yaml::Error::Syntax(position, message) => (position, message),
                yaml::Error::Other(position, message) => {
                    return file.refuse(vec![Mistake { position, message, hint: None }]);
                }
            };
            let line = file.lines.get(position.0.saturating_sub(1)).map_or("", String::as_str);
            let hint = match () {
                () if line.trim_start_matches(' ').starts_with('\t') => {
                    "indent with spaces, not tabs"
                }
                () if line.contains(['*', '{']) => {
                    "a pattern needs quotes if it starts with * or {, or stands within braces"
                }
                () => "check the indentation, and put text that holds `: ` or ` #` in quotes",
            };
            file.refuse(vec![Mistake { position, message, hint: Some(hint.into()) }])
        })?;
        // A heading with nothing under it, as when all of that is commented out.
        if let Some(headings) = value.as_object_mut() {
            headings.retain(|_, value| !value.is_null());
        }
        let faults = schema::faults(&json_schema(&[]), &value)?;
        if !faults.is_empty() {
            // A misspelt key is one mistake, not also a missing key.
            let misspelt = |missing: &Fault| {
                let key = missing.message.strip_suffix(" is missing");
                let meant = key.map(|key| format!("did you mean {key}?"));
                let beside = |other: &&Fault| {
                    other.path.split_last().is_some_and(|(_, up)| up == missing.path)
                };
                meant.is_some() && faults.iter().filter(beside).any(|other| other.hint == meant)
            };
            let mistakes = faults
                .iter()
                .filter(|fault| !misspelt(fault))
                .map(|fault| file.mistake(fault.clone()));
            return Err(file.refuse(mistakes.collect()));
        }
        Ok(Self { declared: serde_json::from_value(value)?, text: file })
    }

    /// What the file's paths are relative to.
    pub fn folder(&self) -> &Path {
        let parent = self.text.path.parent().filter(|parent| !parent.as_os_str().is_empty());
        parent.unwrap_or(Path::new("."))
    }

    /// `fieldlake.lock`, for `fieldlake.yaml`.
    pub fn lock_path(&self) -> PathBuf {
        self.text.path.with_extension("lock")
    }
}

impl Text {
    /// The position of the nearest thing to `path` that was written.
    fn position(&self, path: &[String], in_key: bool) -> Position {
        let written = (0..=path.len()).rev().find_map(|length| {
            let [key, value] = *self.places.get(&path[..length])?;
            Some(if in_key || length < path.len() { key } else { value })
        });
        written.unwrap_or((1, 1))
    }

    /// Such as `fieldlake.yaml, line 3, column 5`.
    pub fn place(&self, path: &[&str]) -> String {
        place(&self.path, self.position(&Fault::new(path, "", None).path, true))
    }

    pub fn mistake(&self, Fault { path, in_key, message, hint }: Fault) -> Mistake {
        Mistake { position: self.position(&path, in_key), message, hint }
    }

    /// For a fault at a position within a value's own text, which may run over many lines.
    pub fn mistake_within(&self, fault: Fault, value: &str, within: Option<Position>) -> Mistake {
        let mistake = self.mistake(fault);
        let find = |(line, column): Position| {
            let own = value.lines().nth(line.checked_sub(1)?)?;
            let first = mistake.position.0 + line - 1;
            // The text of a block starts on the line of its sign, or on the next.
            (first..first + 2).find_map(|number| {
                let written = self.lines.get(number - 1)?;
                Some((number, written[..written.rfind(own)?].chars().count() + column))
            })
        };
        Mistake { position: within.and_then(find).unwrap_or(mistake.position), ..mistake }
    }

    pub fn refuse(&self, mut all: Vec<Mistake>) -> anyhow::Error {
        all.sort();
        all.dedup();
        Mistakes { path: self.path.clone(), all }.into()
    }
}
