//! What an export and a rebuild share: a new lake with the same ledger up to one version, and so
//! the same digests, and one more version that says what the copy holds.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytes::Bytes;
use rayon::prelude::*;
use tempfile::TempDir;

use super::on_every_thread;
use crate::digest::{Digest, Hasher};
use crate::engine::Options;
use crate::lake::inventory::{Inventory, Role};
use crate::lake::ledger::{self, Change, Kept, Record, Removal};
use crate::lake::provenance::{self, INPUTS, Input};
use crate::lake::raw::{Packer, Place};
use crate::lake::upload::Uploads;
use crate::lake::{DAMAGE_HINT, Lake, Snapshot, delta};
use crate::problem::{Problem, refusal};
use crate::sandbox::Stop;
use crate::source;

/// It is made under another name, and vanishes unless it is finished.
pub struct Copy<'a> {
    from: &'a Lake,
    at: &'a Snapshot,
    options: &'a Options,
    pub to: Lake,
    uploads: Uploads,
    /// With their places in the copy.
    pub inputs: Vec<Input>,
    draft: TempDir,
    folder: PathBuf,
}

impl<'a> Copy<'a> {
    pub fn start(
        from: &'a Lake,
        at: &'a Snapshot,
        folder: &Path,
        options: &'a Options,
    ) -> Result<Self> {
        if folder.exists() && folder.read_dir().map_or(true, |mut entries| entries.next().is_some())
        {
            return Err(refusal(
                format!("{} is not an empty folder", folder.display()),
                "name one that does not exist yet",
            ));
        }
        Lake::find(folder)?;
        let cannot = || format!("cannot make {}", folder.display());
        let folder =
            folder.canonicalize().or_else(|_| std::path::absolute(folder)).with_context(cannot)?;
        let parent = folder.parent().with_context(cannot)?;
        std::fs::create_dir_all(parent).with_context(cannot)?;
        let draft = tempfile::Builder::new()
            .prefix(".fieldlake-")
            .tempdir_in(parent)
            .with_context(cannot)?;
        let to = options.interpose(Lake::open_or_create(&draft.path().join("lake"))?);
        Ok(Self {
            from,
            at,
            options,
            uploads: Uploads::new(&to.store),
            to,
            inputs: Vec::new(),
            draft,
            folder,
        })
    }

    /// Fails if it is missing or damaged.
    pub fn file(&self, path: &str, sha256: Digest) -> Result<()> {
        let (mut upload, mut hasher) = (self.uploads.start(path.into()), Hasher::default());
        let exists = self.from.store.scan(path, |piece| {
            hasher.update(piece);
            upload.put(Bytes::copy_from_slice(piece))
        })?;
        if !exists || hasher.finish() != sha256 {
            return Err(refusal(format!("the lake's {path} is damaged or missing"), DAMAGE_HINT));
        }
        upload.finish()
    }

