//! Proves where a lake's rows came from, with nothing but the lake: no source folder, registry or
//! network. Nothing here changes the lake that it reads.

mod copy;
mod deposit;
mod diff;
mod export;
mod lineage;
mod replay;
mod verify;

use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anyhow::Result;

pub use deposit::About;
pub use diff::{Changes, Diff, InputChange, Shown, TableChange, diff, show};
pub use export::{Export, Exported, export, raw};
pub use lineage::{Node, lineage};
pub use replay::{Cause, ColumnChange, Difference, Mismatch, Replay, Replayed, replay};
pub use verify::{Finding, Verified, Verify, verify};

/// Does some jobs on every thread, each with a state of its own, and gives their results in order.
/// Unlike with a parallel iterator, a thread never starts one job in the middle of another.
fn on_every_thread<J: Sync, S: Send, T: Send>(
    jobs: &[J],
    state: impl Fn() -> S + Sync,
    work: impl Fn(&mut S, &J) -> Result<T> + Sync,
) -> Result<(Vec<T>, Vec<S>)> {
    let (next, results) = (AtomicUsize::new(0), Mutex::new(Vec::new()));
    let states = rayon::broadcast(|_| {
        let mut state = state();
        while let index = next.fetch_add(1, Relaxed)
            && index < jobs.len()
        {
            let result =
                work(&mut state, &jobs[index]).inspect_err(|_| next.store(jobs.len(), Relaxed))?;
            results.lock().expect("no holder panics").push((index, result));
        }
        Ok(state)
    });
    let states = states.into_iter().collect::<Result<_>>()?;
    let mut results = results.into_inner().expect("no holder panics");
    results.sort_by_key(|(index, _)| *index);
    Ok((results.into_iter().map(|(_, result)| result).collect(), states))
}
