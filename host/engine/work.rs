//! Works through jobs on every thread: hashes each input, keeps it raw, and runs its chain.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use anyhow::Result;

use super::delivery::{Delivery, Shelf};

use super::keeping::Keeping;
use super::known::{Known, likeness};
use super::plan::{Job, Origin};
use super::progress::{Gauge, Progress};
use super::receipt::{Arrival, Cause, Finding, Outcome, Receipt, Run};
use super::routing::Router;
use super::spool::Destination;
use crate::digest::{Digest, Hasher};
use crate::lake::files::InputId;
use crate::lake::provenance::{Input, Status};
use crate::lake::raw::{Packer, Place};

use crate::lake::upload::Uploads;
use crate::lake::{Lake, Snapshot, store};
use crate::problem::Problem;
use crate::sandbox::{Content, Stop};
use crate::source::{self, Changed, File, Steady, file_name};

/// The disk is asked for the start of a file so many jobs before its turn.
const READ_AHEAD: usize = 32;
const READ_AHEAD_BYTES: usize = 1 << 20;

/// What the workers of one share have in common.
pub struct Share<'a> {
    pub lake: &'a Lake,
    pub head: &'a Snapshot,
    pub known: &'a Known,
    pub vanished: &'a HashMap<Digest, Vec<InputId>>,
    pub progress: &'a Arc<dyn Progress>,
    pub interrupt: &'a AtomicBool,
    /// No job starts after this, but for the first.
    pub deadline: Instant,
}

/// Does the jobs from `first` on, in order, until the deadline. Gives the first that is left.
pub fn work(share: &Share, jobs: &[Job], first: usize) -> Result<(Receipt, usize)> {
    let uploads = Uploads::new(&share.lake.store);
    let destination =
        Destination { uploads: uploads.clone(), router: Arc::new(Router::new(share.head)) };
    let (next, broken, decoded) =
        (AtomicUsize::new(first), AtomicBool::new(false), Mutex::default());
    let take = || {
        let open = |next| next < jobs.len() && (next == first || Instant::now() < share.deadline);
        let go = |next| {
            (open(next) && !share.interrupt.load(Relaxed) && !broken.load(Relaxed))
                .then_some(next + 1)
        };
        next.try_update(Relaxed, Relaxed, go).ok()
    };
    let receipts = rayon::broadcast(|_| {
        let (shelf, packer) = (Shelf::new(destination.clone()), Packer::new(&uploads));
        let worker = Worker { share, decoded: &decoded, destination: &destination, shelf, packer };
        worker.run(jobs, &take).inspect_err(|_| broken.store(true, Relaxed))
    });
    uploads.wait()?;
    let mut whole = Receipt::default();
    for receipt in receipts {
        let receipt = receipt?;
        whole.outcomes.extend(receipt.outcomes);
        whole.files.extend(receipt.files);
    }
    whole.outcomes.sort_by_key(|outcome| outcome.job);
    Ok((whole, next.into_inner()))
}

/// Whether the file at a path has an input's bytes.
pub fn lies_at(input: &Input, path: &Path) -> bool {
    let digest = || {
        let (mut file, mut hasher) =
            (BufReader::new(std::fs::File::open(path).ok()?), Hasher::default());
        while let piece @ [_, ..] = file.fill_buf().ok()? {
            let length = piece.len();
            hasher.update(piece);
            file.consume(length);
        }
        Some(hasher.finish())
    };
    path.metadata().is_ok_and(|file| file.is_file() && file.len() == input.stamp.size)
        && digest() == Some(input.sha256)
}

struct Worker<'a> {
    share: &'a Share<'a>,
    /// By likeness, the first job known to have delivered such a file. Its copies need no
    /// decoding; commit has the last word on which they are.
    decoded: &'a Mutex<HashMap<Digest, (usize, Place)>>,
    destination: &'a Destination,
    shelf: Shelf,
    packer: Packer,
}

