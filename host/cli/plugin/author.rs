//! `plugin new`, `plugin build` and `plugin test`.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indicatif::DecimalBytes;
use serde_json::json;

use super::TestArgs;
use crate::author::kit::{self, Trial, Verdict};
use crate::author::{self, Language, Project};
use crate::cli::args::Common;
use crate::cli::text::{self, safe};
use crate::engine::{Options, Plugins};
use crate::lake::Snapshot;
use crate::sandbox::{Limits, Plugin, World};

/// For work that needs no lake.
pub fn with_plugins<T: Send>(
    common: &Common,
    limits: Limits,
    work: impl FnOnce(&Plugins) -> Result<T> + Send,
) -> Result<T> {
    let options = Options { threads: common.threads(), limits, ..Options::default() };
    let (added, head) = (&options.added, &Snapshot::default());
    options.install(|sandbox| work(&Plugins { sandbox, added, lake: None, head }))
}

pub fn new(
    common: &Common,
    folder: &Path,
    language: Language,
    kind: World,
    out: &mut dyn Write,
) -> Result<()> {
    author::create(folder, language, kind)?;
    if common.json {
        return text::json(&json!({"folder": folder, "kind": kind}), out);
    }
    let folder = folder.to_string_lossy();
    let folder = safe(&folder);
    Ok(writeln!(
        out,
        "Made a {kind} in {folder}. Its README.md says what to change.\n\nTry: cd {folder} && fieldlake plugin test"
    )?)
}

fn compile(project: &Project, plugins: &Plugins) -> Result<Plugin> {
    text::tell(&format!("Building {}…", project.name));
    project.build(plugins.sandbox)
}

pub fn build(common: &Common, folder: &Path, out: &mut dyn Write) -> Result<()> {
    let project = Project::open(folder)?;
    let plugin = with_plugins(common, Limits::default(), |plugins| compile(&project, plugins))?;
    let (own, path) = (&plugin.descriptor, text::path(&project.component().to_string_lossy()));
    if common.json {
        return text::json(&json!({"path": project.component(), "plugin": own}), out);
    }
    let size = DecimalBytes(plugin.bytes.len() as u64);
    Ok(writeln!(out, "Built {own}, a {}, as {} ({size}).", own.world, safe(&path))?)
}

/// The plugin of a folder, a file or a name, and where its samples are.
pub fn subject(text: &str, plugins: &Plugins) -> Result<(Plugin, PathBuf)> {
    let (reference, folder) = if Path::new(text).is_dir() {
        let project = Project::open(Path::new(text))?;
        if project.needs_building()? {
            return Ok((compile(&project, plugins)?, project.folder.join("samples")));
        }
        (crate::registry::Reference::File(project.component()), project.folder)
    } else {
        (text.parse()?, Path::new(text).with_file_name(""))
    };
    let plugin = Arc::unwrap_or_clone(plugins.load(&reference)?);
    Ok((plugin.signed(None), folder.join("samples")))
}

pub fn test(common: &Common, args: &TestArgs, out: &mut dyn Write) -> Result<bool> {
    let verdict = with_plugins(common, args.limits.into(), |plugins| {
        let (plugin, samples) = subject(&args.plugin, plugins)?;
        let samples = args.samples.clone().unwrap_or(samples);
        kit::test(
            plugin,
            plugins,
            &Trial { samples, update: args.update, damaged_copies: args.mutations },
        )
    })?;
    print(common, &verdict, out)?;
    Ok(verdict.passed())
}

pub fn print(common: &Common, verdict: &Verdict, out: &mut dyn Write) -> Result<()> {
    if common.json {
        return text::json(verdict, out);
    }
    for check in &verdict.checks {
        let mark = if check.passed { "ok  " } else { "FAIL" };
        writeln!(out, "{mark}  {}: {}", safe(&check.subject), safe(&check.message))?;
        check.details.iter().try_for_each(|line| writeln!(out, "        {}", safe(line)))?;
    }
    let rows = verdict.usage.iter().map(|usage| {
        [
            usage.sample.clone(),
            DecimalBytes(usage.bytes as u64).to_string(),
            format!("{:.2} ms", usage.seconds * 1e3),
            format!("{:.2} MB/s", usage.bytes as f64 / 1e6 / usage.seconds),
            DecimalBytes(usage.peak_memory).to_string(),
        ]
    });
    if let Some(seconds) = verdict.start_seconds {
        let header = ["sample", "size", "time", "throughput", "peak memory"];
        writeln!(out, "\n{}", text::table(&header, &[1, 2, 3, 4], rows))?;
        writeln!(out, "An instance starts in {:.2} ms.", seconds * 1e3)?;
    }
    let (plugin, all) = (&verdict.plugin, text::count(verdict.checks.len() as u64, "check"));
    match verdict.checks.iter().filter(|check| !check.passed).count() {
        0 => Ok(writeln!(out, "\n{plugin} passes all {all}.")?),
        failed => Ok(writeln!(out, "\n{plugin} fails {failed} of {all}.")?),
    }
}
