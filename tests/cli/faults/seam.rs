//! Storage that fails on request, standing between a run and a lake's real folder.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use std::{fmt, fs};

use async_trait::async_trait;
use fieldlake::lake::Interposer;
use futures::stream::{self, BoxStream};
use futures::{FutureExt, StreamExt, TryStreamExt};
use object_store::path::Path;
use object_store::*;
use tokio::sync::RwLock;

/// Operations and writes count from 1.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// This operation fails, and does nothing.
    Before(u64),
    /// This write is done, and then fails.
    After(u64),
    /// This write can be read back, but syncing it fails. The power goes once the run has ended.
    Unsynced(u64),
    /// This operation and all later ones fail.
    Crash(u64),
    /// The power goes once this write is on the disk. Others that have not returned are lost, and
    /// so are deletions, which nobody syncs.
    PowerCut(u64),
    /// There is room for so many bytes.
    Full(u64),
}

#[derive(Clone, Debug, Default)]
pub struct Counts {
    pub operations: u64,
    pub writes: u64,
    /// Of each write that had any.
    pub bytes: Vec<u64>,
    pub parts: u64,
    /// The operation that the fault first hit.
    pub hit: Option<String>,
}

#[derive(Default)]
struct State {
    counts: Counts,
    dead: bool,
    /// What a power cut would bring back at each path.
    unsynced: BTreeMap<PathBuf, Option<Vec<u8>>>,
}

/// Is told each operation before it applies, as in `put ledger/newest.json`, and may hold it up.
type Watcher = Box<dyn Fn(&str) + Send + Sync>;

pub struct Seam {
    folder: PathBuf,
    fault: Option<Fault>,
    watcher: Watcher,
    state: Mutex<State>,
    /// Shared by the operations under way.
    busy: Arc<RwLock<()>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Read,
    Put,
    Begin,
    Part,
    Complete,
    Abort,
    Move,
    Delete,
}

impl Seam {
    pub fn new(folder: PathBuf, fault: Option<Fault>) -> Arc<Self> {
        Self::with(folder, fault, Box::new(|_| ()))
    }

    pub fn watched(folder: PathBuf, watcher: impl Fn(&str) + Send + Sync + 'static) -> Arc<Self> {
        Self::with(folder, None, Box::new(watcher))
    }

    fn with(folder: PathBuf, fault: Option<Fault>, watcher: Watcher) -> Arc<Self> {
        Arc::new(Self { folder, fault, watcher, state: Mutex::default(), busy: Arc::default() })
    }

    pub fn interposer(self: &Arc<Self>) -> Interposer {
        let seam = self.clone();
        Arc::new(move |inner| Arc::new(Store { seam: seam.clone(), inner }))
    }

    /// Leaves the folder as the end of the process would, or the loss of power.
    pub fn close(&self) -> Counts {
        self.state().dead = true;
        drop(self.busy.blocking_write());
        let state = self.state();
        let power_went = matches!(self.fault, Some(Fault::PowerCut(_) | Fault::Unsynced(_)));
        for (path, before) in state.unsynced.iter().filter(|_| power_went) {
            fs::remove_file(path).ok();
            if let Some(bytes) = before {
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, bytes).unwrap();
            }
        }
        state.counts.clone()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// Counts an operation, and gives the fault if it hits this one.
    fn admit(&self, verb: Verb, name: &str, file: &PathBuf, bytes: u64) -> Result<Option<Fault>> {
        let State { counts, dead, unsynced } = &mut *self.state();
        if *dead {
            return Err(failure());
        }
        counts.operations += 1;
        counts.writes += u64::from(verb != Verb::Read);
        counts.parts += u64::from(verb == Verb::Part);
        let hit = self.fault.filter(|&fault| match fault {
            Fault::Before(nth) | Fault::Crash(nth) => counts.operations == nth,
            Fault::After(nth) | Fault::Unsynced(nth) | Fault::PowerCut(nth) => {
                verb != Verb::Read && counts.writes == nth
            }
            Fault::Full(room) => bytes > 0 && counts.bytes.iter().sum::<u64>() + bytes > room,
        });
        counts.hit = counts.hit.take().or(hit.map(|_| name.into()));
        *dead = matches!(hit, Some(Fault::Crash(_)));
        if let Some(Fault::Before(_) | Fault::Crash(_) | Fault::Full(_)) = hit {
            return Err(failure());
        }
        counts.bytes.extend((bytes > 0).then_some(bytes));
        if matches!(verb, Verb::Put | Verb::Complete | Verb::Move | Verb::Delete) {
            unsynced.entry(file.clone()).or_insert_with(|| fs::read(file).ok());
        }
        Ok(hit)
    }

    /// Tells whether an operation that was done may say so.
    fn answer(&self, verb: Verb, file: &PathBuf, hit: Option<Fault>) -> bool {
        let mut state = self.state();
        let synced = !state.dead && !matches!(hit, Some(Fault::Unsynced(_)));
        if synced && matches!(verb, Verb::Put | Verb::Complete | Verb::Move) {
            state.unsynced.remove(file);
        }
        state.dead |= matches!(hit, Some(Fault::PowerCut(_)));
        !state.dead && hit.is_none()
    }

