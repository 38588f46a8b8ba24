//! Finds the component that each `use` of a pipeline means: the one in the lock, else the one
//! that the lake has been using, else the newest.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Run;
use crate::engine::Plugins;
use crate::engine::recipe::pin;
use crate::lake::derivation::State;
use crate::lake::ledger::Pin;
use crate::pipeline::{Lock, Pipeline};
use crate::problem::{Refusal, explain, refusal};
use crate::registry::Reference;
use crate::sandbox::Plugin;
use crate::schema::Fault;

pub struct Pins {
    /// By the text of a `use`.
    pub plugins: BTreeMap<String, Result<Arc<Plugin>, Fault>>,
    /// The lock, if it is to change.
    pub lock: Option<Lock>,
    pub notes: Vec<String>,
}

pub fn resolve(pipeline: &Pipeline, request: &Run, plugins: &Plugins) -> Result<Pins> {
    let declared = &pipeline.declared;
    let chains = declared.sources.values().map(|source| &source.chain);
    let steps = chains.chain(declared.tables.values().map(|table| &table.chain)).flatten();
    let models = declared.models.values().map(|model| &model.plugin);
    let texts: BTreeSet<&String> = steps.map(|step| &step.plugin).chain(models).collect();

    let before = match Lock::read(&pipeline.lock_path()) {
        Err(_) if request.upgrade => Lock::default(),
        read => read?,
    };
    let finder = Finder { pipeline, request, plugins };
    // Each may need compiling.
    let found: Vec<_> = texts
        .into_par_iter()
        .map(|text| (text, finder.find(text, before.plugins.get(text))))
        .collect();
    let (mut pins, mut lock) =
        (Pins { plugins: BTreeMap::new(), lock: None, notes: Vec::new() }, Lock::default());
    for (text, found) in found {
        let plugin = found.map(|(plugin, note)| {
            lock.plugins.insert(text.clone(), pin(&plugin));
            pins.notes.extend(note);
            plugin
        });
        let fault = |error: anyhow::Error| {
            Fault::new(
                &[],
                explain(&error),
                error.downcast_ref::<Refusal>().map(|why| why.hint.clone()),
            )
        };
        pins.plugins.insert(text.clone(), plugin.map_err(fault));
    }
    Ok(Pins { lock: (lock != before && !request.locked).then_some(lock), ..pins })
}

struct Finder<'a> {
    pipeline: &'a Pipeline,
    request: &'a Run,
    plugins: &'a Plugins<'a>,
}

impl Finder<'_> {
    /// The plugin, and a note if there is a newer one.
    fn find(&self, text: &str, locked: Option<&Pin>) -> Result<(Arc<Plugin>, Option<String>)> {
        let reference = match text.parse()? {
            Reference::File(path) => Reference::File(self.pipeline.folder().join(path)),
            other => other,
        };
        let lock = self.pipeline.lock_path();
        let lock = lock.display();
        if self.request.locked && locked.is_none() {
            self.plugins.load(&reference)?;
            return Err(refusal(
                format!("{lock} does not pin `{text}`"),
                "run once without --locked",
            ));
        }
        let Some(pin) =
            locked.or_else(|| self.in_use(&reference)).filter(|_| !self.request.upgrade)
        else {
            return Ok((self.plugins.load(&reference)?, None));
        };
        let Pin { name, version, sha256 } = pin;
        let mut note = self
            .plugins
            .added
            .newer(name, version)
            .filter(|_| matches!(reference, Reference::Name(_, None)))
            .map(|newest| format!("the pipeline keeps {name} {version}; --upgrade takes {newest}"));
        if let Reference::File(path) = &reference
            && path.exists()
        {
            let plugin = self.plugins.load(&reference)?;
            if plugin.descriptor.sha256 == *sha256 {
                return Ok((plugin, None));
            }
            let changed = format!("{} is not the component that {lock} pins", path.display());
            if self.request.locked || !self.plugins.head.plugins.contains(pin) {
                return Err(refusal(changed, "--upgrade takes the file as it is now"));
            }
            note =
                Some(format!("{changed}, so the lake's copy was used; --upgrade takes the file"));
        }
        let plugin = self.plugins.load(&Reference::Digest(*sha256)).map_err(|error| match error.is::<Refusal>() {
            true => refusal(
                format!("{lock} pins a build of {name} {version} ({sha256:.12}…) that is not built in, added, or in the lake"),
                format!("fetch it with `fieldlake plugin add {name}@{version} --sha256 {sha256} --from REGISTRY`, use a lake that has applied it, or --upgrade"),
            ),
            false => error,
        })?;
        let found = &plugin.descriptor;
        if !matches!(reference, Reference::File(_))
            && !reference.matches(&found.name, &found.version, || found.sha256)
        {
            return Err(refusal(
                format!("{lock} pins `{text}` to {found}"),
                "--upgrade writes it anew",
            ));
        }
        Ok((plugin, note))
    }

    /// What a bare name has meant in this lake.
    fn in_use(&self, reference: &Reference) -> Option<&Pin> {
        let Reference::Name(name, None) = reference else { return None };
        let head = self.plugins.head;
        let sources =
            head.sources.values().filter(|source| source.origin.is_some() && !source.retired);
        let steps = head.steps.values().filter(|step| step.state != State::Retired);
        let chains =
            sources.map(|source| &source.chain).chain(steps.map(|step| &step.formula.chain));
        chains.flatten().map(|step| &step.plugin).filter(|pin| pin.name == *name).max()
    }
}
