//! Why some bytes cannot run here: what they need, what this host has, and what to do.

use anyhow::Result;
use semver::Version;

use crate::problem::{explain, refusal};

/// The package in `wit/plugin.wit`.
const PACKAGE: &str = "fieldlake:plugin";
const VERSION: Version = Version::new(1, 0, 0);
const INTERFACES: [&str; 4] = ["types", "table", "input", "output"];
const WASI: [&str; 6] = ["cli", "clocks", "filesystem", "io", "random", "sockets"];

const REBUILD: &str = "its author can build it for this interface with `fieldlake plugin build`";

pub fn check_header(bytes: &[u8]) -> Result<()> {
    let hint = match bytes {
        [0, b'a', b's', b'm', _, _, 1, 0, ..] => return Ok(()),
        [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
            return Err(refusal(
                format!(
                    "it is a plain WebAssembly module, and this host runs components of {PACKAGE}@{VERSION}"
                ),
                "`fieldlake plugin build` makes a component of a project; so does `wasm-tools component new`",
            ));
        }
        _ if bytes.starts_with(b"version https://git-lfs") => {
            "it is a Git LFS pointer: run `git lfs pull`"
        }
        _ => "a plugin is the .wasm file that `fieldlake plugin build` writes",
    };
    Err(refusal("it is not WebAssembly", hint))
}

pub fn uncompilable(error: &anyhow::Error) -> anyhow::Error {
    refusal(
        format!("it is damaged, or needs what this host lacks: {:.400}", explain(error)),
        "this host has WebAssembly with SIMD, and no threads, 64-bit memory, garbage collection or async; copy the file again, or have it built without those",
    )
}

/// `package`, `interface` and version of `package/interface@version`.
fn parts(import: &str) -> Option<(&str, &str, Version)> {
    let (path, version) = import.split_once('@')?;
    let (package, interface) = path.split_once('/')?;
    Some((package, interface, version.parse().ok()?))
}

fn is_offered(import: &str) -> bool {
    parts(import).is_some_and(|(package, interface, version)| match package.split_once(':') {
        Some(("wasi", part)) => WASI.contains(&part) && (version.major, version.minor) == (0, 2),
        _ => package == PACKAGE && INTERFACES.contains(&interface),
    })
}

/// For a component that does not link, or lacks the exports of a world.
pub fn unlinkable(imports: &[String], error: &anyhow::Error) -> anyhow::Error {
    let own = imports.iter().filter_map(|import| parts(import)).filter(|it| it.0 == PACKAGE);
    if let Some(version) = own.map(|it| it.2).find(|version| *version != VERSION) {
        let hint = match version > VERSION {
            true => format!("install a newer fieldlake; or {REBUILD}"),
            false => REBUILD.into(),
        };
        return refusal(
            format!("it needs {PACKAGE}@{version}, and this host has {PACKAGE}@{VERSION}"),
            hint,
        );
    }
    let lacking = Vec::from_iter(imports.iter().map(String::as_str).filter(|it| !is_offered(it)));
    if lacking.is_empty() {
        return refusal(
            format!("it does not fit {PACKAGE}@{VERSION}: {:.400}", explain(error)),
            REBUILD,
        );
    }
    refusal(
        format!(
            "it needs {:.400}, and this host has only {PACKAGE}@{VERSION} and an empty WASI 0.2",
            lacking.join(", ")
        ),
        "a plugin gets its input and its settings, and nothing else; its author can build it without the library that imports that",
    )
}

#[test]
fn the_version_is_the_interfaces() {
    assert!(
        include_str!("../../wit/plugin.wit").contains(&format!("package {PACKAGE}@{VERSION};"))
    );
}
