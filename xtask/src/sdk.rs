//! The Rust SDK as an archive, which `fieldlake plugin new` unpacks into an author's project.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use toml::{Table, Value};

/// Puts the workspace's values in place of each `workspace = true`.
fn inherit(table: &mut Table, shared: &Table) {
    for (key, value) in table {
        let Value::Table(inner) = value else { continue };
        match inner.contains_key("workspace") {
            true => *value = shared[key].clone(),
            false => inherit(inner, shared),
        }
    }
}

fn manifest(root: &Path) -> Result<String> {
    let read = |path| anyhow::Ok(fs::read_to_string(root.join(path))?.parse::<Table>()?);
    let (workspace, mut own) = (read("Cargo.toml")?, read("plugins/sdk/Cargo.toml")?);
    let parts =
        ["package", "dependencies"].map(|part| workspace["workspace"][part].as_table().cloned());
    own.remove("lints");
    inherit(&mut own, &parts.into_iter().flatten().flatten().collect());
    Ok(own.to_string())
}

pub fn archive(root: &Path) -> Result<Vec<u8>> {
    let mut files = vec![
        ("Cargo.toml".to_owned(), manifest(root)?.into_bytes()),
        ("LICENSE-MIT".to_owned(), fs::read(root.join("LICENSE-MIT"))?),
    ];
    for entry in fs::read_dir(root.join("plugins/sdk/src"))? {
        let entry = entry?;
        let name = entry.file_name().into_string().ok().context("a file's name is not UTF-8")?;
        files.push((format!("src/{name}"), fs::read(entry.path())?));
    }
    files.sort();
    let mut archive = tar::Builder::new(Vec::new());
    for (path, bytes) in files {
        let mut header = tar::Header::new_ustar();
        header.set_size(bytes.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, path, &bytes[..])?;
    }
    Ok(archive.into_inner()?)
}
