//! Telling the caller how far a run has come.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::sandbox::Content;

/// Called from every worker thread.
pub trait Progress: Send + Sync {
    /// So many more inputs, of this size in all, need work.
    fn planned(&self, _inputs: u64, _bytes: u64) {}

    /// So many of the planned inputs will not be worked on after all.
    fn withdrawn(&self, _inputs: u64, _bytes: u64) {}

    fn advance(&self, _bytes: u64) {}

    fn input_done(&self) {}

    /// A SQL or model step starts.
    fn step(&self, _name: &str) {}
}

/// Reports to nobody.
impl Progress for () {}

/// Hashing a large input counts for one part in so many of its progress, and decoding for the rest.
const HASHING_SHARE: u64 = 4;

/// Reports progress on one input, up to its size in all.
pub struct Gauge {
    progress: Arc<dyn Progress>,
    left: AtomicU64,
}

impl Gauge {
    pub fn new(progress: &Arc<dyn Progress>, size: u64) -> Arc<Self> {
        Arc::new(Self { progress: progress.clone(), left: size.into() })
    }

    pub fn hashed(&self, bytes: u64) {
        self.advance(bytes / HASHING_SHARE);
    }

    /// The same content, which reports as a decoder reads it.
    pub fn watch(self: &Arc<Self>, content: Arc<dyn Content>) -> Arc<dyn Content> {
        Arc::new(Gauged { content, gauge: self.clone() })
    }

    pub fn finish(&self) {
        self.advance(u64::MAX);
        self.progress.input_done();
    }

    fn advance(&self, bytes: u64) {
        let left = self.left.update(Relaxed, Relaxed, |left| left.saturating_sub(bytes));
        self.progress.advance(bytes.min(left));
    }
}

struct Gauged {
    content: Arc<dyn Content>,
    gauge: Arc<Gauge>,
}

impl Content for Gauged {
    fn size(&self) -> u64 {
        self.content.size()
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let bytes = range.end - range.start;
        self.gauge.advance(bytes - bytes / HASHING_SHARE);
        self.content.read(range)
    }
}
