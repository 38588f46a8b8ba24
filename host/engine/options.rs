//! How any run uses the machine.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;

use super::Progress;
use crate::lake::{Interposer, Lake};
use crate::registry::Added;
use crate::sandbox::{Limits, Sandbox, THREAD_STACK, default_cache};

pub struct Options {
    pub threads: usize,
    pub limits: Limits,
    /// Where compiled plugins are kept. Whoever can write there can run code as this user.
    pub cache: Option<PathBuf>,
    pub added: Added,
    /// How long a run works before it commits what it has.
    pub commit_every: Duration,
    pub progress: Arc<dyn Progress>,
    /// Once this is set, the run commits what it has finished, and returns.
    pub interrupt: Arc<AtomicBool>,
    /// Stands between the run and the lake's storage.
    pub storage: Option<Interposer>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            threads: std::thread::available_parallelism().map_or(1, usize::from),
            limits: Limits::default(),
            cache: default_cache(),
            added: Added::default(),
            commit_every: Duration::from_secs(180),
            progress: Arc::new(()),
            interrupt: Arc::default(),
            storage: None,
        }
    }
}

impl Options {
    pub(super) fn find_lake(&self, folder: &Path) -> Result<Option<Lake>> {
        Ok(Lake::find(folder)?.map(|lake| self.interpose(lake)))
    }

    pub(crate) fn interpose(&self, lake: Lake) -> Lake {
        self.storage.iter().fold(lake, Lake::through)
    }

    pub fn interrupted(&self) -> bool {
        self.interrupt.load(Ordering::Relaxed)
    }

    pub fn on_pool<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads);
        pool.stack_size(THREAD_STACK).build()?.install(work)
    }

    /// Does some work on a pool of threads, with a sandbox that serves them all.
    pub fn install<T: Send>(
        &self,
        work: impl FnOnce(&Arc<Sandbox>) -> Result<T> + Send,
    ) -> Result<T> {
        self.on_pool(|| {
            let (threads, cache) = (rayon::current_num_threads(), self.cache.clone());
            work(&Sandbox::new(self.limits, threads, cache, self.interrupt.clone())?)
        })
    }
}
