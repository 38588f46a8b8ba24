//! The plugins of a replay: the pinned ones, and any that stand in for them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::digest::Digest;
use crate::lake::ledger::PinnedStep;
use crate::problem::{Problem, refusal};
use crate::sandbox::{Plugin, Settings, Step};

pub struct Cast {
    pub pinned: HashMap<Digest, Result<Arc<Plugin>, Box<Problem>>>,
    pub standing_in: Vec<Arc<Plugin>>,
}

impl Cast {
    pub fn stand_in(&self, step: &PinnedStep) -> Option<&Arc<Plugin>> {
        self.standing_in.iter().find(|plugin| plugin.descriptor.name == step.plugin.name)
    }

    /// `chosen` tells which of a plugin's settings the user gave. Only those carry over to another version.
    pub fn steps(
        &self,
        chain: &[PinnedStep],
        chosen: &[PinnedStep],
    ) -> Result<Result<Vec<Step>, Box<Problem>>> {
        let mut steps = Vec::new();
        for (position, pinned) in chain.iter().enumerate() {
            let PinnedStep { plugin: pin, settings, on, keep, .. } = pinned.clone();
            let (plugin, settings) = match (self.stand_in(pinned), &self.pinned[&pin.sha256]) {
                (Some(plugin), _) => {
                    let given = chosen.get(position).filter(|step| step.plugin.name == pin.name);
                    let given = given.into_iter().flat_map(|step| {
                        step.chosen.iter().filter_map(|key| step.settings.get_key_value(key))
                    });
                    let given: Settings =
                        given.map(|(key, value)| (key.clone(), value.clone())).collect();
                    let hint = "an upgrade would need other settings";
                    (
                        plugin,
                        plugin
                            .complete_settings(&given)?
                            .map_err(|faults| refusal(&faults[0].message, hint))?,
                    )
                }
                (None, Err(problem)) => return Ok(Err(problem.clone())),
                (None, Ok(plugin))
                    if (&plugin.descriptor.name, &plugin.descriptor.version)
                        != (&pin.name, &pin.version) =>
                {
                    let message = format!(
                        "the record says {} {}, and that component is {}",
                        pin.name, pin.version, plugin.descriptor
                    );
                    return Ok(Err(Problem::error("misnamed", message).into()));
                }
                (None, Ok(plugin)) => (plugin, settings),
            };
            steps.push(Step { plugin: plugin.clone(), settings, on, keep });
        }
        Ok(Ok(steps))
    }

    pub fn label(&self, what: String, chain: &[PinnedStep]) -> String {
        let name = |step: &PinnedStep| match self.stand_in(step) {
            Some(plugin) => plugin.descriptor.to_string(),
            None => format!("{} {}", step.plugin.name, step.plugin.version),
        };
        if chain.is_empty() {
            what
        } else {
            format!("{what} ({})", chain.iter().map(name).collect::<Vec<_>>().join(", "))
        }
    }
}
