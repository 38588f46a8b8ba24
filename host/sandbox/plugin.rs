//! A compiled plugin: what it says about itself, and whether it claims a file.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use wasmtime::component::Component;
use wasmtime::component::types::ComponentItem;

use super::guest::{Guest, Instance};
use super::{Sandbox, Stop, Watch, cache, misfit};
use crate::digest::Digest;
use crate::signature::Signature;
use crate::wit::decoder::{self, Decoder, DecoderPre};
use crate::wit::model::ModelPre;
use crate::wit::transform::TransformPre;
use crate::wit::types;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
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
    pub tables: Vec<TableNote>,
}

/// What a plugin tells people about a table that it emits.
#[derive(Clone, Debug, Serialize)]
pub struct TableNote {
    pub name: String,
    pub about: String,
}

pub const NAME_RULE: &str = "a letter and then up to 63 lower-case letters, digits and hyphens";

pub fn is_name(name: &str) -> bool {
    let plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    name.len() <= 64
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name.chars().all(plain)
}

impl Descriptor {
    fn check(raw: types::Descriptor, world: World, sha256: Digest) -> Result<Self> {
        let types::Descriptor { name, version, summary, license, extensions, stateful, .. } = raw;
        ensure!(is_name(&name), "its name should be {NAME_RULE}, and is \"{name:.80}\"");
        let note = |(key, about): (String, String)| {
            Some(TableNote { name: key.strip_prefix("table.")?.into(), about })
        };
        let tables = raw.properties.into_iter().filter_map(note).collect();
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
            tables,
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

/// Such as `tdms 1.0.3`.
impl fmt::Display for Descriptor {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

#[derive(Clone)]
pub(super) enum Code {
    Decoder(DecoderPre<Guest>),
    Transform(TransformPre<Guest>),
    Model(ModelPre<Guest>),
}

#[derive(Clone)]
pub struct Plugin {
    pub descriptor: Descriptor,
    /// The component.
    pub bytes: Bytes,
    pub signature: Option<Signature>,
    pub(super) code: Code,
    pub(super) watch: Option<Watch>,
    component: Component,
    sandbox: Arc<Sandbox>,
}

/// Without the types among them.
fn imports_and_exports(component: &Component) -> [Vec<String>; 2] {
    let (shape, engine) = (component.component_type(), component.engine());
    let name = |(name, item): (&str, wasmtime::component::types::ComponentExtern)| {
        let is_type = matches!(item.ty, ComponentItem::Type(_) | ComponentItem::Resource(_));
        (!is_type).then(|| name.to_owned())
    };
    [
        shape.imports(engine).filter_map(name).collect(),
        shape.exports(engine).filter_map(name).collect(),
    ]
}

impl Plugin {
    pub fn load(sandbox: &Arc<Sandbox>, bytes: Bytes) -> Result<Self> {
        misfit::check_header(&bytes)?;
        let sha256 = Digest::sha256(&bytes);
        let component = cache::compile(&sandbox.engine, sandbox.cache.as_deref(), &bytes, sha256)
            .map_err(|error| misfit::uncompilable(&error))?;
        let link = || {
            let linked = sandbox.linker.instantiate_pre(&component)?;
            let exports = |name: &str| component.get_export_index(None, name).is_some();
            let (world, code) = match () {
                () if exports("decode") => {
                    (World::Decoder, Code::Decoder(DecoderPre::new(linked.clone())?))
                }
                () if exports("push") => {
                    (World::Transform, Code::Transform(TransformPre::new(linked.clone())?))
                }
                () if exports("train") => {
                    (World::Model, Code::Model(ModelPre::new(linked.clone())?))
                }
                () => bail!("it is no decoder, transform or model"),
            };
            Ok((linked, world, code))
        };
        let (linked, world, code) = link()
            .map_err(|error| misfit::unlinkable(&imports_and_exports(&component)[0], &error))?;
        let (raw,) = Instance::new(sandbox, "describe".into(), 0).call(|store| {
            let instance = linked.instantiate(&mut *store)?;
            instance
                .get_typed_func::<(), (types::Descriptor,)>(&mut *store, "describe")?
                .call(store, ())
        })?;
        let descriptor = Descriptor::check(raw, world, sha256)?;
        let (signature, watch, sandbox) = (None, None, sandbox.clone());
        Ok(Self { descriptor, bytes, signature, code, watch, component, sandbox })
    }

    /// The signature has been checked against these bytes.
    #[must_use]
    pub fn signed(self, signature: Option<Signature>) -> Self {
        Self { signature, ..self }
    }

    #[must_use]
    pub fn watched(self, watch: &Watch) -> Self {
        Self { watch: Some(watch.clone()), ..self }
    }

    pub fn imports_and_exports(&self) -> [Vec<String>; 2] {
        imports_and_exports(&self.component)
    }

    pub(super) fn instance(&self, input_size: u64) -> Instance {
        let mut instance = Instance::new(&self.sandbox, self.descriptor.to_string(), input_size);
        instance.0.data_mut().watch = self.watch.clone();
        instance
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
        self.try_probe(name, head).unwrap_or(Confidence::Possible)
    }

    pub fn try_probe(&mut self, name: &str, head: &[u8]) -> Result<Confidence, Stop> {
        let Code::Decoder(code) = &self.plugin.code else { return Ok(Confidence::No) };
        let (mut instance, decoder) = match self.running.take() {
            Some(running) => running,
            None => {
                let mut instance = self.plugin.instance(0);
                let decoder = instance.call(|store| code.instantiate(store))?;
                (instance, decoder)
            }
        };
        let answer = instance.call(|store| decoder.call_probe(store, name, head))?;
        self.running = Some((instance, decoder));
        Ok(match answer {
            decoder::Confidence::No => Confidence::No,
            decoder::Confidence::Possible => Confidence::Possible,
            decoder::Confidence::Certain => Confidence::Certain,
        })
    }
}
