//! Builds a Rust project with the author's own cargo.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::flags::{FLAGS, TARGET};
use super::project::run;
use crate::problem::refusal;

const INSTALL: &str = "curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- --target wasm32-unknown-unknown";

#[derive(Deserialize)]
pub struct Manifest {
    pub package: Package,
}

#[derive(Deserialize)]
pub struct Package {
    pub name: String,
}

/// Gives the compiler's folder.
fn require_target(folder: &Path) -> Result<PathBuf> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    let asked = run(rustc.args(["--print", "sysroot"]).current_dir(folder), INSTALL)?;
    ensure!(asked.status.success(), "rustc does not run");
    let sysroot = PathBuf::from(String::from_utf8_lossy(&asked.stdout).trim());
    if sysroot.join("lib/rustlib").join(TARGET).is_dir() {
        return Ok(sysroot);
    }
    let hint = match sysroot.join("conda-meta").is_dir() {
        true => format!("run `conda install --channel conda-forge rust-std-{TARGET}`"),
        false => format!("run `rustup target add {TARGET}`"),
    };
    Err(refusal(format!("Rust's target {TARGET} is not installed"), hint))
}

pub fn build(folder: &Path) -> Result<Vec<u8>> {
    let sysroot = require_target(folder)?;
    // Panics name source files, and the author's own folders are no one else's business.
    let home = env::home_dir();
    let crates =
        env::var_os("CARGO_HOME").map(PathBuf::from).or(home.as_ref().map(|it| it.join(".cargo")));
    let folders =
        [(home, "home"), (crates, "crates"), (Some(sysroot), "rust"), (Some(folder.into()), "")];
    let remaps = folders
        .into_iter()
        .filter_map(|(from, to)| Some(format!("--remap-path-prefix={}={to}", from?.display())));
    let flags = Vec::from_iter(FLAGS.map(String::from).into_iter().chain(remaps));

    let mut cargo = Command::new("cargo");
    cargo.args(["build", "--release", "--lib", "--target", TARGET]);
    cargo.arg("--message-format=json-render-diagnostics").current_dir(folder);
    let built = run(cargo.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f")), INSTALL)?;
    ensure!(built.status.success(), "the plugin did not compile");
    let messages =
        serde_json::Deserializer::from_slice(&built.stdout).into_iter::<Value>().flatten();
    let files = messages.filter_map(|message| message["filenames"].as_array().cloned()).flatten();
    let modules = files
        .filter_map(|file| file.as_str().filter(|it| it.ends_with(".wasm")).map(PathBuf::from));
    let module = modules.last().ok_or_else(|| {
        refusal(
            "cargo built no WebAssembly",
            "Cargo.toml needs `crate-type = [\"cdylib\"]` under `[lib]`",
        )
    })?;
    let module =
        std::fs::read(&module).with_context(|| format!("cannot read {}", module.display()))?;
    let encode =
        || wit_component::ComponentEncoder::default().module(&module)?.validate(true).encode();
    encode().map_err(|error| {
        refusal(
            format!("what was built makes no component: {}", crate::problem::explain(&error)),
            "a dependency may want JavaScript or an operating system; switch off that feature of it",
        )
    })
}