impl Worker<'_> {
    fn run(mut self, jobs: &[Job], take: &impl Fn() -> Option<usize>) -> Result<Receipt> {
        let mut outcomes = Vec::new();
        while let Some(index) = take() {
            let job = &jobs[index];
            if let Some(Job { origin: Origin::File(later), .. }) = jobs.get(index + READ_AHEAD) {
                later.prefetch(READ_AHEAD_BYTES);
            }
            let gauge = Gauge::new(self.share.progress, job.size());
            let found = match job.origin {
                Origin::File(file) => self.file(index, job, file, &gauge),
                Origin::Raw(input) => self.rerun(job, input, &gauge),
            };
            let result = match found {
                Ok(finding) => finding,
                Err(Stop::Unreadable(error)) if Changed::caused(&error) => Finding::Unsteady,
                Err(Stop::Unreadable(error)) if store::failed(&error) => return Err(error.into()),
                Err(Stop::Interrupted) => break,
                Err(Stop::Unreadable(error)) => Finding::Unreadable(Problem::unreadable(&error)),
                Err(Stop::Broken(error)) => return Err(error),
                Err(failed @ Stop::Failed(_)) => return Err(failed.into()),
            };
            gauge.finish();
            outcomes.push(Outcome {
                job: index,
                source: job.recipe.name.clone(),
                path: job.path().clone(),
                captures: job.captures(),
                result,
            });
        }
        self.packer.close()?;
        Ok(Receipt { outcomes, files: self.shelf.finish()? })
    }

    /// What to do as each piece of a large input is hashed.
    fn hashing(&self, gauge: &Gauge) -> impl FnMut(u64) -> Result<(), Stop> {
        |bytes| {
            gauge.hashed(bytes);
            if self.share.interrupt.load(Relaxed) { Err(Stop::Interrupted) } else { Ok(()) }
        }
    }

    fn file(
        &mut self,
        index: usize,
        job: &Job,
        file: &File,
        gauge: &Arc<Gauge>,
    ) -> Result<Finding, Stop> {
        let open = Arc::new(file.open().map_err(Stop::Unreadable)?);
        let bytes = Steady::new(open.clone()).map_err(Stop::Unreadable)?;
        let keep = || Keeping::start(&bytes, &self.destination.uploads);
        // A file of a known size may well be known, and then needs no copy.
        let early =
            (bytes.small.is_none() && !self.share.known.has_size(open.stamp.size)).then(keep);
        let sha256 = bytes.sha256(self.hashing(gauge))?;
        open.check_unchanged().map_err(Stop::Unreadable)?;
        let (known, source, path) = (self.share.known, &*job.recipe.name, &*file.path);
        let (stamp, captures) = (open.stamp, job.captures());
        let alike =
            |input: &Input| file_name(&input.path) == file.name() && input.captures == captures;
        if let Some(same) = known
            .at(source, path)
            .find(|input| input.sha256 == sha256 && input.status != Status::Copy)
        {
            return Ok(Finding::Known(same.id, stamp));
        }
        let arrival = |raw| Arrival { id: known.id(source, path, sha256), sha256, stamp, raw };
        let original =
            known.original(source, path, &captures, sha256).map(|original| original.raw.clone());
        let copied_or_moved = |input: &&Input| {
            alike(input) || (original.is_none() && !lies_at(input, &job.recipe.locate(&input.path)))
        };
        if let Some(removed) = known.removed(source, sha256).find(copied_or_moved) {
            return Ok(Finding::Removed(arrival(removed.raw.clone())));
        }
        let gone =
            self.share.vanished.get(&sha256).into_iter().flatten().filter_map(|&id| known.get(id));
        // An earlier commit of this run may have found it another file.
        let still_gone =
            |input: &&Input| *input.source == *source && !job.recipe.locate(&input.path).exists();
        let moved = gone.filter(still_gone).min_by_key(|input| !alike(input));
        let cause = match moved {
            Some(input) if alike(input) => {
                return Ok(Finding::Known(input.id, stamp));
            }
            Some(input) => Cause::Rename(input.id),
            None => Cause::Arrival,
        };

        let likeness = likeness(source, path, &captures, sha256);
        let earlier = self
            .decoded
            .lock()
            .expect("no holder panics")
            .get(&likeness)
            .filter(|(job, _)| *job < index)
            .cloned();
        if let Some(raw) =
            original.or(earlier.map(|(_, raw)| raw)).filter(|_| cause == Cause::Arrival)
        {
            return Ok(Finding::Copy(arrival(raw)));
        }

        let (place, keeping) = match (known.raw(sha256), &bytes.small) {
            (Some(kept), _) => (kept.clone(), None),
            (None, Some(small)) => (self.packer.add(sha256, small.clone())?, None),
            (None, None) => (Place::alone(sha256), Some(early.unwrap_or_else(keep))),
        };
        let arrival = arrival(place);
        let run = self.decode(job, arrival.id, gauge.watch(bytes.content.clone()), cause)?;
        keeping.map(|keeping| keeping.finish(&arrival.raw)).transpose()?;
        if run.tables.is_some() {
            let mut decoded = self.decoded.lock().expect("no holder panics");
            let first = decoded.entry(likeness).or_insert((index, arrival.raw.clone()));
            first.0 = first.0.min(index);
        }
        Ok(Finding::Ran(arrival, run))
    }

    fn rerun(&mut self, job: &Job, input: &Input, gauge: &Arc<Gauge>) -> Result<Finding, Stop> {
        let Input { id, sha256, stamp, raw, .. } = input.clone();
        let bytes = source::stored(self.share.lake, input, self.hashing(gauge))?;
        let arrival = Arrival { id, sha256, stamp, raw };
        let run = self.decode(job, id, gauge.watch(bytes.content), Cause::Rerun)?;
        Ok(Finding::Ran(arrival, run))
    }

    fn decode(
        &mut self,
        job: &Job,
        input: InputId,
        content: Arc<dyn Content>,
        cause: Cause,
    ) -> Result<Run, Stop> {
        let delivery =
            Delivery::new(job.recipe, input, job.size(), job.captures(), self.destination.clone());
        let (mut delivery, result) = job.recipe.chain.run(file_name(job.path()), content, delivery);
        let mut problems = std::mem::take(&mut delivery.warnings);
        let Err(stop) = result.and_then(|()| delivery.check_keys()) else {
            return Ok(Run { cause, problems, tables: Some(delivery.deliver(&mut self.shelf)?) });
        };
        delivery.discard(&mut self.shelf);
        let Stop::Failed(problem) = stop else { return Err(stop) };
        problems.push(*problem);
        Ok(Run { cause, problems, tables: None })
    }
}
