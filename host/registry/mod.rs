//! The ways to name a plugin, and the plugins built into the binary.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result};
use semver::Version;

use crate::digest::Digest;

pub struct Builtin {
    pub name: &'static str,
    pub version: &'static str,
    /// Known beforehand, so that probing compiles no other plugin.
    pub decoder: bool,
    pub bytes: &'static [u8],
}

/// The newest released build of each plugin in `registry/`.
pub const BUILTINS: &[Builtin] = include!("../../registry/embedded.rs");

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    /// `tdms` or `tdms@1.2.0`.
    Name(String, Option<Version>),
    /// `sha256:…`
    Digest(Digest),
    /// The path of a `.wasm` file.
    File(PathBuf),
}

impl Reference {
    /// Whether it names the plugin with these particulars.
    pub fn matches(&self, name: &str, version: &str, digest: impl FnOnce() -> Digest) -> bool {
        match self {
            Self::Name(wanted, exactly) => {
                wanted == name
                    && exactly.as_ref().is_none_or(|exactly| exactly.to_string() == version)
            }
            Self::Digest(wanted) => *wanted == digest(),
            Self::File(_) => false,
        }
    }

    pub fn builtin(&self) -> Option<&'static Builtin> {
        BUILTINS.iter().find(|builtin| {
            self.matches(builtin.name, builtin.version, || Digest::sha256(builtin.bytes))
        })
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
            let version = version
                .parse()
                .with_context(|| format!("expected a version like 1.2.0, found {version:?}"))?;
            Self::Name(name.into(), Some(version))
        } else {
            Self::Name(text.into(), None)
        })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Name(name, None) => f.write_str(name),
            Self::Name(name, Some(version)) => write!(f, "{name}@{version}"),
            Self::Digest(digest) => write!(f, "sha256:{digest}"),
            Self::File(path) => path.display().fmt(f),
        }
    }
}