    /// Copies the ledger, provenance, plugins, the `kept` models, and the bytes of the `wanted` inputs. Gives
    /// notes on what was lost, which may only be what no row of this version needs.
    pub fn history(
        &mut self,
        kept: &Kept,
        inputs: &[Input],
        wanted: impl Fn(&Input) -> bool,
    ) -> Result<Vec<String>> {
        let (mut inventory, mut sum) = (Inventory::default(), Snapshot::default());
        for version in 1..=self.at.version {
            let (path, (record, digest)) =
                (ledger::path(version), ledger::read(&self.from.store, version)?);
            self.file(&path, digest)?;
            delta::publish(&self.to.store, &record)?;
            inventory.add(&record);
            sum.apply(&record, digest);
            if self.at.version - version < Snapshot::SAVE_EVERY {
                sum.save_if_due(&self.to.store)?;
            }
        }
        let copied = inventory.items.par_iter().map(|(path, item)| match &item.role {
            Role::Provenance { table } => {
                let name = path.rsplit('/').next().unwrap_or(path);
                let mut upload = self.uploads.start(path.clone());
                upload.put(provenance::intact(&self.from.store, table, name, item.sha256)?)?;
                upload.finish().map(|()| None)
            }
            Role::Blob { .. } if item.is_dropped(kept) => Ok(None),
            Role::Blob { .. } => {
                Ok(self.file(path, item.sha256).err().map(|_| (path, item.sha256)))
            }
            Role::Rows { .. } | Role::Document => Ok(None),
        });
        let mut notes = Vec::new();
        for (path, sha256) in copied.collect::<Result<Vec<_>>>()?.into_iter().flatten() {
            match crate::registry::Reference::Digest(sha256).builtin() {
                Some(builtin) => self.to.store.put(path, builtin.bytes)?,
                None => notes.push(format!("{path} is damaged or missing, and was not copied")),
            }
        }

        let by_bytes: HashMap<Digest, &Input> = inputs
            .iter()
            .filter(|input| wanted(input) && !input.raw.is_nowhere())
            .map(|input| (input.sha256, input))
            .collect();
        let mut distinct: Vec<&Input> = by_bytes.into_values().collect();
        distinct.sort_by_key(|input| (&input.raw.file, input.raw.offset));
        let (places, packers) = on_every_thread(
            &distinct,
            || Packer::new(&self.uploads),
            |packer, input| self.raw(packer, input),
        )?;
        packers.into_iter().try_for_each(|mut packer| packer.close())?;
        self.uploads.wait()?;
        let places: HashMap<Digest, _> =
            distinct.iter().map(|input| input.sha256).zip(places).collect();
        for input in inputs {
            let raw = match places.get(&input.sha256) {
                Some(Ok(place)) => place.clone(),
                Some(Err(problem)) if input.status.has_rows() => {
                    return Err(refusal(format!("{}: {problem}", input.path), DAMAGE_HINT));
                }
                Some(Err(problem)) => {
                    notes.push(format!(
                        "{} ({}) was not copied: {problem}",
                        input.path, input.status
                    ));
                    Place::nowhere()
                }
                None => Place::nowhere(),
            };
            self.inputs.push(Input { raw, ..input.clone() });
        }
        Ok(notes)
    }

    fn raw(&self, packer: &mut Packer, input: &Input) -> Result<Result<Place, Box<Problem>>> {
        anyhow::ensure!(!self.options.interrupted(), "interrupted");
        let bytes = match source::stored(self.from, input, |_| Ok(())) {
            Err(Stop::Unreadable(error)) => return Ok(Err(Problem::unreadable(&error).into())),
            other => other?,
        };
        if let Some(small) = bytes.small {
            return packer.add(input.sha256, small).map(Ok);
        }
        let place = Place::alone(input.sha256);
        let mut upload = self.uploads.with_own_backlog().start(place.file.to_string());
        bytes.pieces().try_for_each(|piece| upload.put(piece?.into()))?;
        upload.finish().map(|()| Ok(place))
    }

    /// The copy's own version, with these changes and with `_inputs` giving the new places.
    pub fn record(&self, command: &str, mut changes: BTreeMap<String, Change>) -> Result<Record> {
        if let Some(table) = self.at.tables.get(INPUTS) {
            let (remove, add) = (
                table.files.iter().map(Removal::of).collect(),
                provenance::write(&self.uploads, &self.inputs)?,
            );
            changes.insert(
                INPUTS.into(),
                Change {
                    definition: None,
                    remove,
                    add: add.into_iter().collect(),
                    same_rows: true,
                },
            );
        }
        let mut tags = self.from.snapshot(None)?.tags;
        tags.retain(|name, version| {
            *version <= self.at.version && !self.at.tags.contains_key(name)
        });
        Ok(Record {
            tags,
            documents: Some(BTreeMap::new()),
            ..self.at.next_record(command, changes)
        })
    }

    pub fn finish(self, record: Record) -> Result<Snapshot> {
        self.uploads.wait()?;
        let mut head = self.at.clone();
        self.to.commit(&mut head, record)?;
        let cannot = || format!("cannot make {}", self.folder.display());
        std::fs::rename(self.draft.path().join("lake"), &self.folder).with_context(cannot)?;
        if let Some(parent) = self.folder.parent().filter(|_| cfg!(unix)) {
            std::fs::File::open(parent)?.sync_all()?;
        }
        Ok(head)
    }
}
