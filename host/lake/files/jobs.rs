//! Jobs that run on the thread pool while the thread that started them does something else.

use std::sync::Arc;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;

pub struct Jobs<T>(Arc<Results<T>>);

struct Results<T> {
    slots: Vec<Mutex<Option<Result<T>>>>,
    done: AtomicUsize,
}

impl<T: Send + 'static> Jobs<T> {
    pub fn start(jobs: impl Iterator<Item = impl FnOnce() -> Result<T> + Send + 'static>) -> Self {
        Self::start_or_run(jobs.map(|job| (false, job)))
    }

    /// A job marked `true` runs here and now. That is for one that starts jobs of its own, which
    /// this thread could not help with if another had started them.
    pub fn start_or_run(
        jobs: impl Iterator<Item = (bool, impl FnOnce() -> Result<T> + Send + 'static)>,
    ) -> Self {
        let jobs: Vec<_> = jobs.collect();
        let slots = jobs.iter().map(|_| Mutex::new(None)).collect();
        let results = Arc::new(Results { slots, done: AtomicUsize::new(0) });
        for (index, (here, job)) in jobs.into_iter().enumerate() {
            let results = results.clone();
            let run = move || {
                *results.slots[index].lock().expect("no holder panics") = Some(job());
                results.done.fetch_add(1, Ordering::Release);
            };
            if here { run() } else { rayon::spawn(run) }
        }
        Self(results)
    }

    /// The results in order. Rather than wait, this thread runs the jobs that nobody has taken.
    pub fn finish(self) -> Result<Vec<T>> {
        while self.0.done.load(Ordering::Acquire) < self.0.slots.len() {
            // Only its own jobs: another's could hold this thread up for long.
            if rayon::yield_local() != Some(rayon::Yield::Executed) {
                std::thread::yield_now();
            }
        }
        let take = |slot: &Mutex<Option<_>>| {
            slot.lock().expect("no holder panics").take().expect("it is done")
        };
        self.0.slots.iter().map(take).collect()
    }
}
