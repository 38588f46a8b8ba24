//! `plugin list` and `plugin info`.

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::args::Common;
use super::text::{self, safe};
use crate::engine::{Options, Plugins};
use crate::lake::Lake;
use crate::registry::Reference;
use crate::sandbox::Descriptor;
use crate::schema;

/// The plugin that `reference` names, or else all. A lake is not needed, but is looked in.
pub fn describe(common: &Common, reference: Option<&Reference>) -> Result<Vec<Descriptor>> {
    let lake = Lake::find(&common.lake)?;
    let head = lake.as_ref().map(|lake| lake.snapshot(None)).transpose()?.unwrap_or_default();
    Options { threads: common.threads(), ..Options::default() }.install(|sandbox| {
        let plugins = Plugins { sandbox, lake: lake.as_ref(), head: &head };
        let references =
            reference.map_or_else(|| plugins.all(), |reference| vec![reference.clone()]);
        references
            .par_iter()
            .map(|reference| Ok(plugins.load(reference)?.descriptor.clone()))
            .collect()
    })
}

pub fn list(common: &Common, out: &mut dyn Write) -> Result<()> {
    let plugins = describe(common, None)?;
    if common.json {
        return text::json(&plugins, out);
    }
    let rows = plugins.into_iter().map(|plugin| {
        let origin =
            if Reference::Digest(plugin.sha256).builtin().is_some() { "built in" } else { "lake" };
        [
            plugin.name,
            plugin.version.to_string(),
            plugin.world.to_string(),
            origin.into(),
            plugin.summary,
        ]
    });
    Ok(writeln!(
        out,
        "{}",
        text::table(&["name", "version", "kind", "from", "summary"], &[], rows)
    )?)
}

pub fn info(common: &Common, reference: &Reference, out: &mut dyn Write) -> Result<()> {
    let plugin = &describe(common, Some(reference))?[0];
    if common.json {
        return text::json(plugin, out);
    }
    writeln!(out, "{plugin}, a {}: {}\n", plugin.world, safe(&plugin.summary))?;
    writeln!(out, "sha256      {}\nlicence     {}", plugin.sha256, safe(&plugin.license))?;
    if !plugin.extensions.is_empty() {
        writeln!(out, "extensions  {}", safe(&plugin.extensions.join(", ")))?;
    }
    for (name, schema) in plugin.settings() {
        let (about, schema) = (schema, referred(&plugin.settings_schema, schema));
        let types =
            Some(schema::types(schema)).filter(|types| !types.is_empty()).unwrap_or(vec!["JSON"]);
        let options =
            schema.get("oneOf").or(schema.get("enum")).and_then(|options| options.as_array());
        let options = options
            .into_iter()
            .flatten()
            .filter_map(|option| option.get("const").unwrap_or(option).as_str());
        let types = Some(options.collect::<Vec<_>>())
            .filter(|options| !options.is_empty())
            .unwrap_or(types);
        let default =
            about.get("default").map(|value| format!(", default {value}")).unwrap_or_default();
        writeln!(
            out,
            "\n{}",
            safe(&format!("{}.{name}: {}{default}", plugin.name, types.join(" or ")))
        )?;
        let description = about["description"].as_str().unwrap_or_default();
        description.lines().try_for_each(|line| writeln!(out, "  {}", safe(line)))?;
    }
    Ok(())
}

/// The rules of a setting that refers to them, as one that is optional may do.
fn referred<'a>(whole: &'a Value, setting: &'a Value) -> &'a Value {
    let reference = setting["$ref"].as_str().or(setting["anyOf"][0]["$ref"].as_str());
    reference.and_then(|reference| whole.pointer(reference.strip_prefix('#')?)).unwrap_or(setting)
}
