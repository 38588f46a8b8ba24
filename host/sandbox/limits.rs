//! What a plugin may use on one input. Hitting a limit fails that input, so a limit never alters
//! a result. Limits bound a plugin's use of the machine; they do not make its rows right.

use std::time::Duration;

use cpu_time::ThreadTime;

use super::Stop;
use crate::problem::Problem;

/// Plugins in one chain.
pub const MAX_CHAIN: usize = 16;
/// Bytes of native stack for one plugin.
pub const WASM_STACK: usize = 1 << 20;
/// Core instances, linear memories and function tables in one component.
pub const MAX_INSTANCES: u32 = 256;
pub const MAX_MEMORIES: u32 = 2;
pub const MAX_WASM_TABLES: u32 = 8;
/// The keys and properties of one table.
pub const MAX_HEADING_BYTES: usize = 64 << 10;
/// What any call to the host counts as output, so that empty batches cannot flood it.
pub const CALL_BYTES: u64 = 1024;

/// The input that earns a plugin its time, or its output, once more.
const INPUT_FOR_TIME: u64 = 10 << 20;
const INPUT_FOR_OUTPUT: u64 = 2 << 20;

/// A model gets this many times a plugin's time, since training is not in proportion to its rows.
const MODEL_TIME: u32 = 360;

/// The limits that users can change. Each applies to one plugin on one input.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// MiB, summed over its memories and function tables.
    pub memory: u64,
    /// Seconds of processor time, and as much again for each 10 MiB of input.
    pub time: Duration,
    /// MiB of rows, and as much again for each 2 MiB of input.
    pub output: u64,
    pub tables: usize,
    /// Over all its tables.
    pub columns: usize,
    pub warnings: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            memory: 1024,
            time: Duration::from_secs(10),
            output: 512,
            tables: 4096,
            columns: 65_536,
            warnings: 1000,
        }
    }
}

pub fn exceeded(message: String, flag: Option<&str>) -> Stop {
    let hint = flag.map(|flag| format!("if this input really needs more, raise {flag}"));
    Problem { hint, ..Problem::error(Problem::LIMIT, message) }.into()
}

/// What one instance has used.
pub struct Meter {
    pub limits: Limits,
    input_size: u64,
    memory: u64,
    output: u64,
    time: Duration,
    /// By the clock of the thread that runs it.
    running_since: Option<Duration>,
}

impl Meter {
    pub fn new(limits: Limits, input_size: u64) -> Self {
        Self { limits, input_size, memory: 0, output: 0, time: Duration::ZERO, running_since: None }
    }

    pub fn allow_for_a_model(&mut self) {
        self.limits.time = self.limits.time.saturating_mul(MODEL_TIME);
    }

    /// Where rows stand in for an input. Gives its size so far.
    pub fn add_input(&mut self, bytes: u64) -> u64 {
        self.input_size += bytes;
        self.input_size
    }

    fn scale(&self, step: u64) -> f64 {
        1.0 + self.input_size as f64 / step as f64
    }

    /// From now, this thread's time is the plugin's.
    pub fn resume(&mut self) {
        self.running_since = Some(ThreadTime::now().as_duration());
    }

    pub fn pause(&mut self) {
        (self.time, self.running_since) = (self.time_used(), None);
    }

    /// Time up to the last pause, and bytes of memory.
    pub fn used(&self) -> (Duration, u64) {
        (self.time, self.memory)
    }

    fn time_used(&self) -> Duration {
        let running = |since| ThreadTime::now().as_duration().saturating_sub(since);
        self.time + self.running_since.map_or(Duration::ZERO, running)
    }

    pub fn check_time(&self) -> Result<(), Stop> {
        let allowed = self.limits.time.as_secs_f64() * self.scale(INPUT_FOR_TIME);
        if self.time_used().as_secs_f64() > allowed {
            let message = format!("the plugin ran for more than {allowed:.1} s of processor time");
            return Err(exceeded(message, Some("--time-limit")));
        }
        Ok(())
    }

    pub fn add_output(&mut self, bytes: u64) -> Result<(), Stop> {
        self.output += bytes;
        let allowed = self.limits.output as f64 * self.scale(INPUT_FOR_OUTPUT);
        if (self.output >> 20) as f64 > allowed {
            return Err(exceeded(
                format!("the plugin emitted more than {allowed:.0} MiB"),
                Some("--output-limit"),
            ));
        }
        Ok(())
    }

    pub fn check_memory(&self, bytes: u64) -> Result<(), Stop> {
        if bytes > self.limits.memory.saturating_mul(1 << 20) {
            let message =
                format!("the plugin wanted more than {} MiB of memory", self.limits.memory);
            return Err(exceeded(message, Some("--memory-limit")));
        }
        Ok(())
    }

    fn grow(&mut self, bytes: usize) -> wasmtime::Result<bool> {
        self.memory = self.memory.saturating_add(bytes as u64);
        self.check_memory(self.memory)?;
        Ok(true)
    }
}

/// Growth traps rather than fails, so that a plugin cannot notice a limit and act on it.
impl wasmtime::ResourceLimiter for Meter {
    fn memory_growing(
        &mut self,
        now: usize,
        wanted: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow(wanted - now)
    }

    fn table_growing(
        &mut self,
        now: usize,
        wanted: usize,
        _: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.grow((wanted - now).saturating_mul(size_of::<usize>()))
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(exceeded(format!("the plugin's memory could not grow: {error}"), None).into())
    }

    fn table_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory_grow_failed(error)
    }
}
