//! A plugin's folder, in either language, and the component that is built from it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;

use super::{kit, python, rust};
use crate::problem::refusal;
use crate::sandbox::{self, Plugin, Sandbox};

/// Folders that no build reads, beside hidden ones, registries and lakes.
const NOT_SOURCE: [&str; 4] = ["samples", "target", "venv", "__pycache__"];

pub struct Project {
    pub folder: PathBuf,
    pub name: String,
    python: Option<python::Manifest>,
}

impl Project {
    pub fn open(folder: &Path) -> Result<Self> {
        let (cargo, pyproject) = (folder.join("Cargo.toml"), folder.join("pyproject.toml"));
        let (name, python) = if cargo.exists() {
            (read_toml::<rust::Manifest>(&cargo)?.package.name, None)
        } else if pyproject.exists() {
            let manifest: python::Manifest = read_toml(&pyproject)?;
            (manifest.project.name.clone(), Some(manifest))
        } else {
            return Err(refusal(
                format!(
                    "there is no Cargo.toml or pyproject.toml in {}",
                    std::path::absolute(folder)?.display()
                ),
                "go to a plugin's folder, or make one with `fieldlake plugin new NAME --lang rust`",
            ));
        };
        check_name(&name)?;
        Ok(Self { folder: folder.canonicalize()?, name, python })
    }

    pub fn component(&self) -> PathBuf {
        self.folder.join(format!("{}.wasm", self.name))
    }

    /// cargo decides for itself. Python builds are slow and never give the same bytes, so one stands
    /// until a file that it might read is newer.
    pub fn needs_building(&self) -> Result<bool> {
        let (Some(_), Ok(built)) = (&self.python, fs::metadata(self.component())) else {
            return Ok(true);
        };
        Ok(has_newer(&self.folder, built.modified()?)?)
    }

    /// Writes the component, once it has loaded and its descriptor is sound. The compiler's
    /// messages go to standard error.
    pub fn build(&self, sandbox: &Arc<Sandbox>) -> Result<Plugin> {
        let bytes = match &self.python {
            Some(manifest) => python::build(&self.folder, manifest)?,
            None => rust::build(&self.folder)?,
        };
        let plugin = Plugin::load(sandbox, bytes.into()).context("what was built is no plugin")?;
        kit::require_soundness(&plugin.descriptor)?;
        let path = self.component();
        fs::write(&path, &plugin.bytes)
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(plugin)
    }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    if sandbox::is_name(name) {
        return Ok(());
    }
    Err(refusal(
        format!("a plugin cannot be named {name:?}"),
        format!("a name is {}", sandbox::NAME_RULE),
    ))
}

fn read_toml<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let text =
        fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    toml::from_str(&text).map_err(|error: toml::de::Error| {
        let line = text[..error.span().map_or(0, |span| span.start)].matches('\n').count() + 1;
        anyhow::anyhow!("{}, line {line}: {}", path.display(), error.message())
    })
}

fn has_newer(folder: &Path, than: SystemTime) -> std::io::Result<bool> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let newer = match entry.file_type()?.is_dir() {
            _ if name.starts_with('.') || name.ends_with(".wasm") || name.ends_with(".md") => false,
            true if [".lock", "ledger"].iter().any(|it| entry.path().join(it).exists()) => false,
            true => !NOT_SOURCE.contains(&&*name) && has_newer(&entry.path(), than)?,
            false => {
                fs::metadata(entry.path()).and_then(|it| it.modified()).is_ok_and(|it| it > than)
            }
        };
        if newer {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Runs a tool whose messages are for the author. `install` is the command that installs it.
pub(super) fn run(command: &mut Command, install: &str) -> Result<Output> {
    let tool = command.get_program().to_string_lossy().into_owned();
    match command.stdin(Stdio::null()).stderr(Stdio::inherit()).output() {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => {
            Err(refusal(format!("{tool} is not installed"), format!("run `{install}`")))
        }
        ran => ran.with_context(|| format!("cannot run {tool}")),
    }
}
