//! What a decoder worked out about some files of one kind, as settings that hold for all of them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::engine::sample::{Layout, Sample};
use crate::sandbox::Settings;

pub struct Tried {
    layout: Vec<Layout>,
    columns: BTreeSet<String>,
}

impl Tried {
    pub fn of(sample: &Sample) -> Self {
        let columns = sample.tables.iter().flat_map(|table| &table.columns);
        Self {
            layout: sample.layout.clone(),
            columns: columns.map(|column| column.original.clone()).collect(),
        }
    }
}

#[derive(Default)]
pub struct Findings {
    pub settings: Settings,
    pub notes: BTreeSet<String>,
}

/// `None` if they contradict each other. Settings by column add up.
fn merged(one: Option<Value>, other: Value) -> Option<Value> {
    match (one?, other) {
        (Value::Object(mut all), Value::Object(more)) => {
            for (key, value) in more {
                let known = all.remove(&key).unwrap_or_else(|| value.clone());
                all.insert(key, merged(Some(known), value)?);
            }
            Some(all.into())
        }
        (one, other) => (one == other).then_some(one),
    }
}

/// Only the decoder's own `settings` are taken.
pub fn of(files: &[Tried], settings: &Value) -> Findings {
    let (mut findings, mut values) =
        (Findings::default(), BTreeMap::<&String, Option<Value>>::new());
    for Layout { setting, value, note } in files.iter().flat_map(|file| &file.layout) {
        let value = value.as_ref().and_then(|json| serde_json::from_str::<Value>(json).ok());
        match setting.as_ref().filter(|&name| settings.get(name).is_some()).zip(value) {
            Some((setting, value)) => {
                let known = values.remove(setting).unwrap_or_else(|| Some(value.clone()));
                values.insert(setting, merged(known, value));
            }
            None => findings.notes.extend(note.iter().map(|note| match setting {
                Some(setting) => format!("{setting}: {note}"),
                None => note.clone(),
            })),
        }
    }
    for (setting, mut value) in values {
        // To declare a column that a file lacks would fail that file.
        if let Some(Value::Object(by_column)) = &mut value {
            let has =
                |name: &String| files.iter().filter(|file| file.columns.contains(name)).count();
            by_column.retain(|name, _| [0, files.len()].contains(&has(name)));
        }

        match value {
            Some(value) => drop(findings.settings.insert(setting.clone(), value)),
            None => drop(findings.notes.insert(format!("{setting}: it differs from file to file"))),
        }
    }
    findings
}
