//! Builds a Python project with componentize-py, which puts an interpreter in the component.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use super::project::run;
use crate::problem::refusal;
use crate::sandbox::World;

const TOOL: &str = "componentize-py";
/// Each release lays out the bindings that the SDK imports in its own way.
const RELEASE: &str = "0.26";

#[derive(Deserialize)]
pub struct Manifest {
    pub project: About,
    tool: Tools,
}

#[derive(Serialize, Deserialize)]
pub struct About {
    pub name: String,
    version: String,
    description: String,
    license: String,
}

#[derive(Deserialize)]
struct Tools {
    fieldlake: Own,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Own {
    kind: World,
}

pub fn build(folder: &Path, manifest: &Manifest) -> Result<Vec<u8>> {
    // The project's own environment serves without being activated, and gives its packages.
    let environment = Some(folder.join(".venv")).filter(|it| it.is_dir());
    let program =
        environment.iter().flat_map(|it| ["bin", "Scripts"].map(|bin| it.join(bin).join(TOOL)));
    let program =
        program.into_iter().find(|it| it.with_extension(std::env::consts::EXE_EXTENSION).exists());
    let tool = || {
        let mut tool = Command::new(program.clone().unwrap_or(PathBuf::from(TOOL)));
        tool.current_dir(folder).envs(environment.iter().map(|it| ("VIRTUAL_ENV", it)));
        tool
    };
    let place = folder.to_string_lossy().replace('\'', r"'\''");
    let install = format!(
        "cd '{place}' && python3 -m venv .venv && .venv/bin/pip install '{TOOL}~={RELEASE}.0'"
    );
    let found =
        String::from_utf8_lossy(&run(tool().arg("--version"), &install)?.stdout).into_owned();
    if !found.starts_with(&format!("{TOOL} {RELEASE}.")) {
        let message = format!("the SDK needs {TOOL} {RELEASE}, and found {}", found.trim());
        return Err(refusal(message, format!("run `{install}`")));
    }

    let (scratch, kind) = (tempfile::tempdir()?, manifest.tool.fieldlake.kind.to_string());
    // JSON of texts alone is Python too.
    let about = serde_json::to_string(&manifest.project)?;
    let entry = format!("from fieldlake_sdk.component import export\nexport({kind:?}, {about})\n");
    std::fs::write(scratch.path().join("fieldlake_entry.py"), entry)?;
    let component = scratch.path().join("component.wasm");
    let mut tool = tool();
    tool.args(["--quiet", "--no-default-registries", "--wit-path", "wit", "--world", &kind]);
    tool.args(["componentize", "fieldlake_entry", "-p", ".", "-p", "sdk/python", "-p"]);
    let built = run(tool.arg(scratch.path()).arg("--output").arg(&component), &install)?;
    ensure!(built.status.success(), "the plugin did not build");
    Ok(std::fs::read(component)?)
}
