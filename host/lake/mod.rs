//! The lake: raw inputs, plugins, Parquet files, and the ledger that says which of them make up
//! each version. Nothing here knows how rows are made.

mod at;
pub(crate) mod checkpoint;
pub mod definition;
pub(crate) mod delta;
pub mod derivation;
pub mod files;
mod folder;
pub mod held;
pub mod inventory;
pub mod ledger;
mod lock;
pub mod metadata;
pub mod newest;
pub mod ordered;
pub mod provenance;
pub mod raw;
mod snapshot;
pub mod store;
pub mod upkeep;
pub mod upload;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use object_store::ObjectStore;

pub use at::At;
pub(crate) use snapshot::SUMS;
pub use snapshot::{Snapshot, Table};

use crate::digest::Digest;
use crate::problem::refusal;
use ledger::{Record, Version};
use lock::Lock;
use store::Store;

pub(crate) const DAMAGE_HINT: &str = "`fieldlake verify` tells what that touches, and what to do";

/// Wraps a lake's storage, as to count, throttle or fail its requests.
pub type Interposer = Arc<dyn Fn(Arc<dyn ObjectStore>) -> Arc<dyn ObjectStore> + Send + Sync>;

#[derive(Clone, Debug)]
pub struct Lake {
    pub(crate) store: Store,
    folder: PathBuf,
}

impl Lake {
    /// The lake in a folder, if a version was ever committed there. Writes nothing.
    pub fn find(folder: &Path) -> Result<Option<Self>> {
        if folder.to_string_lossy().contains("://") {
            return Err(refusal(
                format!("{} is a URL", folder.display()),
                "a lake is a folder on this machine",
            ));
        }
        if !folder.join("ledger").is_dir() {
            return Ok(None);
        }
        Ok(Some(Self { store: Store::local(folder)?, folder: folder.into() }))
    }

    /// Writes nothing, so it needs no write access.
    pub fn open(folder: &Path) -> Result<Self> {
        let hint = "`fieldlake ingest PATH` makes one, and --lake or FIELDLAKE_LAKE names another";
        Self::find(folder)?
            .ok_or_else(|| refusal(format!("there is no lake at {}", folder.display()), hint))
    }

    pub(crate) fn open_or_create(folder: &Path) -> Result<Self> {
        let store = Store::create_local(folder)
            .with_context(|| format!("could not make a lake at {}", folder.display()))?;
        Ok(Self { store, folder: folder.into() })
    }

    #[must_use]
    pub fn through(self, interposer: &Interposer) -> Self {
        Self { store: Store(interposer(self.store.0)), ..self }
    }

    /// The lake as of a version; by default the newest.
    pub fn snapshot(&self, version: Option<Version>) -> Result<Snapshot> {
        let newest = ledger::newest(&self.store)?;
        if let Some(version) = version.filter(|version| !(1..=newest).contains(version)) {
            let hint = format!("its versions are 1 to {newest}; `fieldlake log` lists them");
            return Err(refusal(format!("the lake has no version {version}"), hint));
        }
        Snapshot::load(&self.store, version.unwrap_or(newest))
    }

    /// Every version's record with its digest, newest first.
    pub fn history(&self) -> Result<impl Iterator<Item = Result<(Record, Digest)>> + use<'_>> {
        Ok((1..=ledger::newest(&self.store)?)
            .rev()
            .map(|version| ledger::read(&self.store, version)))
    }

    /// A plugin or a fitted model, if the lake has it.
    pub fn blob(&self, shelf: Blob, digest: Digest) -> Result<Option<Bytes>> {
        let path = shelf.path(digest);
        let bytes = self.store.get(&path)?;
        let intact = bytes.as_ref().is_none_or(|bytes| Digest::sha256(bytes) == digest);
        ensure!(intact, "the lake's {path} is damaged: its bytes have another digest");
        Ok(bytes)
    }

    pub(crate) fn keep(&self, shelf: Blob, digest: Digest, bytes: &Bytes) -> Result<()> {
        self.store.put(&shelf.path(digest), bytes.clone())
    }

    /// Before a commit: `gc` may have taken a slow writer's files.
    fn check_present(&self, paths: Vec<String>) -> Result<()> {
        let Some(path) = self.store.first_missing(paths)? else { return Ok(()) };
        Err(refusal(
            format!("the lake's {path} is gone, so nothing was committed"),
            "if `gc` ran meanwhile, run this again; if not, `fieldlake verify`",
        ))
    }

    /// The newest version, for a writer: any Delta commits that a crash left out are written first.
    pub(crate) fn head(&self) -> Result<Snapshot> {
        let head = self.snapshot(None)?;
        delta::catch_up(&self.store, &head)?;
        // Another fieldlake writes its record first.
        if let Some(table) = delta::run_ahead(&self.store, &head)?
            && ledger::newest(&self.store)? == head.version
        {
            let message = format!(
                "another program has written to table `{table}`; what it did is no part of the lake, and other readers now see it"
            );
            return Err(refusal(message, delta::rebuild_hint(table)));
        }
        Ok(head)
    }

    /// Makes `record` the version after `head`, and moves `head` on to it. All that it refers to
    /// must be stored and synced. `false` if another writer took that version.
    pub(crate) fn commit(&self, head: &mut Snapshot, record: Record) -> Result<bool> {
        self.commit_inputs(head, record, Vec::new())
    }

    /// The same, for a record whose rows of `_inputs` refer to these raw files.
    pub(crate) fn commit_inputs(
        &self,
        head: &mut Snapshot,
        record: Record,
        raw: Vec<String>,
    ) -> Result<bool> {
        let _lock = Lock::for_commit(&self.folder);
        let blobs = record.blobs().map(|(_, blob, digest)| blob.path(digest));
        let files = record.new_files().map(|(table, file)| file.path(table));
        self.check_present(files.chain(blobs).chain(raw).collect())?;
        provenance::make_copies(&self.store, &record)?;
        let Some(digest) = ledger::append(&self.store, &record)? else { return Ok(false) };
        head.apply(&record, digest);
        let derived = || {
            delta::publish(&self.store, &record)?;
            checkpoint::write_due(&self.store, head, &record)?;
            head.save_if_due(&self.store)?;
            ledger::hint(&self.store, record.version, digest)
        };
        derived().with_context(|| {
            format!(
                "version {} is committed, and the next run will finish its Delta logs",
                record.version
            )
        })?;
        Ok(true)
    }
}

/// What the lake keeps in a file named by its SHA-256.
#[derive(Clone, Copy, PartialEq)]
pub enum Blob {
    Plugin,
    Model,
}

impl Blob {
    pub fn path(self, digest: Digest) -> String {
        match self {
            Self::Plugin => format!("plugins/{digest}.wasm"),
            Self::Model => format!("models/{digest}"),
        }
    }
}
