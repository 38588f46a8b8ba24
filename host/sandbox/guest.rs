//! One instance of a plugin: what it may call, and how its failures become problems.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use wasmtime::{Store, Trap, UpdateDeadline};

use super::chain::{Content, Next, Stop};
use super::limits::{self, Meter, exceeded};
use super::wasi::Wasi;
use super::{Sandbox, Watch};
use crate::problem::{Problem, Severity};
use crate::table::{Batch, wire};
use crate::wit;

/// Characters kept of each part of a plugin's problem.
const PROBLEM_CHARS: usize = 1000;

/// The host's state for one instance.
pub struct Guest {
    /// Such as `tdms 1.0.3`.
    label: String,
    /// A decoder's input, with its name.
    pub input: Option<(String, Arc<dyn Content>)>,
    /// Where its output goes; nowhere while it describes itself or probes.
    pub next: Option<Next>,
    pub wasi: Wasi,
    pub meter: Meter,
    pub watch: Option<Watch>,
    tables: HashMap<String, Emitted>,
    columns: usize,
    warnings: usize,
}

struct Emitted {
    heading: wit::table::Heading,
    columns: HashMap<String, crate::table::Column>,
}

pub struct Instance(pub Store<Guest>);

impl Instance {
    pub fn new(sandbox: &Sandbox, label: String, input_size: u64) -> Self {
        let guest = Guest {
            label,
            input: None,
            next: None,
            wasi: Wasi::default(),
            meter: Meter::new(sandbox.limits, input_size),
            watch: None,
            tables: HashMap::new(),
            columns: 0,
            warnings: 0,
        };
        let mut store = Store::new(&sandbox.engine, guest);
        store.limiter(|guest| &mut guest.meter);
        store.set_hostcall_fuel(wire::MAX_BATCH_BYTES);
        store.set_epoch_deadline(1);
        let interrupt = sandbox.interrupt.clone();
        store.epoch_deadline_callback(move |store| {
            if interrupt.load(Ordering::Relaxed) {
                return Err(Stop::Interrupted.into());
            }
            store.data().meter.check_time()?;
            Ok(UpdateDeadline::Continue(1))
        });
        Self(store)
    }

    /// Runs guest code, on its own time.
    pub fn call<T>(
        &mut self,
        run: impl FnOnce(&mut Store<Guest>) -> wasmtime::Result<T>,
    ) -> Result<T, Stop> {
        let before = self.0.data().meter.used().0;
        self.0.data_mut().meter.resume();
        let result = run(&mut self.0);
        let guest = self.0.data_mut();
        guest.meter.pause();
        if let Some(mut observed) = guest.watch.as_ref().map(Watch::observed) {
            let (time, memory) = guest.meter.used();
            observed.time += time - before;
            observed.memory = observed.memory.max(memory);
        }
        result.map_err(|error| {
            match error.downcast::<Stop>().unwrap_or_else(|error| guest.crash(&error).into()) {
                Stop::Failed(problem) => guest.blame(*problem).into(),
                other => other,
            }
        })
    }

    /// Runs guest code that may answer with a problem.
    pub fn attempt<T>(
        &mut self,
        run: impl FnOnce(&mut Store<Guest>) -> wasmtime::Result<Result<T, wit::types::Problem>>,
    ) -> Result<T, Stop> {
        self.call(run)?.map_err(|problem| self.0.data().adopt(problem, Severity::Error).into())
    }
}

impl Guest {
    fn crash(&self, error: &wasmtime::Error) -> Problem {
        self.watch.iter().for_each(|watch| watch.crashed(error, &self.wasi.log.text()));
        let cause = match error.downcast_ref::<Trap>() {
            Some(Trap::StackOverflow) => "it overflowed its stack".into(),
            Some(Trap::MemoryOutOfBounds) => {
                "it reached outside its memory, or overflowed its stack".into()
            }
            Some(Trap::UnreachableCodeReached) => "it aborted".into(),
            _ => error.root_cause().to_string(),
        };
        let message = match Vec::from_iter(self.wasi.log.text().split_whitespace()).join(" ") {
            printed if printed.is_empty() => format!("the plugin crashed: {cause}"),
            printed => format!("the plugin crashed: {cause} after printing: {printed}"),
        };
        Problem::error(Problem::CRASH, message)
            .hint("this is a fault in the plugin; tell its author")
    }

    /// A problem from further down the chain already names its own step.
    pub fn blame(&self, problem: Problem) -> Problem {
        Problem { step: problem.step.or_else(|| Some(self.label.clone())), ..problem }
    }

    fn adopt(&self, problem: wit::types::Problem, severity: Severity) -> Problem {
        let clip = |text: String| format!("{text:.PROBLEM_CHARS$}");
        Problem {
            severity,
            step: Some(self.label.clone()),
            code: clip(problem.code),
            message: clip(problem.message),
            place: problem.place.map(clip),
            hint: problem.hint.map(clip),
        }
    }

    fn content(&self) -> Result<&(String, Arc<dyn Content>), Stop> {
        self.input
            .as_ref()
            .ok_or_else(|| malformed("it asked for an input outside `decode`".into()))
    }

