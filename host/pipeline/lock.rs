//! `fieldlake.lock`: for each way that a pipeline names a plugin, the one component that it means.

use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::lake::ledger::Pin;
use crate::problem::refusal;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Lock {
    pub plugins: BTreeMap<String, Pin>,
}

impl Lock {
    /// Empty if there is no such file.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        serde_json::from_slice(&bytes).map_err(|error| {
            refusal(format!("{} is damaged: {error}", path.display()), "--upgrade writes it anew")
        })
    }

    /// The file is replaced whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || -> Result<()> {
            let folder = path.parent().unwrap_or(Path::new("."));
            let mut draft =
                tempfile::Builder::new().make_in(folder, |at| std::fs::File::create_new(at))?;
            writeln!(draft, "{}", serde_json::to_string_pretty(self)?)?;
            draft.as_file().sync_all()?;
            draft.persist(path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }
}
