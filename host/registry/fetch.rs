//! `plugin add`: chooses a version, fetches it, and decides whether to trust it before any of it runs.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use semver::Version;

use super::reference::preference;
use super::{Added, Addition, Address, Listing, Reference, Registry, Wanted};
use crate::digest::Digest;
use crate::problem::refusal;
use crate::sandbox::{self, Plugin, Sandbox};
use crate::signature::{Signature, Signer};

#[derive(Default)]
pub struct Add {
    pub name: String,
    /// With none, the best that there is.
    pub wanted: Option<Wanted>,
    /// With none, where this plugin last came from.
    pub from: Option<Address>,
    /// The key that must have signed it, and is trusted from then on.
    pub trust: Option<Signer>,
    /// The digest that it must have, in which case no key is needed.
    pub sha256: Option<Digest>,
    /// Whether it may take the name of a built-in plugin.
    pub shadow: bool,
}

pub(super) fn check_name(name: &str) -> Result<()> {
    ensure!(sandbox::is_name(name), "a plugin's name is {}, unlike {name:?}", sandbox::NAME_RULE);
    Ok(())
}

/// Gives the plugin, and whether it is new here. A version that is here needs no registry.
pub fn add(request: &Add, added: &Added, sandbox: &Arc<Sandbox>) -> Result<(Addition, bool)> {
    let Add { name, wanted, .. } = request;
    check_name(name)?;
    let earlier = Vec::from_iter(added.all()?.into_iter().filter(|it| it.name == *name));
    if !request.shadow
        && Reference::Name(name.clone(), None).builtin().is_some()
        && earlier.is_empty()
    {
        let hint = "if this one is to take its place, add --shadow";
        return Err(refusal(format!("`{name}` is the name of a built-in plugin"), hint));
    }
    let from = match (&request.from, earlier.last()) {
        (Some(from), _) => from.clone(),
        (None, Some(last)) => last.from.parse()?,
        (None, None) => {
            let hint = "add --from with a folder, https://HOST/PATH or oci://HOST/PATH";
            return Err(refusal(format!("no registry is known for `{name}`"), hint));
        }
    };
    if let Some(Wanted::Exactly(version)) = wanted
        && let Some(here) = earlier.iter().find(|it| it.version == *version)
        && here.from == from.to_string()
        && request.sha256.is_none_or(|pinned| pinned == here.sha256)
        && request.trust.as_ref().is_none_or(|key| here.signer() == Some(key))
        && added.bytes(here).is_ok()
    {
        request.trust.iter().try_for_each(|key| added.trust(key))?;
        return Ok((here.clone(), false));
    }

    let registry = from.open()?;
    let (version, listing) = choose(request, &*registry, &from)?;
    let refused = || format!("{name} {version} from {from} is refused");
    let bytes = registry.component(name, &version, listing.sha256)?;
    let same = earlier.iter().find(|it| it.version == version);
    check_bytes(Digest::sha256(&bytes), &listing, same).with_context(refused)?;
    let signature = listing.signature.map(|text| Signature::check(&text, &bytes));
    let signature = signature.transpose().with_context(refused)?;
    let signer = signature.as_ref().map(|signature| &signature.signer);
    // Bytes that were accepted before need only keep their signer.
    let last = same.or(earlier.last());
    let needs_trust = from.is_remote() && same.is_none();
    let trusted = !needs_trust || signer.map_or(Ok(false), |signer| added.trusts(signer))?;
    check_signer(request, signer, last, trusted).with_context(refused)?;

    let plugin = Plugin::load(sandbox, bytes.into()).with_context(refused)?.signed(signature);
    let own = &plugin.descriptor;
    ensure!((&own.name, &own.version) == (name, &version), "{}: it calls itself {own}", refused());
    request.trust.iter().try_for_each(|key| added.trust(key))?;
    Ok((added.keep(&plugin, &from)?, same.is_none()))
}

fn choose(request: &Add, registry: &dyn Registry, from: &Address) -> Result<(Version, Listing)> {
    let Add { name, wanted, sha256, .. } = request;
    let mut versions = registry.versions(name)?;
    versions.sort_by_key(preference);
    let matching = versions.iter().rev().filter(|it| wanted.as_ref().is_none_or(|w| w.matches(it)));
    let mut best = None;
    for version in matching {
        let listing = registry.listing(name, version)?;
        if sha256.map_or(!listing.yanked, |pinned| pinned == listing.sha256) {
            return Ok((version.clone(), listing));
        }
        best.get_or_insert((version, listing.sha256));
    }
    Err(match (best, sha256) {
        (None, _) => absent(name, wanted.as_ref(), from, &versions),
        (Some((version, found)), Some(pinned)) => refusal(
            format!("{name} {version} from {from} has the digest {found}, and not {pinned}"),
            "these are other bytes than the ones that you pinned; ask the publisher",
        ),
        (Some((version, _)), None) => refusal(
            format!("{name} {version} was yanked by its publisher"),
            "take another version; or, to repeat earlier work, give its digest with --sha256",
        ),
    })
}

pub(super) fn absent(
    name: &str,
    wanted: Option<&Wanted>,
    at: &Address,
    versions: &[Version],
) -> anyhow::Error {
    let reference = Reference::Name(name.into(), wanted.cloned());
    let newest = Vec::from_iter(versions.iter().rev().take(12).map(Version::to_string));
    let hint = match &newest[..] {
        [] => "check the name and the address".into(),
        _ => format!("it has {}", newest.join(", ")),
    };
    refusal(format!("{at} has no {reference}"), hint)
}

fn check_bytes(found: Digest, listing: &Listing, same: Option<&Addition>) -> Result<()> {
    let hint = "the registry was damaged or tampered with; tell the publisher";
    if found != listing.sha256 {
        return Err(refusal("its bytes are not the ones that the registry lists", hint));
    }
    match same.filter(|same| same.sha256 != found) {
        Some(same) => Err(refusal(
            format!("its bytes are not the ones that were added from {}", same.from),
            hint,
        )),
        None => Ok(()),
    }
}

fn check_signer(
    request: &Add,
    signer: Option<&Signer>,
    last: Option<&Addition>,
    trusted: bool,
) -> Result<()> {
    let found = signer.map_or("it is not signed".into(), |key| format!("it is signed by {key}"));
    let vouch = "get the key or the digest from the publisher, and not from this registry; then add --trust KEY or --sha256 DIGEST";
    match (&request.trust, last.and_then(Addition::signer)) {
        (Some(key), _) if signer == Some(key) => Ok(()),
        (Some(key), _) => Err(refusal(
            format!("{found}, and you named {key}"),
            "someone else may have published it; ask the publisher",
        )),
        _ if request.sha256.is_some() => Ok(()),
        (_, Some(before)) if signer != Some(before) => {
            Err(refusal(format!("its key has changed: {found}, and was by {before} before"), vouch))
        }
        _ if trusted => Ok(()),
        _ if signer.is_some() => {
            Err(refusal(format!("{found}, a key that you do not trust"), vouch))
        }
        _ => Err(refusal(found, "get its digest from the publisher, and add --sha256 DIGEST")),
    }
}
