//! Builds the plugins as components, and keeps `registry/` and `tests/plugins/` up to date.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{flags, sdk, toolchain};

#[derive(Deserialize)]
struct Workspace {
    packages: Vec<Package>,
    target_directory: PathBuf,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    description: Option<String>,
    source: Option<String>,
    manifest_path: PathBuf,
    targets: Vec<Target>,
}

#[derive(Deserialize)]
struct Target {
    crate_types: Vec<String>,
}

/// An entry of `registry/index.json`, which lists each plugin's builds oldest first.
#[derive(Serialize, Deserialize)]
struct Build {
    name: String,
    version: String,
    summary: String,
    sha256: String,
    file: String,
}

impl Workspace {
    fn load(root: &Path) -> Result<Self> {
        let mut metadata = Command::new(env!("CARGO"));
        metadata.args(["metadata", "--format-version", "1", "--filter-platform", flags::TARGET]);
        Ok(serde_json::from_str(&toolchain::output(metadata.current_dir(root))?)?)
    }

    fn component(&self, root: &Path, name: &str) -> Result<Vec<u8>> {
        let fetched = self.packages.iter().filter(|package| package.source.is_some());
        let folders: BTreeSet<&Path> =
            fetched.filter_map(|package| package.manifest_path.parent()?.parent()).collect();
        let module =
            toolchain::build(root, &self.target_directory, name, &Vec::from_iter(folders))?;
        wit_component::ComponentEncoder::default()
            .module(&fs::read(module)?)?
            .validate(true)
            .encode()
    }
}

/// Builds one plugin to try out, and releases nothing.
pub fn build(root: &Path, name: &str) -> Result<()> {
    let workspace = Workspace::load(root)?;
    let path = workspace.target_directory.join(name).with_extension("wasm");
    fs::write(&path, workspace.component(root, name)?)?;
    println!("{}", path.display());
    Ok(())
}

fn is_decoder(component: &[u8]) -> Result<bool> {
    let decoded = wit_component::decode(component)?;
    let mut worlds = decoded.resolve().worlds.iter();
    let named = |key| decoded.resolve().name_world_key(key) == "decode";
    Ok(worlds.any(|(_, world)| world.exports.keys().any(named)))
}

pub fn run(root: &Path, check: bool) -> Result<()> {
    let workspace = Workspace::load(root)?;
    let own = workspace.packages.iter().filter(|package| package.source.is_none());
    let mut index: Vec<Build> =
        serde_json::from_slice(&fs::read(root.join("registry/index.json"))?)?;
    let mut files = Vec::new();
    let mut embedded = String::from("// Written by `cargo xtask plugins`.\n&[\n");
    let is_plugin =
        |package: &&Package| package.targets.iter().any(|target| target.crate_types == ["cdylib"]);
    for Package { name, version, description, manifest_path, .. } in own.filter(is_plugin) {
        let component = workspace.component(root, name)?;
        if manifest_path.starts_with(root.join("tests")) {
            files.push((format!("tests/plugins/{name}.wasm"), component));
            continue;
        }
        let file = format!("{name}-{version}.wasm");
        let decoder = is_decoder(&component)?;
        embedded += &format!(
            "    Builtin {{ name: {name:?}, version: {version:?}, decoder: {decoder}, bytes: include_bytes!({file:?}) }},\n"
        );
        let sha256 = hex::encode(Sha256::digest(&component));
        refuse_to_change_a_release(root, &file, &component)?;
        files.push((format!("registry/{file}"), component));
        index.retain(|build| build.file != file);
        let summary = description.clone().unwrap_or_default();
        index.push(Build { name: name.clone(), version: version.clone(), summary, sha256, file });
    }
    index.sort_by(|a, b| a.name.cmp(&b.name));
    files.push((
        "registry/index.json".into(),
        (serde_json::to_string_pretty(&index)? + "\n").into(),
    ));
    files.push(("registry/sdk-rust.tar".into(), sdk::archive(root)?));
    files.push(("registry/embedded.rs".into(), (embedded + "]\n").into()));

    for (path, bytes) in files {
        if fs::read(root.join(&path)).is_ok_and(|found| found == bytes) {
            println!("unchanged  {path}");
        } else {
            ensure!(!check, "{path} is not what the source builds; run `cargo xtask plugins`");
            fs::write(root.join(&path), bytes)?;
            println!("written    {path}");
        }
    }
    Ok(())
}

/// A name and version stand for one set of bytes, from the moment that they are committed.
fn refuse_to_change_a_release(root: &Path, file: &str, bytes: &[u8]) -> Result<()> {
    let committed = Command::new("git")
        .args(["show", &format!("HEAD:./registry/{file}")])
        .current_dir(root)
        .output();
    if committed.is_ok_and(|committed| committed.status.success() && committed.stdout != bytes) {
        bail!(
            "registry/{file} is committed and the source now builds other bytes; give the plugin a new version"
        );
    }
    Ok(())
}
