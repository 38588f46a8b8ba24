//! The one seam between a lake and its storage, with blocking calls. A write that returns is synced.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt};

use object_store::path::Path;
use object_store::{Error, ObjectStore, ObjectStoreExt, PutMode};

use tokio::runtime::Runtime;

use super::folder::Folder;

/// How many whole files may be on their way at once.
pub(super) const FILES_IN_FLIGHT: usize = 16;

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

fn found<T>(result: Result<T, Error>, path: &str) -> Result<Option<T>> {
    match result {
        Err(Error::NotFound { .. }) => Ok(None),
        other => other.map(Some).with_context(|| format!("could not read {path} in the lake")),
    }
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
            there
                .await
                .map(|there| there == bytes)
                .map_err(|_| error)
                .with_context(|| writing(&path))
        };
        block_on(futures::stream::iter(files).map(create).buffered(FILES_IN_FLIGHT).try_collect())
    }

    pub fn copy(&self, from: &str, to: &str) -> Result<()> {
        block_on(self.0.copy(&from.into(), &to.into())).with_context(|| writing(to))
    }

    /// Deletes a file that no version refers to. If that fails, it only takes up room.
    pub fn discard(&self, path: &str) {
        block_on(self.0.delete(&path.into())).ok();
    }
}
