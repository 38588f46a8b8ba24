//! An OCI registry, in the CNCF's layout for WebAssembly: a repository for each plugin, a tag for
//! each version, and the component as the one layer. Annotations hold the signature and a yank.

mod login;

use anyhow::{Context, Result, bail, ensure};
use semver::Version;
use serde_json::{Value, json};
use ureq::http::{Method, StatusCode};
use url::Url;

use super::web::{self, Reply};
use super::{Listing, Registry, refuse_a_change};
use crate::digest::Digest;
use crate::sandbox::Plugin;
use login::Login;

const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.wasm.config.v0+json";
const LAYER: &str = "application/wasm";
const SIGNATURE: &str = "fieldlake.signature";
const YANKED: &str = "fieldlake.yanked";
const MAX_TAG_PAGES: usize = 1000;

pub struct Oci {
    /// Of the API, up to a plugin's name.
    base: Url,
    login: Login,
}

/// A tag can hold no plus.
fn tag(version: &Version) -> String {
    version.to_string().replace('+', "_")
}

impl Oci {
    pub fn new(address: &Url) -> Result<Self> {
        let (server, path) = (address.authority(), address.path());
        let host = if server == "docker.io" { "registry-1.docker.io" } else { server };
        let at = |scheme| Url::parse(&format!("{scheme}://{host}/v2{path}"));
        let base = if web::is_loopback(&at("https")?) { at("http")? } else { at("https")? };
        Ok(Self { login: Login::new(server, base.origin()), base })
    }

    fn url(&self, name: &str, rest: &str) -> Result<Url> {
        Ok(self.base.join(&format!("{name}/{rest}"))?)
    }

    fn get(&self, url: &Url) -> Result<Reply> {
        self.login.send(&Method::GET, url, ("accept", &format!("{MANIFEST}, */*")), &[])
    }

    fn manifest(&self, name: &str, version: &Version) -> Result<Value> {
        let bytes =
            self.get(&self.url(name, &format!("manifests/{}", tag(version)))?)?.success()?;
        let manifest: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        ensure!(
            manifest["layers"][0]["mediaType"] == LAYER
                && (manifest["annotations"].is_object() || manifest["annotations"].is_null()),
            "{name}:{} in that registry is not a WebAssembly component",
            tag(version)
        );
        Ok(manifest)
    }

    fn put_manifest(&self, name: &str, version: &Version, manifest: &Value) -> Result<()> {
        let url = self.url(name, &format!("manifests/{}", tag(version)))?;
        let body = serde_json::to_vec(manifest)?;
        self.login.send(&Method::PUT, &url, ("content-type", MANIFEST), &body)?.success().map(drop)
    }

    /// Gives the blob's descriptor.
    fn upload(&self, name: &str, media_type: &str, bytes: &[u8]) -> Result<Value> {
        let (digest, binary) =
            (Digest::sha256(bytes), ("content-type", "application/octet-stream"));
        let opened =
            self.login.send(&Method::POST, &self.url(name, "blobs/uploads/")?, binary, &[])?;
        let place = opened.header("location").map(|place| opened.url.join(place));
        opened.success()?;
        let mut place = place.context("the registry named no place to upload to")??;
        place.query_pairs_mut().append_pair("digest", &format!("sha256:{digest}"));
        self.login.send(&Method::PUT, &place, binary, bytes)?.success()?;
        Ok(
            json!({"mediaType": media_type, "digest": format!("sha256:{digest}"), "size": bytes.len()}),
        )
    }
}

impl Registry for Oci {
    fn versions(&self, name: &str) -> Result<Vec<Version>> {
        let (mut versions, mut url) = (Vec::new(), self.url(name, "tags/list")?);
        for _ in 0..MAX_TAG_PAGES {
            let reply = self.get(&url)?;
            if reply.status == StatusCode::NOT_FOUND {
                return Ok(versions);
            }
            let next = reply.header("link").and_then(|link| link.split(['<', '>']).nth(1));
            let next = next.map(|next| url.join(next)).transpose()?;
            let page: Value = serde_json::from_slice(&reply.success()?)
                .context("the server is no OCI registry: its list of tags is not JSON")?;
            let tags = page["tags"].as_array().into_iter().flatten().filter_map(Value::as_str);
            versions.extend(tags.filter_map(|tag| tag.replace('_', "+").parse::<Version>().ok()));
            let Some(next) = next else { return Ok(versions) };
            url = next;
        }
        bail!("the registry's list of tags has more than {MAX_TAG_PAGES} pages")
    }

    fn listing(&self, name: &str, version: &Version) -> Result<Listing> {
        let manifest = self.manifest(name, version)?;
        let digest = manifest["layers"][0]["digest"].as_str().unwrap_or_default();
        Ok(Listing {
            sha256: digest.trim_start_matches("sha256:").parse()?,
            signature: manifest["annotations"][SIGNATURE].as_str().map(String::from),
            yanked: manifest["annotations"][YANKED] == "true",
        })
    }

    fn component(&self, name: &str, _: &Version, sha256: Digest) -> Result<Vec<u8>> {
        self.get(&self.url(name, &format!("blobs/sha256:{sha256}"))?)?.success()
    }

    fn publish(&self, plugin: &Plugin) -> Result<()> {
        let own = &plugin.descriptor;
        let mut layer = self.upload(&own.name, LAYER, &plugin.bytes)?;
        layer["annotations"] =
            json!({"org.opencontainers.image.title": format!("{}.wasm", own.name)});
        let [imports, exports] = plugin.imports_and_exports();
        let config = json!({
            "created": humantime::format_rfc3339_seconds(std::time::SystemTime::now()).to_string(),
            "architecture": "wasm",
            "os": "wasip2",
            "layerDigests": [layer["digest"]],
            "component": {"imports": imports, "exports": exports},
        });
        let mut manifest = json!({
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": self.upload(&own.name, CONFIG, &serde_json::to_vec(&config)?)?,
            "layers": [layer],
            "annotations": {
                "org.opencontainers.image.version": own.version,
                "org.opencontainers.image.description": own.summary,
                "org.opencontainers.image.licenses": own.license,
            },
        });
        if let Some(signature) = &plugin.signature {
            manifest["annotations"][SIGNATURE] = signature.text.clone().into();
        }
        // As late as can be, since the API has no way to set a tag only if it is free. And some
        // registries list no tags of a repository before its first upload.
        refuse_a_change(plugin, self.versions(&own.name)?.iter())?;
        self.put_manifest(&own.name, &own.version, &manifest)
    }

    fn set_yanked(&self, name: &str, version: &Version, yanked: bool) -> Result<()> {
        let mut manifest = self.manifest(name, version)?;
        manifest["annotations"][YANKED] = yanked.to_string().into();
        self.put_manifest(name, version, &manifest)
    }
}
