//! Finds and loads plugins: added ones, the lake's, the built-in ones, or a file.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;

use crate::digest::Digest;
use crate::lake::{Blob, Lake, Snapshot};
use crate::problem::{choices, refusal};
use crate::registry::{Added, BUILTINS, Reference};
use crate::sandbox::{Plugin, Sandbox, World};

pub struct Plugins<'a> {
    pub sandbox: &'a Arc<Sandbox>,
    pub added: &'a Added,
    pub lake: Option<&'a Lake>,
    pub head: &'a Snapshot,
}

impl Plugins<'_> {
    /// With the signature that the lake has recorded for it, or else the one that it was added with.
    pub fn load(&self, reference: &Reference) -> Result<Arc<Plugin>> {
        let plugin = Plugin::load(self.sandbox, self.bytes(reference)?);
        let plugin = plugin.with_context(|| format!("cannot load the plugin {reference}"))?;
        let digest = plugin.descriptor.sha256;
        let added = || self.added.find(&Reference::Digest(digest)).ok()??.signature;
        Ok(Arc::new(plugin.signed(self.head.signatures.get(&digest).cloned().or_else(added))))
    }

    /// Every built-in plugin, every added one, then any other that the lake has ever applied.
    pub fn all(&self) -> Result<Vec<Reference>> {
        let builtin = BUILTINS.iter().map(|builtin| Digest::sha256(builtin.bytes));
        let added = self.added.all()?.into_iter().map(|addition| addition.sha256);
        let all = builtin.chain(added).chain(self.head.plugins.iter().map(|pin| pin.sha256));
        let mut seen = std::collections::HashSet::new();
        Ok(all.filter(|&digest| seen.insert(digest)).map(Reference::Digest).collect())
    }

    /// The names of the built-in and the added decoders.
    pub fn decoders(&self) -> Result<Vec<String>> {
        let added = self.added.all()?.into_iter().filter(|it| it.kind == World::Decoder);
        let builtin = BUILTINS.iter().filter(|it| it.decoder).map(|it| it.name.to_owned());
        let names = std::collections::BTreeSet::from_iter(builtin.chain(added.map(|it| it.name)));
        Ok(names.into_iter().collect())
    }

    fn bytes(&self, reference: &Reference) -> Result<Bytes> {
        let mut highest_first = self.head.plugins.iter().rev();
        let pin = highest_first.find(|it| reference.matches(&it.name, &it.version, || it.sha256));
        let kept = || {
            pin.zip(self.lake).map_or(Ok(None), |(pin, lake)| lake.blob(Blob::Plugin, pin.sha256))
        };
        let from_binary = || reference.builtin().map(|builtin| Bytes::from_static(builtin.bytes));
        let found = match reference {
            Reference::File(path) => {
                let unread = || format!("cannot read the plugin {reference}");
                Some(std::fs::read(path).with_context(unread)?.into())
            }
            // A lake's own plugins load whatever the state of this user's folder.
            Reference::Digest(_) => match kept()?.or_else(from_binary) {
                None => self.added.find(reference)?.map(|it| self.added.bytes(&it)).transpose()?,
                found => found,
            },
            Reference::Name(_, wanted) => {
                let added = self.added.find(reference)?;
                let offered = added.as_ref().map(|addition| addition.version.clone());
                let offered = offered.or_else(|| Some(reference.builtin()?.version()));
                // A bare name pins nothing, and means the release that this user has.
                let lake_has_better = |pin: &crate::lake::ledger::Pin| match &offered {
                    None => true,
                    Some(_) if wanted.is_none() => false,
                    Some(offered) => {
                        pin.version > *offered || added.is_none() && pin.version == *offered
                    }
                };
                match (if pin.is_some_and(lake_has_better) { kept()? } else { None }, &added) {
                    (None, Some(addition)) => Some(self.added.bytes(addition)?),
                    (kept, _) => kept.or_else(from_binary),
                }
            }
        };
        found.ok_or_else(|| self.unknown(reference))
    }

    fn unknown(&self, reference: &Reference) -> anyhow::Error {
        let builtin = BUILTINS.iter().map(|it| (it.name.to_owned(), it.version()));
        let added =
            self.added.all().unwrap_or_default().into_iter().map(|it| (it.name, it.version));
        let pinned = self.head.plugins.iter().map(|it| (it.name.clone(), it.version.clone()));
        let versioned = matches!(reference, Reference::Name(_, Some(_)));
        let spell = |(name, version)| if versioned { format!("{name}@{version}") } else { name };
        let known =
            std::collections::BTreeSet::from_iter(builtin.chain(added).chain(pinned).map(spell));
        let hint = match choices(&reference.to_string(), known.iter().map(String::as_str)) {
            near if near.ends_with('?') => near,
            _ => "`fieldlake plugin list` shows what there is, and `fieldlake plugin add` fetches others".into(),
        };
        refusal(
            format!("there is no plugin {reference}: not built in, added, or in the lake"),
            hint,
        )
    }
}
