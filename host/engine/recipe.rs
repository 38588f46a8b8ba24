//! A source with its chain ready to run, and how the ledger records plugins.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::digest::Digest;
use crate::lake::ledger::{Pin, PinnedStep, Source};
use crate::lake::provenance::{Captures, FETCHED};
use crate::lake::{Blob, Lake, Snapshot};
use crate::sandbox::{Chain, Plugin, Step};
use crate::source::pattern::Pattern;

pub struct Recipe {
    pub name: Arc<str>,
    pub source: Source,
    pub chain: Chain,
    pub digest: Digest,
    /// Those of its origin.
    patterns: Vec<Pattern>,
    /// The data folder of this run.
    folder: String,
}

impl Recipe {
    pub fn new(name: &str, source: Source, chain: Chain, patterns: Vec<Pattern>) -> Self {
        let folder = source.origin.as_ref().map(|origin| origin.root.clone()).unwrap_or_default();
        Self { name: name.into(), digest: source.chain_digest(), source, chain, patterns, folder }
    }

    /// Whether the ledger should have it although it has had no input.
    pub fn is_awaited(&self) -> bool {
        self.source.expect_every.is_some()
    }

    pub fn decoder(&self) -> &Plugin {
        &self.chain.steps()[0].plugin
    }

    /// `None` for a path that none of its patterns matches.
    pub fn captures(&self, path: &str) -> Option<Captures> {
        let Some(origin) = self.source.origin.as_ref().filter(|_| !path.starts_with(FETCHED))
        else {
            return Some(Captures::new());
        };
        let (whole, roots) = (
            self.locate(path),
            [&self.folder, &origin.root].into_iter().chain(&origin.other_roots),
        );
        let within = roots.filter_map(|root| whole.strip_prefix(root).ok()?.to_str());
        within
            .chain([path])
            .find_map(|path| self.patterns.iter().find_map(|pattern| pattern.captures(path)))
    }

    /// Where an input's file is, or was.
    pub fn locate(&self, path: &str) -> PathBuf {
        let origin = self.source.origin.as_ref().filter(|_| !path.starts_with(FETCHED));
        Path::new(origin.map_or("", |origin| &origin.root)).join(path)
    }
}

pub fn pin(plugin: &Plugin) -> Pin {
    let descriptor = &plugin.descriptor;
    Pin {
        name: descriptor.name.clone(),
        version: descriptor.version.clone(),
        sha256: descriptor.sha256,
    }
}

/// `chosen` are the settings that the user gave.
pub fn pinned(step: &Step, chosen: Vec<String>) -> PinnedStep {
    let Step { plugin, settings, on, keep } = step.clone();
    PinnedStep {
        plugin: pin(&plugin),
        signature: plugin.signature.clone(),
        settings,
        chosen,
        on,
        keep,
    }
}

/// Stores those that no version refers to yet. A file that is there already may be about to be collected.
pub fn keep_plugins(lake: &Lake, head: &Snapshot, steps: &[Step]) -> Result<()> {
    let mut new =
        steps.iter().map(|step| &step.plugin).filter(|plugin| !head.plugins.contains(&pin(plugin)));
    new.try_for_each(|plugin| lake.keep(Blob::Plugin, plugin.descriptor.sha256, &plugin.bytes))
}
