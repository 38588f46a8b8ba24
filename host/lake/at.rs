//! The ways to name a version: by number, by tag, or by its digest.

use std::convert::Infallible;
use std::fmt;
use std::str::FromStr;

use anyhow::Result;

use super::ledger::{Kept, Version};
use super::{Lake, Snapshot, provenance};
use crate::digest::Prefix;
use crate::problem::{choices, refusal};

#[derive(Clone, Debug, Default)]
pub enum At {
    #[default]
    Newest,
    Number(Version),
    /// A tag, or the start of a digest.
    Name(String),
}

impl FromStr for At {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        let number = text.parse().ok().filter(|_| text.parse::<Prefix>().is_err());
        Ok(match number {
            Some(number) => Self::Number(number),
            None if text == "newest" => Self::Newest,
            None => Self::Name(text.into()),
        })
    }
}

impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Newest => f.write_str("newest"),
            Self::Number(number) => number.fmt(f),
            Self::Name(name) => name.fmt(f),
        }
    }
}

impl Lake {
    /// The lake as of a version. Its tables' files may have been dropped.
    pub fn at(&self, at: &At) -> Result<Snapshot> {
        let name = match at {
            At::Newest => return self.snapshot(None),
            At::Number(number) => return self.snapshot(Some(*number)),
            At::Name(name) => name,
        };
        let tags = self.snapshot(None)?.tags;
        if let Some(&version) = tags.get(name) {
            return self.snapshot(Some(version));
        }
        if let Ok(prefix) = name.parse::<Prefix>() {
            for entry in self.history()? {
                let (record, digest) = entry?;
                if prefix.starts(digest) {
                    return self.snapshot(Some(record.version));
                }
            }
            return Err(refusal(
                format!("no version of the lake has the digest {name}"),
                "`fieldlake log` lists them",
            ));
        }
        Err(refusal(
            format!("the lake has no tag `{name}`"),
            choices(name, tags.keys().map(String::as_str)),
        ))
    }

    /// The same, for reading its rows. Their files may be those of a later version.
    pub fn with_rows_at(&self, at: &At) -> Result<Snapshot> {
        let mut snapshot = self.at(at)?;
        let version = snapshot.version;
        if matches!(at, At::Newest) {
            return Ok(snapshot);
        }
        let Some(holder) = self.holder(&snapshot, &self.snapshot(None)?.kept)? else {
            let hint = format!(
                "if it has their raw inputs, `fieldlake replay {version} --into LAKE` rebuilds them"
            );
            return Err(refusal(
                format!("the lake no longer keeps the tables of version {version}"),
                hint,
            ));
        };
        for (name, table) in
            snapshot.tables.iter_mut().filter(|(name, _)| !provenance::is_table(name))
        {
            table.files.clone_from(&holder.tables[name].files);
        }
        Ok(snapshot)
    }

    /// The kept version that has a version's rows: itself, or a later one that only rewrote them.
    pub(crate) fn holder(&self, at: &Snapshot, kept: &Kept) -> Result<Option<Snapshot>> {
        if kept.has(at.version) {
            return Ok(Some(at.clone()));
        }
        let later = self.snapshot(Some(
            kept.also.range(at.version..).next().map_or(kept.from, |&next| next.min(kept.from)),
        ))?;
        let mut tables = at.tables.iter().filter(|(name, _)| !provenance::is_table(name));
        let same = tables.all(|(name, table)| {
            later.tables.get(name).is_some_and(|now| now.rows_version == table.rows_version)
        });
        Ok(same.then_some(later))
    }
}
