//! `plugin new`: a working project, with the interface and the SDK that it needs.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use super::project::check_name;
use crate::problem::refusal;
use crate::registry::Reference;
use crate::sandbox::World;

/// Written by `cargo xtask plugins`, since a package can hold no other package's folder.
const RUST_SDK: &[u8] = include_bytes!("../../registry/sdk-rust.tar");

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
}

macro_rules! template {
    ($file:literal) => {
        include_str!(concat!("templates/", $file))
    };
}

macro_rules! copies {
    ($($path:literal),*) => {
        [$(($path, include_str!(concat!("../../", $path)))),*]
    };
}

fn files(language: Language, kind: World) -> Vec<(&'static str, &'static str)> {
    let (rust, python, samples) = match kind {
        World::Decoder => (
            template!("rust/decoder.rs"),
            template!("python/decoder.py"),
            [
                ("samples/first.volts", template!("samples/first.volts")),
                ("samples/first.volts.expected", template!("samples/decoder.expected")),
            ],
        ),
        World::Transform => (
            template!("rust/transform.rs"),
            template!("python/transform.py"),
            [
                ("samples/first.csv", template!("samples/first.csv")),
                ("samples/first.csv.expected", template!("samples/transform.expected")),
            ],
        ),
        World::Model => (
            template!("rust/model.rs"),
            template!("python/model.py"),
            [
                ("samples/first.csv", template!("samples/first.csv")),
                ("samples/first.csv.expected", template!("samples/model.expected")),
            ],
        ),
    };
    let mut files = vec![
        ("README.md", template!("README.md")),
        (".gitignore", "/*.wasm\n/.venv\n/target\n__pycache__\n"),
        (".gitattributes", "samples/** -text\n"),
    ];
    files.extend(samples.into_iter().chain(copies!("wit/plugin.wit")));
    match language {
        Language::Rust => {
            files.extend([("Cargo.toml", template!("rust/Cargo.toml.in")), ("src/lib.rs", rust)]);
        }
        Language::Python => {
            files.extend([
                ("pyproject.toml", template!("python/pyproject.toml.in")),
                ("plugin.py", python),
            ]);
            files.extend(copies!(
                "sdk/python/fieldlake_sdk/__init__.py",
                "sdk/python/fieldlake_sdk/columns.py",
                "sdk/python/fieldlake_sdk/component.py",
                "sdk/python/fieldlake_sdk/settings.py",
                "sdk/python/fieldlake_sdk/wire.py"
            ));
        }
    }
    files
}

/// Makes the folder, whose name is the plugin's. It changes no file that is there.
pub fn create(folder: &Path, language: Language, kind: World) -> Result<()> {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    check_name(&name)?;
    if Reference::Name(name.to_string(), None).builtin().is_some() {
        return Err(refusal(
            format!("`{name}` is the name of a built-in plugin"),
            "choose another",
        ));
    }
    if fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(refusal(format!("{} is not empty", folder.display()), "choose another name"));
    }
    let source = if language == Language::Rust { "src/lib.rs" } else { "plugin.py" };
    let write = || -> std::io::Result<()> {
        for (path, text) in files(language, kind) {
            let text = text.replace("{{name}}", &name).replace("{{kind}}", &kind.to_string());
            let path = folder.join(path);
            fs::create_dir_all(path.parent().expect("it lies in the folder"))?;
            fs::write(path, text.replace("{{source}}", source))?;
        }
        if language == Language::Rust {
            let mut sdk = tar::Archive::new(RUST_SDK);
            sdk.set_preserve_mtime(false);
            sdk.unpack(folder.join("sdk/rust"))?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write in {}", folder.display()))
}
