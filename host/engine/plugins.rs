//! Finds and loads plugins: from the lake first, then from the binary, or from a file.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;

use crate::digest::Digest;
use crate::lake::{Blob, Lake, Snapshot};
use crate::problem::{choices, refusal};
use crate::registry::{BUILTINS, Reference};
use crate::sandbox::{Plugin, Sandbox};

pub struct Plugins<'a> {
    pub sandbox: &'a Arc<Sandbox>,
    pub lake: Option<&'a Lake>,
    pub head: &'a Snapshot,
}

impl Plugins<'_> {
    pub fn load(&self, reference: &Reference) -> Result<Arc<Plugin>> {
        let plugin = Plugin::load(self.sandbox, self.bytes(reference)?);
        Ok(Arc::new(plugin.with_context(|| format!("cannot load the plugin {reference}"))?))
    }

    /// Every built-in plugin, then any other that the lake has ever applied.
    pub fn all(&self) -> Vec<Reference> {
        let builtin: Vec<Digest> =
            BUILTINS.iter().map(|builtin| Digest::sha256(builtin.bytes)).collect();
        let others = self
            .head
            .plugins
            .iter()
            .map(|pin| pin.sha256)
            .filter(|digest| !builtin.contains(digest));
        builtin.iter().copied().chain(others).map(Reference::Digest).collect()
    }

    fn bytes(&self, reference: &Reference) -> Result<Bytes> {
        if let Reference::File(path) = reference {
            return Ok(std::fs::read(path)
                .with_context(|| format!("cannot read the plugin {reference}"))?
                .into());
        }
        let builtin = || reference.builtin().map(|builtin| Bytes::from_static(builtin.bytes));
        let mut newest_first = self.head.plugins.iter().rev();
        let pin = newest_first
            .find(|pin| reference.matches(&pin.name, &pin.version.to_string(), || pin.sha256));
        let kept = || {
            pin.zip(self.lake).map_or(Ok(None), |(pin, lake)| lake.blob(Blob::Plugin, pin.sha256))
        };
        let found = match (reference, builtin()) {
            // A bare name pins nothing, and means the newest release.
            (Reference::Name(_, None), Some(newest)) => Some(newest),
            (_, builtin) => kept()?.or(builtin),
        };
        found.ok_or_else(|| {
            let versioned = matches!(reference, Reference::Name(_, Some(_)));
            let spell = |name: &str, version: &str| {
                if versioned { format!("{name}@{version}") } else { name.into() }
            };
            let mut known: Vec<String> =
                BUILTINS.iter().map(|builtin| spell(builtin.name, builtin.version)).collect();
            known.extend(
                self.head.plugins.iter().map(|pin| spell(&pin.name, &pin.version.to_string())),
            );
            known.sort();
            known.dedup();
            let hint = choices(&reference.to_string(), known.iter().map(String::as_str));
            refusal(format!("there is no plugin {reference}, built in or in the lake"), hint)
        })
    }
}
