//! A compiled plugin: what it says about itself, and whether it claims a file.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use serde::Serialize;

use super::guest::{Guest, Instance};
use super::{Sandbox, cache};
use crate::digest::Digest;
use crate::wit::decoder::{self, Decoder, DecoderPre};
use crate::wit::model::ModelPre;
use crate::wit::transform::TransformPre;
use crate::wit::types;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum World {
    Decoder,
    Transform,
    Model,
}

impl fmt::Display for World {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Decoder => "decoder",
            Self::Transform => "transform",
            Self::Model => "model",
        })
    }
}

/// A plugin's checked account of itself.
#[derive(Clone, Debug, Serialize)]
pub struct Descriptor {
    pub name: String,
    pub version: semver::Version,
    #[serde(rename = "kind")]
    pub world: World,
    pub sha256: Digest,
    pub summary: String,
    pub license: String,
    pub extensions: Vec<String>,
    pub stateful: bool,
    pub settings_schema: serde_json::Value,
}

impl Descriptor {
    fn check(raw: types::Descriptor, world: World, sha256: Digest) -> Result<Self> {
        let types::Descriptor { name, version, summary, license, extensions, stateful, .. } = raw;
        let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        ensure!(
            name.len() <= 64
                && name.starts_with(|c: char| c.is_ascii_lowercase())
                && name.chars().all(plain),
            "its name should be up to 64 lower-case letters, digits and hyphens, and is \"{name:.80}\""
        );
        let version = version
            .parse()
            .with_context(|| format!("its version \"{version:.80}\" is not a semantic one"))?;
        let settings_schema = serde_json::from_str(&raw.settings_schema)
            .context("its settings schema is not JSON")?;
        Ok(Self {
            name,
            version,
            world,
            sha256,
            summary,
            license,
            extensions,
            stateful,
            settings_schema,
        })
    }

    /// Whether a file's name has one of the extensions that the plugin finds worth probing.
    pub fn lists_extension(&self, file_name: &str) -> bool {
        let listed = |(_, end): (_, &str)| {
            self.extensions.iter().any(|listed| listed.eq_ignore_ascii_case(end))
        };
        file_name.rsplit_once('.').is_some_and(listed)
    }
}

/// Such as `tdms 1.0.2`.
impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

pub(super) enum Code {
    Decoder(DecoderPre<Guest>),
    Transform(TransformPre<Guest>),
    Model(ModelPre<Guest>),
}

pub struct Plugin {
    pub descriptor: Descriptor,
    /// The component.
    pub bytes: Bytes,
    pub(super) code: Code,
    sandbox: Arc<Sandbox>,
}

impl Plugin {
    pub fn load(sandbox: &Arc<Sandbox>, bytes: Bytes) -> Result<Self> {
        ensure!(bytes.starts_with(b"\0asm"), "it is not WebAssembly");
        let sha256 = Digest::sha256(&bytes);
        let component = cache::compile(&sandbox.engine, sandbox.cache.as_deref(), &bytes, sha256)?;
        let linked = sandbox.linker.instantiate_pre(&component)?;
        let exports = |name: &str| component.get_export_index(None, name).is_some();
        let (world, code) = match () {
            () if exports("decode") => {
                (World::Decoder, Code::Decoder(DecoderPre::new(linked.clone())?))
            }
            () if exports("push") => {
                (World::Transform, Code::Transform(TransformPre::new(linked.clone())?))
            }
            () if exports("train") => (World::Model, Code::Model(ModelPre::new(linked.clone())?)),
            () => bail!("it is no decoder, transform or model"),
        };
        let (raw,) = Instance::new(sandbox, "describe".into(), 0).call(|store| {
            let instance = linked.instantiate(&mut *store)?;
            instance
                .get_typed_func::<(), (types::Descriptor,)>(&mut *store, "describe")?
                .call(store, ())
        })?;
        let descriptor = Descriptor::check(raw, world, sha256)?;
        Ok(Self { descriptor, bytes, code, sandbox: sandbox.clone() })
    }

    pub(super) fn instance(&self, input_size: u64) -> Instance {
        Instance::new(&self.sandbox, self.descriptor.to_string(), input_size)
    }

    pub fn prober(&self) -> Prober<'_> {
        Prober { plugin: self, running: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Confidence {
    No,
    Possible,
    Certain,
}

/// Asks a decoder about one file after another. A probe makes no rows, so one instance serves.
pub struct Prober<'a> {
    plugin: &'a Plugin,
    running: Option<(Instance, Decoder)>,
}

impl Prober<'_> {
    /// A decoder that crashes is taken to claim the file, whose decoding then shows the fault.
    pub fn probe(&mut self, name: &str, head: &[u8]) -> Confidence {
        let Code::Decoder(code) = &self.plugin.code else { return Confidence::No };
        let running = self.running.take().or_else(|| {
            let mut instance = self.plugin.instance(0);
            let decoder = instance.call(|store| code.instantiate(store)).ok()?;
            Some((instance, decoder))
        });
        let Some((mut instance, decoder)) = running else { return Confidence::Possible };
        let Ok(answer) = instance.call(|store| decoder.call_probe(store, name, head)) else {
            return Confidence::Possible;
        };
        self.running = Some((instance, decoder));
        match answer {
            decoder::Confidence::No => Confidence::No,
            decoder::Confidence::Possible => Confidence::Possible,
            decoder::Confidence::Certain => Confidence::Certain,
        }
    }
}
