//! Where plugins come from: the binary, and folders, sites and OCI registries that authors publish
//! to. A plugin is fetched only when the user adds it, and then kept in the user's own folder.

mod added;
mod address;
mod fetch;
mod index;
mod oci;
mod reference;
mod web;

use anyhow::Result;
use semver::Version;

pub use added::{Added, Addition};
pub use address::Address;
pub use fetch::{Add, add};
pub use reference::{Reference, Wanted};

use crate::digest::Digest;
use crate::problem::refusal;
use crate::sandbox::Plugin;

pub struct Builtin {
    pub name: &'static str,
    pub version: &'static str,
    /// Known beforehand, so that probing compiles no other plugin.
    pub decoder: bool,
    pub bytes: &'static [u8],
}

/// The newest released build of each plugin in `registry/`.
pub const BUILTINS: &[Builtin] = include!("../../registry/embedded.rs");

/// What a registry says of one version. None of it is trusted.
struct Listing {
    sha256: Digest,
    signature: Option<String>,
    yanked: bool,
}

trait Registry {
    fn versions(&self, name: &str) -> Result<Vec<Version>>;

    fn listing(&self, name: &str, version: &Version) -> Result<Listing>;

    fn component(&self, name: &str, version: &Version, sha256: Digest) -> Result<Vec<u8>>;

    /// Refuses a version that is there already.
    fn publish(&self, plugin: &Plugin) -> Result<()>;

    fn set_yanked(&self, name: &str, version: &Version, yanked: bool) -> Result<()>;
}

/// With its signature, if it has one.
pub fn publish(plugin: &Plugin, to: &Address) -> Result<()> {
    to.open()?.publish(plugin)
}

/// A yanked version stays in its registry, and is added only by its digest.
pub fn yank(name: &str, version: &Version, at: &Address, yanked: bool) -> Result<()> {
    fetch::check_name(name)?;
    let registry = at.open()?;
    let versions = registry.versions(name)?;
    if !versions.contains(version) {
        return Err(fetch::absent(name, Some(&Wanted::Exactly(version.clone())), at, &versions));
    }
    registry.set_yanked(name, version, yanked)
}

fn refuse_a_change<'a>(
    plugin: &Plugin,
    mut published: impl Iterator<Item = &'a Version>,
) -> Result<()> {
    match published.any(|version| version.cmp_precedence(&plugin.descriptor.version).is_eq()) {
        true => Err(refusal(
            format!("{} is published already, and a version never changes", plugin.descriptor),
            "give the plugin a new version; `fieldlake plugin yank` withdraws the old one",
        )),
        false => Ok(()),
    }
}
