//! `verify`: whether every stored byte is the one that the ledger vouches for.

mod files;
mod logs;
mod records;

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;

use crate::digest::{Digest, Prefix};
use crate::engine::Options;
use crate::lake::ledger::Version;
use crate::lake::{Blob, Lake, Snapshot};
use crate::signature::Signature;

#[derive(Default)]
pub struct Verify {
    /// A published digest, which some version must have.
    pub expect: Option<Prefix>,
    pub options: Options,
}

#[derive(Debug, Default, Serialize)]
pub struct Verified {
    /// The newest version, and the SHA-256 of its record.
    pub version: Version,
    pub digest: Option<Digest>,
    /// The version that has the expected digest.
    pub expected: Option<Version>,
    /// What was hashed, apart from the ledger and the Delta logs.
    pub files: u64,
    pub bytes: u64,
    pub findings: Vec<Finding>,
    pub notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    /// Within the lake.
    pub path: String,
    /// Such as `is missing`.
    pub problem: String,
    /// The first and the last version that it touches, if any.
    pub versions: Option<[Version; 2]>,
    pub tables: BTreeSet<String>,
    /// For a raw file, the paths of the inputs whose bytes are lost.
    pub inputs: Vec<String>,
    pub hint: String,
}

const RESTORE: &str = "restore it from another copy of the lake";

impl Finding {
    fn new(path: &str, problem: impl Into<String>, hint: impl Into<String>) -> Self {
        let (path, problem, hint) = (path.into(), problem.into(), hint.into());
        Self { path, problem, versions: None, tables: BTreeSet::new(), inputs: Vec::new(), hint }
    }

    fn touches<'a>(
        self,
        versions: [Version; 2],
        tables: impl IntoIterator<Item = &'a String>,
    ) -> Self {
        Self { versions: Some(versions), tables: tables.into_iter().cloned().collect(), ..self }
    }
}

/// Damage is no error here: the findings tell of it.
pub fn verify(lake: &Lake, request: &Verify) -> Result<Verified> {
    request.options.on_pool(|| {
        let mut verified = Verified::default();
        let ledger = records::walk(lake, request.expect.as_ref(), &mut verified)?;
        files::check(lake, &ledger, &request.options, &mut verified)?;
        verified.findings.extend(false_signatures(lake, &ledger.head));
        for [_, last] in verified.findings.iter_mut().flat_map(|finding| &mut finding.versions) {
            *last = verified.version.min(*last);
        }
        Ok(verified)
    })
}

/// A damaged plugin is a finding of its own.
fn false_signatures(lake: &Lake, head: &Snapshot) -> impl Iterator<Item = Finding> {
    head.signatures.iter().filter_map(|(&digest, recorded)| {
        let bytes = lake.blob(Blob::Plugin, digest).ok()??;
        if Signature::check(&recorded.text, &bytes).is_ok_and(|found| found == *recorded) {
            return None;
        }
        let problem = format!("was not signed by {}, though the ledger says so", recorded.signer);
        let hint = "the ledger was forged, or the signature was altered before it was recorded";
        Some(Finding::new(&Blob::Plugin.path(digest), problem, hint))
    })
}
