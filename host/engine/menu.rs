//! Works out the chains of an `ingest` from what the user asked for and what the lake has recorded.
//! A source keeps its plugins and settings unless the user changes them.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::recipe::{Recipe, pinned};
use super::{Ingest, Plugins};
use crate::lake::ledger::{PinnedStep, Source};
use crate::problem::{choices, refusal};
use crate::registry::Reference;
use crate::sandbox::{Chain, Plugin, Settings, Step, World};
use crate::table::names;

/// The sources that files may go to.
pub struct Menu {
    pub recipes: Vec<Recipe>,
    /// Whether there is one, which the user chose.
    pub chosen: bool,
}

pub fn menu(request: &Ingest, plugins: &Plugins) -> Result<Menu> {
    let recorded = &plugins.head.sources;
    let named = request.source.as_deref().map(names::identifier);
    let kept = |source: &Source| -> Result<Vec<_>> {
        source
            .chain
            .iter()
            .map(|step| plugins.load(&Reference::Digest(step.plugin.sha256)))
            .collect()
    };
    let mut chains: Vec<(String, Vec<Arc<Plugin>>)> = Vec::new();
    let chosen =
        !request.chain.is_empty() || named.as_ref().is_some_and(|name| recorded.contains_key(name));
    if !request.chain.is_empty() {
        chains.push(asked_chain(request, named.clone(), plugins)?);
    } else if let Some((name, source)) =
        named.as_ref().and_then(|name| recorded.get_key_value(name))
    {
        chains.push((name.clone(), kept(source)?));
    } else {
        let probed = |(name, source): &(&String, &Source)| {
            source.origin.is_none() && **name == names::identifier(&source.chain[0].plugin.name)
        };
        for (name, source) in recorded.iter().filter(probed) {
            chains.push((name.clone(), kept(source)?));
        }
        let mut others = plugins.decoders()?;
        others.retain(|name| !chains.iter().any(|(known, _)| *known == names::identifier(name)));
        let load = |name: String| {
            Ok((names::identifier(&name), vec![plugins.load(&Reference::Name(name, None))?]))
        };
        chains.extend(others.into_par_iter().map(load).collect::<Result<Vec<_>>>()?);
        chains.retain(|(_, chain)| chain[0].descriptor.world == World::Decoder);
        if let Some(named) = &named {
            chains
                .iter_mut()
                .for_each(|(name, chain)| (*name, *chain) = (named.clone(), chain[..1].to_vec()));
        }
    }

    let in_use =
        || chains.iter().flat_map(|(_, chain)| chain).map(|plugin| plugin.descriptor.name.as_str());
    if let Some(stray) =
        request.set.iter().find(|setting| !in_use().any(|name| name == setting.plugin))
    {
        let message = format!("--set names `{}`, which is in no chain of this run", stray.plugin);
        return Err(refusal(message, choices(&stray.plugin, in_use())));
    }
    let recipes =
        chains.into_iter().map(|(name, chain)| recipe(request, recorded.get(&name), name, chain));
    Ok(Menu { recipes: recipes.collect::<Result<_>>()?, chosen })
}

/// The plugins of `--chain`, and their source: by default, it is named after them.
fn asked_chain(
    request: &Ingest,
    named: Option<String>,
    plugins: &Plugins,
) -> Result<(String, Vec<Arc<Plugin>>)> {
    let mut steps = Vec::new();
    for reference in &request.chain {
        steps.push(match reference {
            Reference::Name(name, None) => (name.clone(), None),
            exact => {
                plugins.load(exact).map(|plugin| (plugin.descriptor.name.clone(), Some(plugin)))?
            }
        });
    }
    let plugin_names: Vec<&str> = steps.iter().map(|(name, _)| name.as_str()).collect();
    let source = named.unwrap_or_else(|| names::identifier(&plugin_names.join(" ")));
    let recorded = plugins.head.sources.get(&source).map_or(&[][..], |source| &source.chain);
    let load = |(name, loaded): (String, Option<Arc<Plugin>>)| match (
        loaded,
        recorded.iter().find(|step| step.plugin.name == name),
    ) {
        (Some(plugin), _) => Ok(plugin),
        (None, Some(kept)) => plugins.load(&Reference::Digest(kept.plugin.sha256)),
        (None, None) => plugins.load(&Reference::Name(name, None)),
    };
    Ok((source, steps.into_iter().map(load).collect::<Result<_>>()?))
}

fn recipe(
    request: &Ingest,
    recorded: Option<&Source>,
    name: String,
    chain: Vec<Arc<Plugin>>,
) -> Result<Recipe> {
    let mut earlier: Vec<&PinnedStep> = recorded.iter().flat_map(|source| &source.chain).collect();
    let mut step = |plugin: Arc<Plugin>| {
        let same_name = earlier.iter().position(|step| step.plugin.name == plugin.descriptor.name);
        step(request, plugin, same_name.map(|position| earlier.remove(position)))
    };
    let (steps, chain) = chain.into_iter().map(&mut step).collect::<Result<_>>()?;
    let source = Source {
        chain,
        on_change: request
            .on_change
            .or(recorded.map(|source| source.on_change))
            .unwrap_or_default(),
        named: recorded.map_or(request.source.is_some(), |source| source.named),
        ..Source::default()
    };
    Ok(Recipe::new(&name, source, Chain::new(steps, true)?, Vec::new()))
}

/// A plugin with the settings chosen for it before, and those chosen now.
fn step(
    request: &Ingest,
    plugin: Arc<Plugin>,
    earlier: Option<&PinnedStep>,
) -> Result<(Step, PinnedStep)> {
    let descriptor = &plugin.descriptor;
    let now: Vec<_> =
        request.set.iter().filter(|setting| setting.plugin == descriptor.name).collect();
    let mut chosen: Settings = earlier.iter().flat_map(|step| step.settings.clone()).collect();
    let same = earlier.filter(|step| step.plugin.sha256 == descriptor.sha256 && now.is_empty());
    chosen.retain(|key, _| earlier.is_some_and(|step| step.chosen.contains(key)));
    for setting in now {
        match &*setting.value {
            "" => chosen.remove(&setting.key),
            text => {
                chosen.insert(setting.key.clone(), descriptor.parse_setting(&setting.key, text))
            }
        };
    }
    let settings = match same {
        Some(same) => same.settings.clone(),
        None => plugin.complete_settings(&chosen)?.map_err(|mut faults| {
            let (fault, name) = (faults.swap_remove(0), &descriptor.name);
            let listed = || format!("`fieldlake plugin info {name}` lists its settings");
            refusal(fault.message, fault.hint.unwrap_or_else(listed))
        })?,
    };
    let step = Step { plugin, settings, on: Vec::new(), keep: false };
    let pinned = pinned(&step, chosen.into_keys().collect());
    Ok((step, pinned))
}
