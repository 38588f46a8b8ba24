//! A decoder and its transforms, run on one input. Batches stream through as they are emitted.

use std::any::Any;
use std::io;
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;

use super::guest::Instance;
use super::limits::MAX_CHAIN;
use super::plugin::Code;
use super::{Descriptor, Plugin, Settings, World, settings};
use crate::problem::{Problem, Refusal, choices};
use crate::table::{Batch, Role, names, wire};
use crate::wit;

/// The bytes of an input.
pub trait Content: Send + Sync {
    fn size(&self) -> u64;

    /// Exactly these bytes, which lie within the size.
    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>>;
}

impl Content for bytes::Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        Ok(self[range.start as usize..range.end as usize].to_vec())
    }
}

/// Receives what a chain makes of one input.
pub trait Sink: Any + Send {
    fn rows(&mut self, table: &str, role: Role, batch: Batch) -> Result<(), Stop>;

    /// Rows that a transform was given, and that are to be stored as well as what it makes of them.
    fn kept(&mut self, table: &str, transform: &str, batch: Batch) -> Result<(), Stop>;

    fn warn(&mut self, problem: Problem);

    /// Before rows of a table whose plugin gave it a key.
    fn key(&mut self, _table: &str, _columns: &[String], _newest_by: Option<&str>) {}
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
    /// The data tables that a transform takes; if empty, all. The others pass it by.
    pub on: Vec<String>,
    /// Whether to store what a transform takes.
    pub keep: bool,
}

/// A decoder and any transforms or, where rows stand in for an input, only transforms.
#[derive(Clone)]
pub struct Chain(Vec<Step>);

/// Why a plugin cannot stand at this position, from 0, of a chain that may start with a decoder.
pub fn misplaced(plugin: &Descriptor, position: usize, decodes: bool) -> Option<Refusal> {
    let Descriptor { name, world, .. } = plugin;
    let expected = if position == 0 && decodes { World::Decoder } else { World::Transform };
    let (message, hint) = if *world != expected {
        let hint = match world {
            World::Model => "a model goes under `models` in a pipeline",
            _ if decodes => "a chain is one decoder, then any transforms",
            _ => "only transforms follow a query",
        };
        (format!("`{name}` is a {world}, and cannot be step {} of a chain", position + 1), hint)
    } else if plugin.stateful {
        (
            format!("`{name}` carries state from one input to the next"),
            "a chain takes stateless transforms",
        )
    } else if position == MAX_CHAIN {
        (
            format!("a chain has at most {MAX_CHAIN} plugins"),
            "go on in a table with a chain of its own",
        )
    } else {
        return None;
    };
    Some(Refusal { message, hint: hint.into() })
}

pub(super) fn take_sink<S: Sink>(next: Next) -> S {
    let Next::Sink(sink) = next else { unreachable!("a sink comes last") };
    let sink: Box<dyn Any> = sink;
    *sink.downcast().expect("the sink is the one given")
}

impl Chain {
    pub fn new(steps: Vec<Step>, decodes: bool) -> Result<Self> {
        let wrong =
            |(position, step): (_, &Step)| misplaced(&step.plugin.descriptor, position, decodes);
        steps.iter().enumerate().find_map(wrong).map_or(Ok(Self(steps)), |why| Err(why.into()))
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
        self.drive(name, Some(&content), sink, |_| Ok(()))
    }

    /// Runs fresh instances of the transforms on rows, as one table with no name.
    pub fn run_on_rows<S: Sink>(
        &self,
        name: &str,
        rows: impl Iterator<Item = Result<Batch, Stop>>,
        sink: S,
    ) -> (S, Result<(), Stop>) {
        self.drive(name, None, sink, |first| {
            let heading = wit::table::Heading::data(String::new());
            first.begin(&heading)?;
            rows.into_iter().try_for_each(|batch| {
                let batch = batch?;
                first.earn(batch.bytes() as u64);
                first.push(&heading, batch)
            })
        })
    }

    fn drive<S: Sink>(
        &self,
        name: &str,
        content: Option<&Arc<dyn Content>>,
        sink: S,
        feed: impl FnOnce(&mut Next) -> Result<(), Stop>,
    ) -> (S, Result<(), Stop>) {
        let mut next = Next::Sink(Box::new(sink));
        let mut result = Ok(());
        for (position, step) in self.0.iter().enumerate().rev() {
            let own = &step.plugin.descriptor.name;
            let label = match self.0[..position]
                .iter()
                .filter(|other| other.plugin.descriptor.name == *own)
                .count()
            {
                0 => own.clone(),
                earlier => format!("{own} {}", earlier + 1),
            };
            let mut instance = step.plugin.instance(content.map_or(0, |content| content.size()));
            instance.0.data_mut().next = Some(next);
            let (step, input_name) = (step.clone(), name.into());
            let mut stage =
                Stage { step, label, instance, transform: None, input_name, offered: Vec::new() };
            result = result.and_then(|()| stage.start(content));
            next = Next::Stage(Box::new(stage));
        }
        result = result.and_then(|()| feed(&mut next));
        while let Next::Stage(mut stage) = next {
            result = result.and_then(|()| stage.finish());
            next = stage.instance.0.into_data().next.expect("every stage has a next");
        }
        (take_sink(next), result)
    }
}

