//! Writes and syncs files in the background, so that a disk that stalls does not stall decoding.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use object_store::ObjectStoreExt;
use object_store::buffered::BufWriter;
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::task::JoinHandle;

use super::store::{FILES_IN_FLIGHT, RUNTIME, Store, block_on, writing};

/// Bytes are handed over this many at a time.
const PARCEL_BYTES: usize = 2 << 20;
/// So many may wait: about a second's worth, for which syncing a large file can hold up all writes.
const BACKLOG_BYTES: usize = 128 << 20;
/// The size of a file's parts, and how many of them may be on their way.
const PART_BYTES: usize = 5 << 20;
const PARTS_IN_FLIGHT: usize = 2;

#[derive(Clone)]
pub struct Uploads {
    pub store: Store,
    backlog: Arc<Semaphore>,
    backlog_bytes: usize,
    ending: Arc<Mutex<VecDeque<JoinHandle<Result<()>>>>>,
}

impl Uploads {
    pub fn new(store: &Store) -> Self {
        let backlog = Arc::new(Semaphore::new(BACKLOG_BYTES));
        Self { store: store.clone(), backlog, backlog_bytes: BACKLOG_BYTES, ending: Arc::default() }
    }

    /// For a copy, which would fill any backlog at once and leave no room for other files.
    pub fn with_own_backlog(&self) -> Self {
        let backlog_bytes = 2 * PARCEL_BYTES;
        Self { backlog: Arc::new(Semaphore::new(backlog_bytes)), backlog_bytes, ..self.clone() }
    }

    pub fn start(&self, path: String) -> Upload {
        let writer =
            BufWriter::with_capacity(self.store.0.clone(), path.as_str().into(), PART_BYTES);
        let (parcels, incoming) = unbounded_channel();
        let writer = writer.with_max_concurrency(PARTS_IN_FLIGHT);
        let failure = writing(&path);
        let task = RUNTIME.spawn(async move { carry(writer, incoming).await.context(failure) });
        Upload {
            uploads: self.clone(),
            path,
            pieces: Vec::new(),
            bytes: 0,
            parcels,
            task: Some(task),
        }
    }

    /// Returns when every finished upload is synced, and every dropped one is gone.
    pub fn wait(&self) -> Result<()> {
        self.wait_until_at_most(0)
    }

    fn wait_until_at_most(&self, left: usize) -> Result<()> {
        loop {
            let mut ending = self.ending.lock().expect("no holder panics");
            let Some(oldest) = (ending.len() > left).then(|| ending.pop_front()).flatten() else {
                return Ok(());
            };
            drop(ending);
            block_on(oldest)??;
        }
    }
}

struct Parcel {
    pieces: Vec<Bytes>,
    last: bool,
    _room: OwnedSemaphorePermit,
}

async fn carry(mut writer: BufWriter, mut parcels: UnboundedReceiver<Parcel>) -> Result<()> {
    while let Some(Parcel { pieces, last, _room }) = parcels.recv().await {
        for piece in pieces {
            writer.put(piece).await?;
        }
        if last {
            return Ok(writer.shutdown().await?);
        }
    }
    Ok(writer.abort().await?)
}

/// One file on its way. Dropped unfinished, it leaves nothing behind.
pub struct Upload {
    uploads: Uploads,
    path: String,
    /// The next parcel, and its size.
    pieces: Vec<Bytes>,
    bytes: usize,
    parcels: UnboundedSender<Parcel>,
    task: Option<JoinHandle<Result<()>>>,
}

impl Upload {
    pub fn put(&mut self, bytes: Bytes) -> Result<()> {
        self.bytes += bytes.len();
        self.pieces.push(bytes);
        if self.bytes >= PARCEL_BYTES { self.send(false) } else { Ok(()) }
    }

    fn send(&mut self, last: bool) -> Result<()> {
        let room = std::mem::take(&mut self.bytes).min(self.uploads.backlog_bytes) as u32;
        let _room = block_on(self.uploads.backlog.clone().acquire_many_owned(room))?;
        if self
            .parcels
            .send(Parcel { pieces: std::mem::take(&mut self.pieces), last, _room })
            .is_err()
        {
            self.task.take().map(block_on).transpose()?.transpose()?;
            bail!("a write to the lake failed");
        }
        Ok(())
    }

    /// Finishes a file whose name was not known when it was started.
    pub fn finish_as(mut self, path: &str) -> Result<()> {
        self.send(true)?;
        let (store, task) =
            (self.uploads.store.0.clone(), self.task.take().expect("the upload is under way"));
        let (from, to) = (self.path.clone(), path.to_owned());
        self.task = Some(RUNTIME.spawn(async move {
            task.await??;
            store.rename(&from.into(), &to.as_str().into()).await.context(writing(&to))
        }));
        Ok(())
    }

    pub fn finish(mut self) -> Result<()> {
        self.send(true)?;
        let uploads = self.uploads.clone();
        drop(self);
        uploads.wait_until_at_most(FILES_IN_FLIGHT)
    }
}

impl Drop for Upload {
    fn drop(&mut self) {
        self.uploads.ending.lock().expect("no holder panics").extend(self.task.take());
    }
}
