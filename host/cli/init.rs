//! `init`: writes a starter pipeline, and the JSON Schema that helps an editor with it.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use super::args::Common;
use super::{plugin, text};
use crate::engine::{self, Draft, Options};
use crate::pipeline::{FILE_NAME, json_schema};
use crate::problem::refusal;

const SCHEMA_NAME: &str = "fieldlake.schema.json";

pub fn schema(common: &Common, out: &mut dyn Write) -> Result<()> {
    let mut plugins =
        Vec::from_iter(plugin::describe(common, None)?.into_iter().map(|it| it.plugin));
    plugins.sort_by(|a, b| (&a.name, &b.version).cmp(&(&b.name, &a.version)));
    plugins.dedup_by(|later, first| later.name == first.name);
    text::json(&json_schema(&plugins), out)
}

pub fn run(common: &Common, data: &Path, out: &mut dyn Write) -> Result<()> {
    if Path::new(FILE_NAME).exists() {
        return Err(refusal(
            format!("{FILE_NAME} is already here"),
            "move it aside, or work in another folder",
        ));
    }
    let options = Options { threads: common.threads(), ..Options::default() };
    let starter = engine::starter(data, &common.lake, SCHEMA_NAME, &options)?;
    let mut help = Vec::new();
    schema(common, &mut help)?;
    fs::write(SCHEMA_NAME, help).with_context(|| format!("cannot write {SCHEMA_NAME}"))?;
    let written =
        File::create_new(FILE_NAME).and_then(|mut file| file.write_all(starter.text.as_bytes()));
    written.with_context(|| format!("cannot write {FILE_NAME}"))?;
    if common.json {
        return text::json(
            &serde_json::json!({"sources": starter.sources, "unclaimed": starter.unclaimed}),
            out,
        );
    }
    let row = |Draft { name, decoder, patterns, files }| {
        let more = if patterns.len() > 1 { ", …" } else { "" };
        [name, text::number(files as u64), decoder, patterns[0].clone() + more]
    };
    writeln!(out, "Wrote {FILE_NAME}, and {SCHEMA_NAME} for your editor.\n")?;
    writeln!(
        out,
        "{}\n",
        text::table(
            &["source", "files", "decoder", "pattern"],
            &[1],
            starter.sources.into_iter().map(row)
        )
    )?;
    if starter.unclaimed > 0 {
        writeln!(
            out,
            "Left out {} that no decoder claims.",
            text::count(starter.unclaimed as u64, "file")
        )?;
    }
    Ok(writeln!(out, "Look it over, then: fieldlake run")?)
}
