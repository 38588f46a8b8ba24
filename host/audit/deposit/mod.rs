//! Describes an export for repositories and other tools: as an RO-Crate, and as a data package.

mod package;
mod readme;
mod ro_crate;

use std::collections::HashMap;
use std::sync::Arc;

use chrono::{DateTime, SecondsFormat, Utc};
use serde_json::Value;

use crate::digest::Digest;
use crate::lake::derivation::State;
use crate::lake::files::InputId;
use crate::lake::ledger::{PinnedStep, Version};
use crate::lake::provenance::{self, Input, Output};
use crate::lake::{Snapshot, Table};

const RO_CRATE: &str = "ro-crate-metadata.json";
const PACKAGE: &str = "datapackage.json";
const README: &str = "README.md";

const PARQUET: &str = "application/vnd.apache.parquet";

/// Says what is so, and grants nothing.
const NO_LICENSE: &str = "No licence was stated. Ask the depositor before you reuse this.";

/// What only the depositor can say.
#[derive(Default)]
pub struct About {
    pub title: Option<String>,
    pub description: Option<String>,
    /// An SPDX identifier, such as `CC-BY-4.0`, or a URL.
    pub license: Option<String>,
    pub authors: Vec<String>,
}

pub struct Deposit<'a> {
    pub about: &'a About,
    /// The exported version, with its digest and its time.
    pub version: Version,
    pub digest: Digest,
    pub committed: DateTime<Utc>,
    pub exported: DateTime<Utc>,
    /// The export's own sources, steps, tables and files.
    pub lake: &'a Snapshot,
    /// Those whose bytes it holds, with their places in it.
    pub inputs: Vec<&'a Input>,
    pub chains: &'a HashMap<InputId, Arc<[PinnedStep]>>,
    pub outputs: &'a HashMap<InputId, Vec<Output>>,
}

/// A blank option counts as none.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

struct License<'a> {
    /// As it was given.
    text: &'a str,
    /// Unless it is free text, or an expression such as `MIT OR Apache-2.0`.
    url: Option<String>,
    is_spdx: bool,
}

impl About {
    fn license(&self) -> Option<License<'_>> {
        let text = given(&self.license)?;
        let only =
            |others: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
        let is_spdx = only(".-+") && !text.starts_with("LicenseRef-");
        let is_url = ["https://", "http://"].iter().any(|scheme| text.starts_with(scheme))
            && only("-._~:/?#@!$&'()*+,;=%");
        let spdx = is_spdx.then(|| format!("https://spdx.org/licenses/{text}"));
        Some(License { text, url: spdx.or(is_url.then(|| text.into())), is_spdx })
    }

    fn authors(&self) -> impl Iterator<Item = &str> {
        self.authors.iter().map(|name| name.trim()).filter(|name| !name.is_empty())
    }
}

impl Deposit<'_> {
    /// Each file's name and text.
    pub fn documents(&self) -> Vec<(&'static str, String)> {
        let text = |value: Value| format!("{value:#}\n");
        vec![
            (RO_CRATE, text(ro_crate::describe(self))),
            (PACKAGE, text(package::describe(self))),
            (README, readme::describe(self)),
        ]
    }

    fn title(&self) -> String {
        let plain = || format!("Version {} of a data lake ({:.16})", self.version, self.digest);
        given(&self.about.title).map_or_else(plain, Into::into)
    }

    fn description(&self) -> &str {
        given(&self.about.description)
            .unwrap_or("Tables, with the raw files, plugins and settings that they were made from.")
    }

    /// Where a table's rows come from, as a phrase.
    fn origin(&self, name: &str, table: &Table) -> String {
        let maker = &table.definition.source;
        let origin = match table.definition.derived {
            _ if provenance::is_table(name) => return "the lake's provenance".into(),
            true => format!("step {maker}"),
            false => format!("source {maker}"),
        };
        match self.lake.state(name) {
            State::Current => origin,
            State::Stale => format!("{origin} (out of date)"),
            State::Retired => format!("{origin} (retired)"),
        }
    }
}

fn time(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, false)
}

/// An object without its null and empty members, which neither format wants.
fn pruned(mut object: Value) -> Value {
    let is_blank = |value: &Value| value.is_null() || value.as_array().is_some_and(Vec::is_empty);
    object.as_object_mut().expect("it is an object").retain(|_, value| !is_blank(value));
    object
}
