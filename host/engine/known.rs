//! The inputs that a lake knows, indexed by path and by bytes.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::digest::{Digest, Hasher};
use crate::lake::files::InputId;
use crate::lake::provenance::{Captures, Input, Status};
use crate::lake::raw;
use crate::source::file_name;

#[derive(Clone, Default)]
pub struct Known {
    rows: HashMap<InputId, Arc<Input>>,
    by_path: HashMap<Arc<str>, Vec<InputId>>,
    /// The inputs that have rows, by [`likeness`].
    originals: HashMap<Digest, Vec<InputId>>,
    /// By their bytes.
    removed: HashMap<Digest, Vec<InputId>>,
    raw: HashMap<Digest, raw::Place>,
    sizes: HashSet<u64>,
}

fn digest(source: &str, text: &str, sha256: Digest) -> Digest {
    let mut hasher = Hasher::default();
    [source.as_bytes(), &[0], text.as_bytes(), &[0], &sha256.0]
        .iter()
        .for_each(|part| hasher.update(part));
    hasher.finish()
}

/// Equal for inputs of one source that are copies of each other: the same name, captures and bytes.
pub fn likeness(source: &str, path: &str, captures: &Captures, sha256: Digest) -> Digest {
    let captured: String =
        captures.iter().flat_map(|(name, text)| ["\0", name, "\0", text]).collect();
    digest(source, &(file_name(path).to_owned() + &captured), sha256)
}

impl FromIterator<Input> for Known {
    fn from_iter<I: IntoIterator<Item = Input>>(rows: I) -> Self {
        let mut known = Self::default();
        rows.into_iter().for_each(|row| known.put(row));
        known
    }
}

impl Known {
    pub fn get(&self, id: InputId) -> Option<&Input> {
        self.rows.get(&id).map(|row| &**row)
    }

    pub fn all(&self) -> impl Iterator<Item = &Input> {
        self.rows.values().map(|row| &**row)
    }

    fn listed<'a>(&'a self, ids: Option<&'a Vec<InputId>>) -> impl Iterator<Item = &'a Input> {
        ids.into_iter().flatten().map(|id| &*self.rows[id])
    }

    /// Every input that a source ever had at a path.
    pub fn ever_at<'a>(
        &'a self,
        source: &'a str,
        path: &str,
    ) -> impl Iterator<Item = &'a Input> + use<'a> {
        self.listed(self.by_path.get(path)).filter(move |row| *row.source == *source)
    }

    /// Those of them that were not replaced.
    pub fn at<'a>(
        &'a self,
        source: &'a str,
        path: &str,
    ) -> impl Iterator<Item = &'a Input> + use<'a> {
        self.ever_at(source, path).filter(|row| row.status != Status::Replaced)
    }

    /// The input with rows, at another path, of which this file is a copy.
    pub fn original(
        &self,
        source: &str,
        path: &str,
        captures: &Captures,
        sha256: Digest,
    ) -> Option<&Input> {
        self.listed(self.originals.get(&likeness(source, path, captures, sha256)))
            .find(|row| *row.path != *path)
    }

    /// The inputs with these bytes that were removed from a source.
    pub fn removed<'a>(
        &'a self,
        source: &'a str,
        sha256: Digest,
    ) -> impl Iterator<Item = &'a Input> {
        self.listed(self.removed.get(&sha256)).filter(move |row| *row.source == *source)
    }

    /// Where the raw store already has these bytes.
    pub fn raw(&self, sha256: Digest) -> Option<&raw::Place> {
        self.raw.get(&sha256)
    }

    pub fn has_size(&self, size: u64) -> bool {
        self.sizes.contains(&size)
    }

    /// The first 63 bits of the SHA-256 of source, path and digest. An input that moved keeps its
    /// number, so a newcomer at its old path takes the next one.
    pub fn id(&self, source: &str, path: &str, sha256: Digest) -> InputId {
        if let Some(same) = self.ever_at(source, path).find(|row| row.sha256 == sha256) {
            return same.id;
        }
        let first = u64::from_be_bytes(
            *digest(source, path, sha256).0.first_chunk().expect("32 bytes hold 8"),
        );
        ((first >> 1) as InputId..)
            .find(|id| !self.rows.contains_key(id))
            .expect("numbers do not run out")
    }

    pub fn put(&mut self, row: Input) {
        self.remove(row.id);
        self.by_path.entry(row.path.clone()).or_default().push(row.id);
        if row.status.has_rows() {
            self.originals
                .entry(likeness(&row.source, &row.path, &row.captures, row.sha256))
                .or_default()
                .push(row.id);
        }
        if row.status == Status::Removed {
            self.removed.entry(row.sha256).or_default().push(row.id);
        }
        if !row.raw.is_nowhere() {
            self.raw.entry(row.sha256).or_insert_with(|| row.raw.clone());
        }
        self.sizes.insert(row.stamp.size);
        self.rows.insert(row.id, Arc::new(row));
    }

    pub fn remove(&mut self, id: InputId) {
        let Some(row) = self.rows.remove(&id) else { return };
        let lists = [
            self.by_path.get_mut(&row.path),
            self.removed.get_mut(&row.sha256),
            self.originals.get_mut(&likeness(&row.source, &row.path, &row.captures, row.sha256)),
        ];
        lists.into_iter().flatten().for_each(|ids| ids.retain(|&other| other != id));
    }
}
