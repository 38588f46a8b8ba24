//! A registry of plain files: `index.json`, and `NAME-VERSION.wasm` with its `.sig` beside it. It is
//! written as a folder, and read as one or through any web server.

use std::cell::OnceCell;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use url::Url;

use super::web::Client;
use super::{Listing, Registry, refuse_a_change};
use crate::digest::Digest;
use crate::problem::refusal;
use crate::sandbox::Plugin;

const INDEX: &str = "index.json";

#[derive(Serialize, Deserialize)]
struct Entry {
    name: String,
    version: Version,
    sha256: Digest,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    signed: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    yanked: bool,
    /// What is there for people to read.
    #[serde(flatten)]
    rest: Map<String, Value>,
}

pub fn file_name(name: &str, version: &Version) -> String {
    format!("{name}-{version}.wasm")
}

pub trait Files {
    fn read(&self, file: &str) -> Result<Vec<u8>>;

    fn folder(&self) -> Result<&Folder>;
}

fn entries(files: &impl Files) -> Result<Vec<Entry>> {
    serde_json::from_slice(&files.read(INDEX)?).context("the registry's index.json is damaged")
}

fn position(entries: &[Entry], name: &str, version: &Version) -> Result<usize> {
    let found = entries.iter().position(|entry| entry.name == name && entry.version == *version);
    found.with_context(|| format!("{name} {version} has left the registry's index"))
}

impl<F: Files> Registry for F {
    fn versions(&self, name: &str) -> Result<Vec<Version>> {
        Ok(entries(self)?.into_iter().filter(|it| it.name == name).map(|it| it.version).collect())
    }

    fn listing(&self, name: &str, version: &Version) -> Result<Listing> {
        let entries = entries(self)?;
        let Entry { sha256, signed, yanked, .. } = entries[position(&entries, name, version)?];
        let signature = signed.then(|| self.read(&(file_name(name, version) + ".sig")));
        let signature = signature.transpose()?.map(|text| String::from_utf8_lossy(&text).into());
        Ok(Listing { sha256, signature, yanked })
    }

    fn component(&self, name: &str, version: &Version, _: Digest) -> Result<Vec<u8>> {
        self.read(&file_name(name, version))
    }

    fn publish(&self, plugin: &Plugin) -> Result<()> {
        let (folder, own) = (self.folder()?, &plugin.descriptor);
        folder.change_list(INDEX, |entries: &mut Vec<Entry>| {
            let same_name = entries.iter().filter(|entry| entry.name == own.name);
            refuse_a_change(plugin, same_name.map(|entry| &entry.version))?;
            let file = folder.write_plugin(plugin)?;
            entries.push(Entry {
                name: own.name.clone(),
                version: own.version.clone(),
                sha256: own.sha256,
                signed: plugin.signature.is_some(),
                yanked: false,
                rest: [("summary", own.summary.clone()), ("file", file)]
                    .map(|(key, text)| (key.to_owned(), Value::from(text)))
                    .into_iter()
                    .collect(),
            });
            Ok(())
        })
    }

    fn set_yanked(&self, name: &str, version: &Version, yanked: bool) -> Result<()> {
        self.folder()?.change_list(INDEX, |entries: &mut Vec<Entry>| {
            let position = position(entries, name, version)?;
            entries[position].yanked = yanked;
            Ok(())
        })
    }
}

pub struct Folder(pub PathBuf);

impl Folder {
    /// The file is replaced whole or not at all.
    pub fn write(&self, file: &str, bytes: &[u8]) -> Result<()> {
        let path = self.0.join(file);
        let write = || -> Result<()> {
            let mut draft = tempfile::Builder::new().make_in(&self.0, |at| File::create_new(at))?;
            draft.write_all(bytes)?;
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            Ok(())
        };
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    /// Gives the name of its file.
    pub fn write_plugin(&self, plugin: &Plugin) -> Result<String> {
        let file = file_name(&plugin.descriptor.name, &plugin.descriptor.version);
        self.write(&file, &plugin.bytes)?;
        if let Some(signature) = &plugin.signature {
            self.write(&format!("{file}.sig"), signature.text.as_bytes())?;
        }
        Ok(file)
    }

    /// A JSON file's items, and none if there is no such file.
    pub fn list<T: serde::de::DeserializeOwned>(&self, file: &str) -> Result<Vec<T>> {
        let path = self.0.join(file);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            read => read.with_context(|| format!("cannot read {}", path.display()))?,
        };
        serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
    }

    /// One process at a time. It makes the folder if there is none.
    pub fn change_list<T: Serialize + serde::de::DeserializeOwned, R>(
        &self,
        file: &str,
        change: impl FnOnce(&mut Vec<T>) -> Result<R>,
    ) -> Result<R> {
        let _turn =
            lock(&self.0).with_context(|| format!("cannot write in {}", self.0.display()))?;
        let mut items = self.list(file)?;
        let result = change(&mut items)?;
        self.write(file, (serde_json::to_string_pretty(&items)? + "\n").as_bytes())?;
        Ok(result)
    }
}

fn lock(folder: &Path) -> std::io::Result<File> {
    fs::create_dir_all(folder)?;
    let path = folder.join(".lock");
    // It may be another user's.
    let file = File::create(&path).or_else(|error| File::open(&path).map_err(|_| error))?;
    file.lock().map(|()| file)
}

impl Files for Folder {
    fn read(&self, file: &str) -> Result<Vec<u8>> {
        let path = self.0.join(file);
        if file == INDEX && !path.exists() {
            let hint = "name a folder that `fieldlake plugin publish --to` has written";
            return Err(refusal(format!("there is no registry in {}", self.0.display()), hint));
        }
        fs::read(&path).with_context(|| format!("cannot read {}", path.display()))
    }

    fn folder(&self) -> Result<&Folder> {
        Ok(self)
    }
}

pub struct Site {
    base: Url,
    client: Client,
    index: OnceCell<Vec<u8>>,
}

impl Site {
    pub fn new(base: Url) -> Self {
        Self { base, client: Client::new(), index: OnceCell::new() }
    }
}

impl Files for Site {
    fn read(&self, file: &str) -> Result<Vec<u8>> {
        // Some servers take a plus for a space.
        let fetch = || self.client.get(&self.base.join(&file.replace('+', "%2B"))?)?.success();
        match self.index.get() {
            _ if file != INDEX => fetch(),
            Some(index) => Ok(index.clone()),
            None => fetch().inspect(|index| _ = self.index.set(index.clone())),
        }
    }

    fn folder(&self) -> Result<&Folder> {
        bail!("a site can only be read: name the folder that it serves, and then upload that")
    }
}