    /// Hands something on. The time that takes is not the plugin's.
    fn pass(
        &mut self,
        bytes: usize,
        hand: impl FnOnce(&mut Next, &HashMap<String, Emitted>) -> Result<(), Stop>,
    ) -> wasmtime::Result<()> {
        self.meter.add_output(limits::CALL_BYTES + bytes as u64)?;
        let next = self
            .next
            .as_mut()
            .ok_or_else(|| malformed("it emitted while it had no input".into()))?;
        self.meter.pause();
        let result = hand(next, &self.tables);
        self.meter.resume();
        Ok(result?)
    }

    /// Checks that a batch's columns are as they were before in its table.
    fn follow(&mut self, table: &str, batch: &Batch) -> Result<(), Stop> {
        let known = &mut self.tables.get_mut(table).expect("the table was declared").columns;
        for column in batch.columns.iter().map(|column| &column.column) {
            match known.get_mut(&column.original) {
                None => {
                    known.insert(column.original.clone(), column.clone());
                    self.columns += 1;
                }
                Some(before) if before == column || !column.is_typed() => {}
                Some(before) if !before.is_typed() => *before = column.clone(),
                Some(before) => {
                    let (name, before, now) =
                        (&column.original, before.describe(), column.describe());
                    return Err(malformed(format!(
                        "table {table:?}: column {name:?} was {before} and is now {now}"
                    )));
                }
            }
        }
        count("column", self.columns, self.meter.limits.columns)
    }
}

fn malformed(what: String) -> Stop {
    let problem =
        Problem::error(Problem::MALFORMED, format!("the plugin's output is malformed: {what}"));
    problem.hint("this is a fault in the plugin; tell its author").into()
}

fn count(what: &str, found: usize, most: usize) -> Result<(), Stop> {
    if found > most {
        let message = format!("the plugin emitted more than {most} {what}s for one input");
        return Err(exceeded(message, Some(&format!("--{what}-limit"))));
    }
    Ok(())
}

impl wit::types::Host for Guest {}
impl wit::table::Host for Guest {}

impl wit::input::Host for Guest {
    fn name(&mut self) -> wasmtime::Result<String> {
        Ok(self.content()?.0.clone())
    }

    fn size(&mut self) -> wasmtime::Result<u64> {
        Ok(self.content()?.1.size())
    }

    fn read(&mut self, offset: u64, length: u32) -> wasmtime::Result<Vec<u8>> {
        let content = &self.content()?.1;
        let start = offset.min(content.size());
        let end = (start + u64::from(length)).min(content.size());
        self.meter.check_memory(end - start)?;
        Ok(content.read(start..end).map_err(Stop::Unreadable)?)
    }

    fn messages(&mut self) -> wasmtime::Result<Vec<wit::input::Message>> {
        Ok(Vec::new())
    }
}

impl wit::output::Host for Guest {
    fn declare(&mut self, heading: wit::table::Heading) -> wasmtime::Result<()> {
        wire::check_name("table name", &heading.name).map_err(malformed)?;
        if self.tables.contains_key(&heading.name) {
            return Err(malformed(format!(
                "table {:?} was declared twice, or after its rows",
                heading.name
            ))
            .into());
        }
        count("table", self.tables.len() + 1, self.meter.limits.tables)?;
        let pairs = heading.properties.iter().flat_map(|(key, value)| [key, value]);
        let texts = pairs.chain(&heading.key).chain(&heading.newest_by);
        let bytes: usize = texts.map(|text| size_of::<String>() + text.len()).sum();
        if bytes > limits::MAX_HEADING_BYTES {
            return Err(malformed(format!(
                "the heading of table {:?} takes {bytes} bytes",
                heading.name
            ))
            .into());
        }
        self.pass(bytes, |next, _| next.begin(&heading))?;
        self.tables.insert(heading.name.clone(), Emitted { heading, columns: HashMap::new() });
        Ok(())
    }

    fn emit(&mut self, table: String, rows: wit::table::Batch) -> wasmtime::Result<()> {
        if !self.tables.contains_key(&table) {
            self.declare(wit::table::Heading::data(table.clone()))?;
        }
        let batch =
            wire::check(rows).map_err(|why| malformed(format!("table {table:?}: {why}")))?;
        self.follow(&table, &batch)?;
        // A column that is left out still takes a bit for each row.
        let gaps = batch.rows * self.tables[&table].columns.len() / 8;
        self.pass(batch.bytes() + gaps, |next, tables| next.push(&tables[&table].heading, batch))
    }

    fn warn(&mut self, problem: wit::types::Problem) -> wasmtime::Result<()> {
        self.warnings += 1;
        count("warning", self.warnings, self.meter.limits.warnings)?;
        let problem = self.adopt(problem, Severity::Warning);
        self.pass(0, |next, _| {
            next.sink().warn(problem);
            Ok(())
        })
    }

    fn log(&mut self, text: String) -> wasmtime::Result<()> {
        self.wasi.log.add(text.as_bytes());
        Ok(())
    }
}
