//! Keeps compiled plugins in the user's own cache folder. Native code comes from nowhere else.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::digest::Digest;

/// The compiled component. A cache that is missing, damaged or read-only costs only time.
pub fn compile(
    engine: &Engine,
    folder: Option<&Path>,
    bytes: &[u8],
    digest: Digest,
) -> Result<Component> {
    let path = folder.map(|folder| path(engine, folder, digest));
    if let Some(component) = path.as_deref().and_then(|path| load(engine, path)) {
        return Ok(component);
    }
    let component = Component::from_binary(engine, bytes)?;
    if let Some(path) = path {
        save(&component, &path).ok();
    }
    Ok(component)
}

/// `FIELDLAKE_CACHE`, or else `fieldlake` in the system's cache folder for this user.
pub fn default_cache() -> Option<PathBuf> {
    let chosen = std::env::var_os("FIELDLAKE_CACHE").filter(|folder| !folder.is_empty());
    chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("fieldlake")))
}

fn path(engine: &Engine, folder: &Path, digest: Digest) -> PathBuf {
    let mut compiler = DefaultHasher::new();
    engine.precompile_compatibility_hash().hash(&mut compiler);
    folder.join("compiled").join(format!("{digest}-{:016x}", compiler.finish()))
}

#[expect(unsafe_code, reason = "wasmtime cannot check native code")]
fn load(engine: &Engine, path: &Path) -> Option<Component> {
    let file = std::fs::read(path).ok()?;
    let (code, checksum) = file.split_last_chunk()?;
    if blake3::hash(code) != *checksum {
        return None;
    }
    // SAFETY: these bytes are what `save` wrote: they come from a folder that only this user can
    // write to, and their checksum holds. wasmtime refuses code of another version or setup.
    unsafe { Component::deserialize(engine, code) }.ok()
}

fn save(component: &Component, path: &Path) -> Result<()> {
    let folder = path.parent().expect("the path has a folder");
    let mut builder = std::fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let code = component.serialize()?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&code)?;
    file.write_all(blake3::hash(&code).as_bytes())?;
    file.persist(path)?;
    Ok(())
}
