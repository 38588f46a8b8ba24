//! A decoder and its transforms, run on one input. Batches stream through as they are emitted.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::guest::Instance;
use super::limits::MAX_CHAIN;
use super::plugin::Code;
use super::{Plugin, Settings, World};
use crate::problem::{Problem, refusal};
use crate::table::{Batch, Role, wire};
use crate::wit;

/// The bytes of an input.
pub trait Content: Send + Sync {
    fn size(&self) -> u64;

    /// Exactly these bytes, which lie within the size.
    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>>;
}

/// Receives what a chain makes of one input.
pub trait Sink: Any + Send {
    fn rows(&mut self, table: &str, role: Role, batch: Batch) -> Result<(), Stop>;

    fn warn(&mut self, problem: Problem);
}

/// Why a chain did not finish.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    /// The fault is the input's or a plugin's, and other inputs can go on.
    #[error("{0}")]
    Failed(Box<Problem>),
    #[error(transparent)]
    Unreadable(io::Error),
    #[error("interrupted")]
    Interrupted,
    /// The sink broke, as on a full disk.
    #[error(transparent)]
    Broken(#[from] anyhow::Error),
}

impl From<Problem> for Stop {
    fn from(problem: Problem) -> Self {
        Self::Failed(Box::new(problem))
    }
}

#[derive(Clone)]
pub struct Step {
    pub plugin: Arc<Plugin>,
    /// With defaults filled in.
    pub settings: Settings,
}

#[derive(Clone)]
pub struct Chain(Vec<Step>);

impl Chain {
    pub fn new(steps: Vec<Step>) -> Result<Self> {
        if !(1..=MAX_CHAIN).contains(&steps.len()) {
            bail!("a chain has 1 to {MAX_CHAIN} plugins, not {}", steps.len());
        }
        for (position, Step { plugin, .. }) in steps.iter().enumerate() {
            let (name, world) = (&plugin.descriptor.name, plugin.descriptor.world);
            if world != if position == 0 { World::Decoder } else { World::Transform } {
                let message = format!(
                    "`{name}` is a {world}, and cannot be step {} of a chain",
                    position + 1
                );
                return Err(refusal(message, "a chain is one decoder, then any transforms"));
            }
            if plugin.descriptor.stateful {
                bail!(
                    "`{name}` carries state from one input to the next, which `ingest` does not do"
                );
            }
        }
        Ok(Self(steps))
    }

    pub fn steps(&self) -> &[Step] {
        &self.0
    }

    /// Runs fresh instances on one input. The sink comes back whatever happens.
    pub fn run<S: Sink>(
        &self,
        name: &str,
        content: Arc<dyn Content>,
        sink: S,
    ) -> (S, Result<(), Stop>) {
        let mut next = Next::Sink(Box::new(sink));
        let mut result = Ok(());
        for step in self.0.iter().rev() {
            let mut instance = step.plugin.instance(content.size());
            instance.0.data_mut().next = Some(next);
            let mut stage = Stage { instance, transform: None, input_name: name.into() };
            result = result.and_then(|()| stage.start(step, &content));
            next = Next::Stage(Box::new(stage));
        }
        loop {
            next = match next {
                Next::Stage(mut stage) => {
                    result = result.and_then(|()| stage.finish());
                    stage.instance.0.into_data().next.expect("every stage has a next")
                }
                Next::Sink(sink) => {
                    let sink: Box<dyn Any> = sink;
                    return (*sink.downcast().expect("the sink is the one given"), result);
                }
            };
        }
    }
}

/// What follows a plugin in its chain.
pub enum Next {
    Stage(Box<Stage>),
    Sink(Box<dyn Sink>),
}

pub struct Stage {
    instance: Instance,
    transform: Option<wit::transform::Transform>,
    input_name: String,
}

impl Stage {
    /// Readies a transform. The decoder comes last, and here does all its work.
    fn start(&mut self, step: &Step, content: &Arc<dyn Content>) -> Result<(), Stop> {
        let settings = serde_json::to_string(&step.settings).expect("settings are JSON");
        match &step.plugin.code {
            Code::Decoder(code) => {
                self.instance.0.data_mut().input = Some((self.input_name.clone(), content.clone()));
                self.instance
                    .attempt(|store| code.instantiate(&mut *store)?.call_decode(store, &settings))
            }
            Code::Transform(code) => {
                let transform =
                    self.transform.insert(self.instance.call(|store| code.instantiate(store))?);
                self.instance.attempt(|store| transform.call_start(store, &settings, None))
            }
            Code::Model => unreachable!("a chain holds no model"),
        }
    }

    fn finish(&mut self) -> Result<(), Stop> {
        let Some(transform) = &self.transform else { return Ok(()) };
        self.instance.attempt(|store| transform.call_finish(store))
    }
}

impl Next {
    pub fn sink(&mut self) -> &mut dyn Sink {
        match self {
            Self::Stage(stage) => {
                stage.instance.0.data_mut().next.as_mut().expect("every stage has a next").sink()
            }
            Self::Sink(sink) => &mut **sink,
        }
    }

    pub fn begin(&mut self, heading: &wit::table::Heading) -> Result<(), Stop> {
        let (Self::Stage(stage), wit::table::Role::Data) = (self, heading.role) else {
            return Ok(());
        };
        let Stage { instance, transform, input_name } = &mut **stage;
        let transform =
            transform.as_ref().expect("only a started transform follows a running step");
        instance.attempt(|store| transform.call_begin(store, input_name, heading))
    }

    pub fn push(&mut self, heading: &wit::table::Heading, batch: Batch) -> Result<(), Stop> {
        let role = match heading.role {
            wit::table::Role::Data => Role::Data,
            wit::table::Role::Side => Role::Side,
            wit::table::Role::Alert => Role::Alert,
        };
        let (Self::Stage(stage), Role::Data) = (&mut *self, role) else {
            if !heading.key.is_empty() {
                let message = format!(
                    "table {:?} has a key, and `ingest` does not merge rows by key",
                    heading.name
                );
                return Err(Problem::error("keyed-table", message).into());
            }
            return self.sink().rows(&heading.name, role, batch);
        };
        let transform =
            stage.transform.as_ref().expect("only a started transform follows a running step");
        stage
            .instance
            .attempt(|store| transform.call_push(store, &heading.name, &wire::send(batch)))
    }
}
