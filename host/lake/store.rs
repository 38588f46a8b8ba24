//! The one seam between a lake and its storage, with blocking calls. A write that returns is synced.

use std::io::Read;
use std::ops::Range;
use std::sync::{Arc, LazyLock};
use std::time::SystemTime;

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};

use object_store::path::Path;
use object_store::{Error, GetResultPayload, ObjectStore, ObjectStoreExt, PutMode};

use tokio::runtime::Runtime;

use super::folder::Folder;
use crate::digest::{Digest, Hasher};

/// How many whole files may be on their way at once.
pub(super) const FILES_IN_FLIGHT: usize = 16;

/// Small enough to stay in the processor's cache.
const PIECE_BYTES: usize = 256 << 10;

/// Only drives requests; the waiting happens on its blocking threads.
pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    tokio::runtime::Builder::new_multi_thread()
        .worker_threads(1)
        .build()
        .expect("a thread can be started")
});

pub fn block_on<F: Future>(future: F) -> F::Output {
    RUNTIME.block_on(future)
}

#[derive(Clone, Debug)]
pub struct Store(pub Arc<dyn ObjectStore>);

pub struct Listed {
    pub path: String,
    pub size: u64,
    pub modified: SystemTime,
}

fn found<T>(result: Result<T, Error>, path: &str) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some).with_context(|| format!("could not read {path} in the lake")),
    }
}

/// Whether the storage itself failed, rather than lacking a file or holding a damaged one.
pub fn failed(error: &(dyn std::error::Error + 'static)) -> bool {
    std::iter::successors(Some(error), |error| error.source()).any(|cause| cause.is::<Error>())
}

pub(super) fn writing(path: &str) -> String {
    format!("could not write {path} in the lake")
}

impl Store {
    pub fn local(folder: &std::path::Path) -> Result<Self> {
        Ok(Self(Arc::new(Folder::new(folder)?)))
    }

    /// Makes the folder first. Its own name must survive a power cut, as its contents do.
    pub fn create_local(folder: &std::path::Path) -> Result<Self> {
        let folder = std::path::absolute(folder)?;
        let missing: Vec<_> = folder.ancestors().take_while(|folder| !folder.exists()).collect();
        std::fs::create_dir_all(&folder)?;
        for parent in missing.iter().filter_map(|made| made.parent()).filter(|_| cfg!(unix)) {
            std::fs::File::open(parent)?.sync_all()?;
        }
        Self::local(&folder)
    }

    pub fn get(&self, path: &str) -> Result<Option<Bytes>> {
        found(block_on(async { self.0.get(&path.into()).await?.bytes().await }), path)
    }

    pub fn get_range(&self, path: &str, range: Range<u64>) -> Result<Bytes> {
        let bytes = found(block_on(self.0.get_range(&path.into(), range.clone())), path)?;
        let whole = bytes.filter(|bytes| bytes.len() as u64 == range.end - range.start);
        whole.with_context(|| format!("the lake's {path} is missing or cut short"))
    }

    pub fn exists(&self, path: &str) -> Result<bool> {
        Ok(found(block_on(self.0.head(&path.into())), path)?.is_some())
    }

    pub fn first_missing(&self, paths: Vec<String>) -> Result<Option<String>> {
        let look = async |path: String| {
            Ok(found(self.0.head(&Path::from(&*path)).await, &path)?.is_none().then_some(path))
        };
        let looks = futures::stream::iter(paths).map(look).buffered(FILES_IN_FLIGHT);
        let missing: Result<Vec<_>> = block_on(looks.try_collect());
        Ok(missing?.into_iter().flatten().next())
    }

    /// Gives a file to `each`, a piece at a time. Tells whether there is such a file.
    pub fn scan(&self, path: &str, mut each: impl FnMut(&[u8]) -> Result<()>) -> Result<bool> {
        let Some(got) = found(block_on(self.0.get(&path.into())), path)? else { return Ok(false) };
        let unreadable = || format!("could not read {path} in the lake");
        match got.payload {
            GetResultPayload::File(mut file, _) => {
                let mut piece = vec![0; (got.meta.size as usize).clamp(1, PIECE_BYTES)];
                while let length @ 1.. = file.read(&mut piece).with_context(unreadable)? {
                    each(&piece[..length])?;
                }
            }
            GetResultPayload::Stream(mut pieces) => {
                while let Some(piece) = block_on(pieces.next()) {
                    each(&piece.with_context(unreadable)?)?;
                }
            }
        }
        Ok(true)
    }

    pub fn sha256(&self, path: &str) -> Result<Option<Digest>> {
        let mut hasher = Hasher::default();
        let exists = self.scan(path, |piece| {
            hasher.update(piece);
            Ok(())
        })?;
        Ok(exists.then(|| hasher.finish()))
    }

    /// At any depth.
    pub fn list_all(&self, folder: &str) -> Result<Vec<Listed>> {
        let listed = self.0.list(Some(&folder.into())).map_ok(|file| Listed {
            path: file.location.into(),
            size: file.size,
            modified: file.last_modified.into(),
        });
        block_on(listed.try_collect()).context("could not list the lake")
    }

    /// The names of the files directly in a folder.
    pub fn list(&self, folder: &str) -> Result<Vec<String>> {
        let listing = block_on(self.0.list_with_delimiter(Some(&folder.into())))?;
        Ok(listing
            .objects
            .iter()
            .filter_map(|object| object.location.filename().map(Into::into))
            .collect())
    }

    pub fn put(&self, path: &str, bytes: impl Into<Bytes>) -> Result<()> {
        block_on(self.0.put(&path.into(), bytes.into().into())).with_context(|| writing(path))?;
        Ok(())
    }

    /// Creates files that do not exist yet, and tells for each whether it now has these bytes.
    pub fn create_all(&self, files: Vec<(String, Bytes)>) -> Result<Vec<bool>> {
        let create = async |(path, bytes): (String, Bytes)| {
            let location = Path::from(&*path);
            let Err(error) =
                self.0.put_opts(&location, bytes.clone().into(), PutMode::Create.into()).await
            else {
                return Ok(true);
            };
            // A lost reply is not a lost race: only what is there tells them apart.
            let there = async { self.0.get(&location).await?.bytes().await };
            let existed = matches!(error, Error::AlreadyExists { .. });
            let ours = there.await.map_err(|_| error).with_context(|| writing(&path))? == bytes;
            // What failed may have been the sync.
            if ours && !existed {
                self.0.put(&location, bytes.into()).await.with_context(|| writing(&path))?;
            }
            Ok(ours)
        };
        block_on(futures::stream::iter(files).map(create).buffered(FILES_IN_FLIGHT).try_collect())
    }

    pub fn copy(&self, from: &str, to: &str) -> Result<()> {
        block_on(self.0.copy(&from.into(), &to.into())).with_context(|| writing(to))
    }

    pub fn delete(&self, path: &str) -> Result<()> {
        match block_on(self.0.delete(&path.into())) {
            Err(Error::NotFound { .. }) => Ok(()),
            other => other.with_context(|| format!("could not delete {path} in the lake")),
        }
    }

    /// Deletes a file that no version refers to. If that fails, it only takes up room.
    pub fn discard(&self, path: &str) {
        self.delete(path).ok();
    }
}
