//! The one compiler that plugins are built with, set up so that the same source gives the same
//! bytes in any folder and on any machine.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::flags::{FLAGS, TARGET};

const RUST: &str = "1.96.0";

pub fn output(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("could not run {command:?}"))?;
    ensure!(
        output.status.success(),
        "{command:?} failed:\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?.trim().into())
}

fn has_target(sysroot: &Path) -> bool {
    sysroot.join("lib/rustlib").join(TARGET).is_dir()
}

fn home() -> Result<PathBuf> {
    env::home_dir().context("there is no home folder")
}

/// rustup's if it has the target, else conda-forge's, installed on first use.
pub fn sysroot() -> Result<PathBuf> {
    let rustup = output(Command::new("rustup").args(["run", RUST, "rustc", "--print", "sysroot"]));
    if let Some(sysroot) = rustup.ok().map(PathBuf::from).filter(|sysroot| has_target(sysroot)) {
        return Ok(sysroot);
    }
    let prefix = home()?.join(format!(".cache/fieldlake-build/rust-{RUST}"));
    if !has_target(&prefix) {
        eprintln!("installing Rust {RUST} from conda-forge in {}", prefix.display());
        let mut create = Command::new("micromamba");
        create
            .args([
                "create",
                "--yes",
                "--override-channels",
                "--channel",
                "conda-forge",
                "--prefix",
            ])
            .arg(&prefix);
        output(create.args([format!("rust={RUST}"), format!("rust-std-{TARGET}={RUST}")]))
            .with_context(|| {
                format!(
                    "run `rustup toolchain install {RUST} --target {TARGET}`, or install micromamba"
                )
            })?;
    }
    Ok(prefix)
}

/// Builds one package as a core module. `dependencies` are the folders of all crates from registries.
pub fn build(root: &Path, target: &Path, package: &str, dependencies: &[&Path]) -> Result<PathBuf> {
    let sysroot = sysroot()?;
    let commit = output(Command::new(sysroot.join("bin/rustc")).arg("-vV"))?;
    let commit = commit
        .lines()
        .find_map(|line| line.strip_prefix("commit-hash: "))
        .context("rustc has no commit")?;
    let remap = |from: &Path, to: &str| format!("--remap-path-prefix={}={to}", from.display());
    let mut flags = Vec::from(FLAGS.map(String::from));
    flags.push(remap(root, ""));
    flags.extend(dependencies.iter().map(|folder| remap(folder, "crates")));
    // With the standard library's source installed, its local path would be used.
    flags.push(remap(&sysroot.join("lib/rustlib/src/rust"), &format!("/rustc/{commit}")));

    let mut cargo = Command::new(sysroot.join("bin/cargo"));
    for (name, _) in
        env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("CARGO_PROFILE_"))
    {
        cargo.env_remove(name);
    }
    cargo.args([
        "build",
        "--locked",
        "--profile",
        "plugin",
        "--target",
        TARGET,
        "--package",
        package,
    ]);
    cargo.arg("--target-dir").arg(target).current_dir(root);
    cargo
        .env("RUSTC", sysroot.join("bin/rustc"))
        .env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    ensure!(cargo.env("CARGO_INCREMENTAL", "0").status()?.success(), "{package} did not build");
    Ok(target.join(TARGET).join("plugin").join(package.replace('-', "_")).with_extension("wasm"))
}