    /// As on a real disk, an operation that has begun goes on though its caller gives up.
    fn pass<T: Send + 'static, F: Future<Output = Result<T>> + Send + 'static>(
        self: &Arc<Self>,
        (verb, path, bytes): (Verb, &Path, usize),
        work: F,
    ) -> impl Future<Output = Result<T>> + Send + use<T, F> {
        let name = format!("{verb:?} {path}").to_lowercase();
        let (seam, file) = (self.clone(), self.folder.join(path.as_ref()));
        let operation = move || {
            let _busy = seam.busy.blocking_read();
            (seam.watcher)(&name);
            let hit = seam.admit(verb, &name, &file, bytes as u64)?;
            let done = tokio::runtime::Handle::current().block_on(work);
            // A slow sync, which a writer that did not wait for it would overtake.
            if matches!(
                (seam.fault, verb, hit),
                (Some(Fault::PowerCut(_)), Verb::Put | Verb::Complete | Verb::Move, None)
            ) && !name.contains(".json")
            {
                std::thread::sleep(Duration::from_millis(20));
            }
            if seam.answer(verb, &file, hit) { done } else { Err(failure()) }
        };
        async move { tokio::task::spawn_blocking(operation).await.unwrap() }
    }
}

fn failure() -> Error {
    Error::Generic { store: "seam", source: "a fault was injected".into() }
}

impl fmt::Debug for Seam {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.fault.fmt(f)
    }
}

#[derive(Clone, Debug)]
struct Store {
    seam: Arc<Seam>,
    inner: Arc<dyn ObjectStore>,
}

impl fmt::Display for Store {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.inner.fmt(f)
    }
}

#[async_trait]
impl ObjectStore for Store {
    async fn put_opts(&self, path: &Path, bytes: PutPayload, how: PutOptions) -> Result<PutResult> {
        let (inner, own, size) = (self.inner.clone(), path.clone(), bytes.content_length());
        let work = async move { inner.put_opts(&own, bytes, how).await };
        self.seam.pass((Verb::Put, path, size), work).await
    }

    async fn put_multipart_opts(
        &self,
        path: &Path,
        how: PutMultipartOptions,
    ) -> Result<Box<dyn MultipartUpload>> {
        let (inner, own) = (self.inner.clone(), path.clone());
        let work = async move { inner.put_multipart_opts(&own, how).await };
        let inner = Some(self.seam.pass((Verb::Begin, path, 0), work).await?);
        Ok(Box::new(Upload { seam: self.seam.clone(), path: path.clone(), inner }))
    }

    async fn get_opts(&self, path: &Path, how: GetOptions) -> Result<GetResult> {
        let (inner, own) = (self.inner.clone(), path.clone());
        self.seam.pass((Verb::Read, path, 0), async move { inner.get_opts(&own, how).await }).await
    }

    fn delete_stream(
        &self,
        paths: BoxStream<'static, Result<Path>>,
    ) -> BoxStream<'static, Result<Path>> {
        let store = self.clone();
        let delete = move |path: Path| {
            let (inner, own) = (store.inner.clone(), path.clone());
            let work = async move { inner.delete(&own).await.map(|()| own) };
            store.seam.pass((Verb::Delete, &path, 0), work)
        };
        paths.and_then(delete).boxed()
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        let (work, path) = (self.inner.list(prefix).try_collect::<Vec<_>>(), prefix.cloned());
        let listed = self.seam.pass((Verb::Read, &path.unwrap_or_default(), 0), work);
        stream::once(listed).map_ok(|files| stream::iter(files).map(Ok)).try_flatten().boxed()
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        let (inner, own) = (self.inner.clone(), prefix.cloned());
        let work = async move { inner.list_with_delimiter(own.as_ref()).await };
        self.seam.pass((Verb::Read, &prefix.cloned().unwrap_or_default(), 0), work).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, how: CopyOptions) -> Result<()> {
        let (inner, from, own) = (self.inner.clone(), from.clone(), to.clone());
        let work = async move { inner.copy_opts(&from, &own, how).await };
        self.seam.pass((Verb::Move, to, 0), work).await
    }

    async fn rename_opts(&self, from: &Path, to: &Path, how: RenameOptions) -> Result<()> {
        let (inner, from, own) = (self.inner.clone(), from.clone(), to.clone());
        let work = async move { inner.rename_opts(&from, &own, how).await };
        self.seam.pass((Verb::Move, to, 0), work).await
    }
}

#[derive(Debug)]
struct Upload {
    seam: Arc<Seam>,
    path: Path,
    inner: Option<Box<dyn MultipartUpload>>,
}

#[async_trait]
impl MultipartUpload for Upload {
    fn put_part(&mut self, part: PutPayload) -> UploadPart {
        let what = (Verb::Part, &self.path, part.content_length());
        self.seam.pass(what, self.inner.as_mut().unwrap().put_part(part)).boxed()
    }

    async fn complete(&mut self) -> Result<PutResult> {
        let mut inner = self.inner.take().unwrap();
        self.seam.pass((Verb::Complete, &self.path, 0), async move { inner.complete().await }).await
    }

    async fn abort(&mut self) -> Result<()> {
        let Some(mut inner) = self.inner.take() else { return Ok(()) };
        self.seam.pass((Verb::Abort, &self.path, 0), async move { inner.abort().await }).await
    }
}
