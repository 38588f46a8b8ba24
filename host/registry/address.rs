//! Where a registry is, as a user writes it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use url::Url;

use super::index::{Folder, Site};
use super::oci::Oci;
use super::{Registry, web};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Folder(PathBuf),
    /// A folder behind a web server.
    Site(Url),
    /// `oci://HOST/PATH`, where each plugin is the repository `PATH/NAME`.
    Oci(Url),
}

impl Address {
    pub fn is_remote(&self) -> bool {
        !matches!(self, Self::Folder(_))
    }

    pub(super) fn open(&self) -> Result<Box<dyn Registry>> {
        Ok(match self {
            Self::Folder(path) => Box::new(Folder(path.clone())),
            Self::Site(url) => Box::new(Site::new(url.clone())),
            Self::Oci(url) => Box::new(Oci::new(url)?),
        })
    }
}

impl FromStr for Address {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        if !text.contains("://") {
            return Ok(Self::Folder(std::path::absolute(text)?.components().collect()));
        }
        let url = Url::parse(&format!("{}/", text.trim_end_matches('/')));
        let url = url.context("expected a folder, https://HOST/PATH or oci://HOST/PATH")?;
        ensure!(
            url.has_host()
                && (url.username(), url.password()) == ("", None)
                && (url.query(), url.fragment()) == (None, None),
            "an address is a host and a path, with no password or query; use `docker login`"
        );
        match url.scheme() {
            "oci" => Ok(Self::Oci(url)),
            "https" | "http" => web::check_private(&url).map(|()| Self::Site(url)),
            other => bail!("expected a folder, https:// or oci://, found {other}://"),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Folder(path) => path.display().fmt(f),
            Self::Site(url) | Self::Oci(url) => f.write_str(url.as_str().trim_end_matches('/')),
        }
    }
}
