//! `plugin publish` and `yank`, and `plugin add` and `remove`.

use std::io::Write;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::author::{self, with_plugins};
use super::{AddArgs, PublishArgs};
use crate::author::kit::{self, Trial};
use crate::cli::args::Common;
use crate::cli::text::{self, safe};
use crate::problem::refusal;
use crate::registry::{self, Add, Added, Address, Reference, Wanted};
use crate::sandbox::{Limits, Plugin, World};
use crate::signature::Signature;

pub fn publish(common: &Common, args: &PublishArgs, out: &mut dyn Write) -> Result<bool> {
    let tested = with_plugins(common, Limits::default(), |plugins| {
        let (plugin, samples) = author::subject(&args.plugin, plugins)?;
        kit::require_soundness(&plugin.descriptor)?;
        if Path::new(&args.plugin).is_dir() {
            let trial = Trial { samples, update: false, damaged_copies: kit::DAMAGED_COPIES };
            let verdict = kit::test(plugin.clone(), plugins, &trial)?;
            if !verdict.passed() {
                return Ok(Err(verdict));
            }
        }
        Ok(Ok(plugin))
    })?;
    let plugin: Plugin = match tested {
        Ok(plugin) => plugin,
        Err(verdict) => {
            author::print(common, &verdict, out)?;
            out.flush()?;
            text::tell("error: nothing was published");
            return Ok(false);
        }
    };
    let signature =
        args.key.as_deref().map(|key| Signature::make(key, &plugin.bytes)).transpose()?;
    let plugin = plugin.signed(signature);
    registry::publish(&plugin, &args.to)?;

    let (own, to) = (&plugin.descriptor, args.to.to_string());
    let signer = plugin.signature.as_ref().map(|signature| &signature.signer);
    if common.json {
        let told = json!({"name": own.name, "version": own.version, "sha256": own.sha256, "signer": signer, "to": to});
        return text::json(&told, out).map(|()| true);
    }
    let proof = signer.map_or(format!("--sha256 {}", own.sha256), |key| format!("--trust {key}"));
    let (name, version, to) = (&own.name, &own.version, safe(&to));
    writeln!(out, "Published {own} to {to}.\nsha256 {}\n", own.sha256)?;
    writeln!(out, "Tell your users: fieldlake plugin add {name}@{version} --from {to} {proof}")?;
    Ok(true)
}

pub fn yank(
    common: &Common,
    plugin: &Reference,
    from: &Address,
    undo: bool,
    out: &mut dyn Write,
) -> Result<()> {
    let Reference::Name(name, Some(Wanted::Exactly(version))) = plugin else {
        return Err(refusal(
            format!("`{plugin}` is not one version"),
            "write it like logger@1.2.0",
        ));
    };
    registry::yank(name, version, from, !undo)?;
    if common.json {
        return text::json(&json!({"name": name, "version": version, "yanked": !undo}), out);
    }
    let state = if undo { "offered again" } else { "yanked; only its digest can add it" };
    Ok(writeln!(out, "{name} {version} is {state}.")?)
}

pub fn add(common: &Common, args: AddArgs, out: &mut dyn Write) -> Result<()> {
    let AddArgs { plugin, from, trust, sha256, shadow } = args;
    let Reference::Name(name, wanted) = plugin else {
        let hint =
            "name it like logger@1.2; a .wasm file needs no adding, and can stand in a chain";
        return Err(refusal(format!("`{plugin}` is not a plugin's name"), hint));
    };
    let request = Add { name, wanted, from, trust, sha256, shadow };
    let (added, is_new) = with_plugins(common, Limits::default(), |plugins| {
        registry::add(&request, plugins.added, plugins.sandbox)
    })?;
    if common.json {
        return text::json(&added, out);
    }
    let (name, version) = (&added.name, &added.version);
    let signed = added.signer().map_or("not signed".into(), |key| format!("signed by {key}"));
    let done = if is_new { "Added" } else { "You have" };
    writeln!(out, "{done} {name} {version} from {}, {signed}.", safe(&added.from))?;
    writeln!(out, "sha256 {}\n", added.sha256)?;
    Ok(match added.kind {
        World::Decoder => writeln!(out, "Try: fieldlake ingest FILES --chain {name}@{version}"),
        _ => writeln!(out, "Try: fieldlake plugin info {name}@{version}"),
    }?)
}

pub fn remove(common: &Common, plugin: &Reference, out: &mut dyn Write) -> Result<()> {
    let removed = Added::default().remove(plugin)?;
    if common.json {
        return text::json(&removed, out);
    }
    Ok(removed.iter().try_for_each(|it| writeln!(out, "Removed {} {}.", it.name, it.version))?)
}
