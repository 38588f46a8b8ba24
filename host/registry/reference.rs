//! The ways to name a plugin.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result};
use semver::{Version, VersionReq};

use super::{BUILTINS, Builtin};
use crate::digest::Digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// `tdms`, `tdms@1.2.0` or `tdms@^1.2`.
    Name(String, Option<Wanted>),
    /// `sha256:…`
    Digest(Digest),
    /// The path of a `.wasm` file.
    File(PathBuf),
}

/// A whole version means that one. Anything else is a range, as Cargo reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    Exactly(Version),
    Range(VersionReq),
}

impl Wanted {
    pub fn matches(&self, version: &Version) -> bool {
        match self {
            Self::Exactly(wanted) => wanted == version,
            Self::Range(range) => range.matches(version),
        }
    }
}

/// Sorts versions so that the best is last: the highest, but a release before any pre-release.
pub fn preference(version: &Version) -> (bool, Version) {
    (version.pre.is_empty(), version.clone())
}

impl Reference {
    /// Whether it names the plugin with these particulars.
    pub fn matches(&self, name: &str, version: &Version, digest: impl FnOnce() -> Digest) -> bool {
        match self {
            Self::Name(own, wanted) => {
                own == name && wanted.as_ref().is_none_or(|wanted| wanted.matches(version))
            }
            Self::Digest(wanted) => *wanted == digest(),
            Self::File(_) => false,
        }
    }

    pub fn builtin(&self) -> Option<&'static Builtin> {
        BUILTINS.iter().find(|builtin| {
            self.matches(builtin.name, &builtin.version(), || Digest::sha256(builtin.bytes))
        })
    }
}

impl Builtin {
    pub fn version(&self) -> Version {
        self.version.parse().expect("Cargo checked the version")
    }
}

impl FromStr for Reference {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        Ok(if let Some(digest) = text.strip_prefix("sha256:") {
            Self::Digest(digest.parse()?)
        } else if text.ends_with(".wasm") || text.contains(std::path::is_separator) {
            Self::File(text.into())
        } else if let Some((name, version)) = text.split_once('@') {
            let wanted = version.parse().map(Wanted::Exactly);
            let wanted = wanted.or_else(|_| version.parse().map(Wanted::Range)).ok();
            let expected = || format!("expected a version like 1.2.0 or ^1.2, found {version:?}");
            Self::Name(name.into(), Some(wanted.with_context(expected)?))
        } else {
            Self::Name(text.into(), None)
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name, None) => f.write_str(name),
            Self::Name(name, Some(Wanted::Exactly(version))) => write!(f, "{name}@{version}"),
            Self::Name(name, Some(Wanted::Range(range))) => write!(f, "{name}@{range}"),
            Self::Digest(digest) => write!(f, "sha256:{digest}"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}
