//! What the conformance kit sees of a plugin's instances, beside their rows.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use wasmtime::WasmBacktrace;

#[derive(Debug, Default)]
pub struct Observed {
    /// If set, a transform is given no more rows than this at a time.
    pub batch_rows: Option<usize>,
    /// Processor time, with starting and with copying rows in and out.
    pub time: Duration,
    /// Bytes, of the largest instance.
    pub memory: u64,
    /// Of the last crash: what it printed, and its functions from the innermost.
    pub printed: String,
    pub backtrace: Vec<String>,
}

#[derive(Clone, Default)]
pub struct Watch(Arc<Mutex<Observed>>);

impl Watch {
    pub fn observed(&self) -> MutexGuard<'_, Observed> {
        self.0.lock().expect("no holder panics")
    }

    pub(super) fn crashed(&self, error: &wasmtime::Error, printed: &str) {
        let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
        let names = frames.iter().map(|frame| match frame.func_name() {
            Some(name) => format!("{:#}", rustc_demangle::demangle(name)),
            None => format!("function {}", frame.func_index()),
        });
        let mut observed = self.observed();
        (observed.printed, observed.backtrace) = (printed.into(), names.collect());
    }
}
