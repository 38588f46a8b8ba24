//! `plugin list` and `plugin info`.

use std::io::Write;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::settings;
use crate::cli::args::Common;
use crate::cli::text::{self, safe};
use crate::engine::{Options, Plugins};
use crate::lake::Lake;
use crate::registry::Reference;
use crate::sandbox::Descriptor;
use crate::signature::Signer;

#[derive(Serialize)]
pub struct Described {
    #[serde(flatten)]
    pub plugin: Descriptor,
    /// `built in`, a registry, `lake` or `file`.
    from: String,
    signer: Option<Signer>,
}

/// The plugin that `reference` names, or else all. A lake is not needed, but is looked in.
pub fn describe(common: &Common, reference: Option<&Reference>) -> Result<Vec<Described>> {
    let lake = Lake::find(&common.lake)?;
    let head = lake.as_ref().map(|lake| lake.snapshot(None)).transpose()?.unwrap_or_default();
    let options = Options { threads: common.threads(), ..Options::default() };
    options.install(|sandbox| {
        let plugins = Plugins { sandbox, added: &options.added, lake: lake.as_ref(), head: &head };
        let describe = |reference: &Reference| {
            let loaded = plugins.load(reference)?;
            let digest = Reference::Digest(loaded.descriptor.sha256);
            let from = match options.added.find(&digest)? {
                _ if digest.builtin().is_some() => "built in".into(),
                Some(addition) => addition.from,
                None if matches!(reference, Reference::File(_)) => "file".into(),
                None => "lake".into(),
            };
            let signer = loaded.signature.as_ref().map(|signature| signature.signer.clone());
            Ok(Described { plugin: loaded.descriptor.clone(), from, signer })
        };
        let references = reference.map_or_else(|| plugins.all(), |one| Ok(vec![one.clone()]))?;
        references.par_iter().map(describe).collect()
    })
}

pub fn list(common: &Common, out: &mut dyn Write) -> Result<()> {
    let plugins = describe(common, None)?;
    if common.json {
        return text::json(&plugins, out);
    }
    let rows = plugins.into_iter().map(|Described { plugin, from, .. }| {
        [plugin.name, plugin.version.to_string(), plugin.world.to_string(), from, plugin.summary]
    });
    let header = ["name", "version", "kind", "from", "summary"];
    Ok(writeln!(out, "{}", text::table(&header, &[], rows))?)
}

pub fn info(
    common: &Common,
    reference: &Reference,
    markdown: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let described = &describe(common, Some(reference))?[0];
    let Described { plugin, from, signer } = described;
    if common.json {
        return text::json(described, out);
    } else if markdown {
        return page(plugin, out);
    }
    writeln!(out, "{plugin}, a {}: {}\n", plugin.world, safe(&plugin.summary))?;
    writeln!(out, "sha256      {}\nlicence     {}", plugin.sha256, safe(&plugin.license))?;
    writeln!(out, "from        {}", safe(from))?;
    signer
        .iter()
        .try_for_each(|signer| writeln!(out, "signed by   {}", safe(&signer.to_string())))?;
    if !plugin.extensions.is_empty() {
        writeln!(out, "extensions  {}", safe(&plugin.extensions.join(", ")))?;
    }
    let mut entry = |title: String, about: &str| {
        writeln!(out, "\n{}", safe(&title))?;
        about.lines().try_for_each(|line| writeln!(out, "  {}", safe(line)))
    };
    for setting in settings::list(&plugin.settings_schema) {
        let default = setting.default.as_ref().map(|value| format!(", default {value}"));
        let note = if setting.required { ", required".into() } else { default.unwrap_or_default() };
        let takes = setting.takes().replace('`', "");
        entry(format!("{}.{}: {takes}{note}", plugin.name, setting.key), &setting.about)?;
    }
    for table in &plugin.tables {
        entry(format!("table {:?}", table.name), &table.about)?;
    }
    Ok(())
}

fn page(plugin: &Descriptor, out: &mut dyn Write) -> Result<()> {
    let Descriptor { name, world, summary, license, extensions, .. } = plugin;
    writeln!(out, "<!-- Written by `fieldlake plugin info {name} --markdown`. -->\n\n# {name}\n")?;
    let files = Vec::from_iter(extensions.iter().map(|it| format!("`.{it}`"))).join(", ");
    let files = if files.is_empty() { files } else { format!(" It looks at {files} files.") };
    let about = format!("{summary}. A {world}, under {license}.{files}");
    writeln!(out, "{}\n\n## Settings\n", inline(&about))?;
    let row = |cells: &[String]| {
        format!("| {} |", Vec::from_iter(cells.iter().map(|it| inline(it))).join(" | "))
    };
    let settings = settings::list(&plugin.settings_schema);
    let header = "| Setting | Takes | Default | Meaning |\n|---|---|---|---|";
    writeln!(out, "{}", if settings.is_empty() { "It has none." } else { header })?;
    for setting in settings {
        let default =
            setting.default.as_ref().map(|value| format!("`{value}`")).unwrap_or_default();
        let default = if setting.required { "required".into() } else { default };
        writeln!(
            out,
            "{}",
            row(&[format!("`{}`", setting.key), setting.takes(), default, setting.about])
        )?;
    }
    if !plugin.tables.is_empty() {
        writeln!(out, "\n## Tables\n\n| Table | Holds |\n|---|---|")?;
    }
    for table in &plugin.tables {
        let name =
            if table.name.is_empty() { "unnamed".into() } else { format!("`{}`", table.name) };
        writeln!(out, "{}", row(&[name, table.about.clone()]))?;
    }
    Ok(())
}

/// On one line, with code spans as its only markup that could do anything.
fn inline(text: &str) -> String {
    let text = safe(&Vec::from_iter(text.split_whitespace()).join(" ")).replace('|', "\\|");
    let spans = Vec::from_iter(text.split('`'));
    let is_code = |nth: usize| nth % 2 == 1 && nth + 1 < spans.len() && !spans[nth].is_empty();
    let (mut line, mut after_code) = (String::new(), false);
    for (nth, span) in spans.iter().enumerate() {
        line += &match is_code(nth) {
            true if after_code => format!(" `{span}`"),
            true => format!("`{span}`"),
            false => span
                .replace("\\|", "|")
                .replace('\\', "\\\\")
                .replace('|', "\\|")
                .replace('<', "&lt;")
                .replace('[', "\\["),
        };
        after_code = is_code(nth) || after_code && span.is_empty();
    }
    line
}

#[test]
fn a_plugins_words_stay_text_in_a_page() {
    assert_eq!(inline("a|b\n<i> `x<y|z` [l](u) `<b>"), r"a\|b &lt;i> `x<y\|z` \[l](u) &lt;b>");
}