/// What follows a plugin in its chain.
pub enum Next {
    Stage(Box<Stage>),
    Sink(Box<dyn Sink>),
}

pub struct Stage {
    step: Step,
    /// Its plugin's name, with a number if an earlier step has that too.
    label: String,
    instance: Instance,
    transform: Option<wit::transform::Transform>,
    input_name: String,
    /// The data tables that have reached it.
    offered: Vec<String>,
}

fn is_named(table: &str, name: &str) -> bool {
    table == name || (names::words(table) == names::words(name) && !names::words(name).is_empty())
}

impl Stage {
    /// Readies a transform. The decoder comes last, and here does all its work.
    fn start(&mut self, content: Option<&Arc<dyn Content>>) -> Result<(), Stop> {
        let settings = settings::json(&self.step.settings);
        match &self.step.plugin.code {
            Code::Decoder(code) => {
                let input = content.map(|content| (self.input_name.clone(), content.clone()));
                self.instance.0.data_mut().input = input;
                self.instance
                    .attempt(|store| code.instantiate(&mut *store)?.call_decode(store, &settings))
            }
            Code::Transform(code) => {
                let transform =
                    self.transform.insert(self.instance.call(|store| code.instantiate(store))?);
                self.instance.attempt(|store| transform.call_start(store, &settings, None))
            }
            Code::Model(_) => unreachable!("a chain holds no model"),
        }
    }

    fn next(&mut self) -> &mut Next {
        self.instance.0.data_mut().next.as_mut().expect("every stage has a next")
    }

    fn takes(&self, table: &str) -> bool {
        self.step.on.is_empty() || self.step.on.iter().any(|name| is_named(table, name))
    }

    fn finish(&mut self) -> Result<(), Stop> {
        let absent = |name: &&String| !self.offered.iter().any(|table| is_named(table, name));
        if let Some(name) = self.step.on.iter().find(absent) {
            let tables: Vec<String> =
                self.offered.iter().map(|table| names::words(table)).collect();
            let message = format!("`on` names table {name:?}, and no such table reached this step");
            let hint =
                choices(name, tables.iter().map(String::as_str).filter(|name| !name.is_empty()));
            let warning = self.instance.0.data().blame(Problem::warning("no-such-table", message));
            self.next().sink().warn(warning.hint(hint));
        }
        let Some(transform) = &self.transform else { return Ok(()) };
        self.instance.attempt(|store| transform.call_finish(store))
    }
}

impl Next {
    pub fn sink(&mut self) -> &mut dyn Sink {
        match self {
            Self::Stage(stage) => stage.next().sink(),
            Self::Sink(sink) => &mut **sink,
        }
    }

    /// Raises the limits of all that follows, as a larger input would.
    fn earn(&mut self, bytes: u64) {
        if let Self::Stage(stage) = self {
            stage.instance.0.data_mut().meter.add_input(bytes);
            stage.next().earn(bytes);
        }
    }

    pub fn begin(&mut self, heading: &wit::table::Heading) -> Result<(), Stop> {
        let (Self::Stage(stage), wit::table::Role::Data) = (self, heading.role) else {
            return Ok(());
        };
        stage.offered.push(heading.name.clone());
        if !stage.takes(&heading.name) {
            return stage.next().begin(heading);
        }
        let Stage { instance, transform, input_name, .. } = &mut **stage;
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
                self.sink().key(&heading.name, &heading.key, heading.newest_by.as_deref());
            }
            return self.sink().rows(&heading.name, role, batch);
        };
        if !stage.takes(&heading.name) {
            return stage.next().push(heading, batch);
        }
        if stage.step.keep {
            let label = stage.label.clone();
            stage.next().sink().kept(&heading.name, &label, batch.clone())?;
        }
        let transform =
            stage.transform.as_ref().expect("only a started transform follows a running step");
        let most = stage.step.plugin.watch.as_ref().and_then(|watch| watch.observed().batch_rows);
        let mut push = |batch| {
            let batch = wire::send(batch);
            stage.instance.attempt(|store| transform.call_push(store, &heading.name, &batch))
        };
        match most {
            Some(rows) => batch.parts(rows).try_for_each(push),
            None => push(batch),
        }
    }
}
