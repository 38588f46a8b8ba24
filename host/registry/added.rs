//! The plugins that this user has added, and the keys that they trust.

use std::path::PathBuf;

use anyhow::{Context, Result};
use bytes::Bytes;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::index::{Folder, file_name};
use super::reference::preference;
use super::{Address, Reference};
use crate::digest::Digest;
use crate::problem::{choices, refusal};
use crate::sandbox::{Plugin, World};
use crate::signature::{Signature, Signer};

const ADDED: &str = "added.json";
const TRUSTED: &str = "trusted.json";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Addition {
    pub name: String,
    pub version: Version,
    pub kind: World,
    pub sha256: Digest,
    /// The registry.
    pub from: String,
    #[serde(flatten)]
    pub signature: Option<Signature>,
}

/// The folder that holds them. With none, there are only the built-in plugins and a lake's.
#[derive(Clone, Debug)]
pub struct Added(pub Option<PathBuf>);

/// In `FIELDLAKE_HOME`, or else in `fieldlake` in the system's data folder for this user.
impl Default for Added {
    fn default() -> Self {
        let chosen = std::env::var_os("FIELDLAKE_HOME").filter(|folder| !folder.is_empty());
        Self(chosen.map(PathBuf::from).or_else(|| Some(dirs::data_dir()?.join("fieldlake"))))
    }
}

impl Added {
    fn folder(&self) -> Result<Folder> {
        self.0.clone().map(Folder).context("there is no folder for plugins: set FIELDLAKE_HOME")
    }

    /// In the order that they were added.
    pub fn all(&self) -> Result<Vec<Addition>> {
        self.folder().map_or(Ok(Vec::new()), |folder| folder.list(ADDED))
    }

    /// The best of those that a reference names.
    pub fn find(&self, reference: &Reference) -> Result<Option<Addition>> {
        let named = self.all()?.into_iter().filter(|addition| addition.is(reference));
        Ok(named.max_by_key(|addition| preference(&addition.version)))
    }

    /// The version that a bare name means, if it is newer than this one.
    pub fn newer(&self, name: &str, than: &Version) -> Option<Version> {
        let name = Reference::Name(name.into(), None);
        let added = self.find(&name).ok()?.map(|addition| addition.version);
        added.or_else(|| Some(name.builtin()?.version())).filter(|newest| newest > than)
    }

    pub fn bytes(&self, Addition { name, version, sha256, .. }: &Addition) -> Result<Bytes> {
        let path = self.folder()?.0.join(file_name(name, version));
        let bytes = std::fs::read(&path).ok().filter(|bytes| Digest::sha256(bytes) == *sha256);
        bytes.map(Bytes::from).ok_or_else(|| {
            let hint = format!("`fieldlake plugin add {name}@{version}` fetches it again");
            refusal(format!("{} is damaged or missing", path.display()), hint)
        })
    }

    pub(super) fn keep(&self, plugin: &Plugin, from: &Address) -> Result<Addition> {
        let (folder, own) = (self.folder()?, &plugin.descriptor);
        let addition = Addition {
            name: own.name.clone(),
            version: own.version.clone(),
            kind: own.world,
            sha256: own.sha256,
            from: from.to_string(),
            signature: plugin.signature.clone(),
        };
        folder.change_list(ADDED, |all: &mut Vec<Addition>| {
            folder.write_plugin(plugin)?;
            all.retain(|other| (&other.name, &other.version) != (&own.name, &own.version));
            all.push(addition.clone());
            Ok(addition)
        })
    }

    /// Gives those that the reference named. A lake keeps its own copy of any that it has applied.
    pub fn remove(&self, reference: &Reference) -> Result<Vec<Addition>> {
        let folder = self.folder()?;
        let removed = folder.change_list(ADDED, |all: &mut Vec<Addition>| {
            let removed = Vec::from_iter(all.extract_if(.., |addition| addition.is(reference)));
            if removed.is_empty() {
                let known =
                    Vec::from_iter(all.iter().map(|it| format!("{}@{}", it.name, it.version)));
                let hint = choices(&reference.to_string(), known.iter().map(String::as_str));
                return Err(refusal(format!("{reference} is not among the added plugins"), hint));
            }
            Ok(removed)
        })?;
        for file in removed.iter().map(|addition| file_name(&addition.name, &addition.version)) {
            std::fs::remove_file(folder.0.join(format!("{file}.sig"))).ok();
            std::fs::remove_file(folder.0.join(file)).ok();
        }
        Ok(removed)
    }

    pub(super) fn trusts(&self, signer: &Signer) -> Result<bool> {
        Ok(self.folder()?.list::<Signer>(TRUSTED)?.contains(signer))
    }

    pub(super) fn trust(&self, signer: &Signer) -> Result<()> {
        self.folder()?.change_list(TRUSTED, |all: &mut Vec<Signer>| {
            all.retain(|other| other != signer);
            all.push(signer.clone());
            Ok(())
        })
    }
}

impl Addition {
    fn is(&self, reference: &Reference) -> bool {
        reference.matches(&self.name, &self.version, || self.sha256)
    }

    pub fn signer(&self) -> Option<&Signer> {
        self.signature.as_ref().map(|signature| &signature.signer)
    }
}
