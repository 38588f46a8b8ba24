//! The raw store: every input exactly as it came, by its SHA-256. Small ones share tar files,
//! since a synced file of its own costs more than decoding one.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use bytes::Bytes;

use super::upload::{Upload, Uploads};
use crate::digest::Digest;

/// A tar file is closed when it reaches this size.
const PACK_BYTES: u64 = 32 << 20;
const BLOCK: u64 = 512;
static ZEROS: [u8; 2 * BLOCK as usize] = [0; _];

/// Where an input's bytes start.
#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    /// A path within the lake.
    pub file: Arc<str>,
    pub offset: u64,
}

impl Place {
    /// Of an input whose bytes an export left out.
    pub fn nowhere() -> Self {
        Self { file: "".into(), offset: 0 }
    }

    pub fn is_nowhere(&self) -> bool {
        self.file.is_empty()
    }

    /// Of an input with a file to itself.
    pub fn alone(sha256: Digest) -> Self {
        Self { file: format!("raw/{sha256}").into(), offset: 0 }
    }
}

fn header(sha256: Digest, size: u64) -> tar::Header {
    let mut header = tar::Header::new_ustar();
    header.set_path(sha256.to_string()).expect("a digest is a short, plain name");
    header.set_size(size);
    header.set_mode(0o444);
    header.set_cksum();
    header
}

/// The offsets and digests of a tar file's intact inputs, up to any damaged header, and whether
/// every byte of it is as it was written.
pub fn unpack(tar: &[u8]) -> (HashSet<(u64, Digest)>, bool) {
    let (mut intact, mut whole, mut offset) = (HashSet::new(), true, 0);
    while tar[offset..] != ZEROS {
        let member = || {
            let found = tar::Header::from_byte_slice(tar.get(offset..offset + BLOCK as usize)?);
            let (sha256, size) =
                (str::from_utf8(&found.path_bytes()).ok()?.parse().ok()?, found.size().ok()?);
            let padded = tar[offset + BLOCK as usize..]
                .get(..size.checked_next_multiple_of(BLOCK)? as usize)?;
            (header(sha256, size).as_bytes() == found.as_bytes())
                .then(|| (sha256, padded.split_at(size as usize)))
        };
        let Some((sha256, (bytes, padding))) = member() else { return (intact, false) };
        let good = Digest::sha256(bytes) == sha256;
        intact.extend(good.then_some((offset as u64 + BLOCK, sha256)));
        whole &= good && ZEROS.starts_with(padding);
        offset += BLOCK as usize + bytes.len() + padding.len();
    }
    (intact, whole)
}

pub struct Packer {
    uploads: Uploads,
    /// The open tar file, and where it ends so far.
    open: Option<(Upload, Place)>,
}

impl Packer {
    pub fn new(uploads: &Uploads) -> Self {
        Self { uploads: uploads.clone(), open: None }
    }

    pub fn add(&mut self, sha256: Digest, bytes: Bytes) -> Result<Place> {
        let (upload, end) = self.open.get_or_insert_with(|| {
            let file = format!("raw/{}.tar", uuid::Uuid::new_v4());
            (self.uploads.start(file.clone()), Place { file: file.into(), offset: 0 })
        });
        let size = bytes.len() as u64;
        upload.put(Bytes::copy_from_slice(header(sha256, size).as_bytes()))?;
        upload.put(bytes)?;
        upload.put(Bytes::from_static(&ZEROS[..(size.next_multiple_of(BLOCK) - size) as usize]))?;
        let place = Place { file: end.file.clone(), offset: end.offset + BLOCK };
        end.offset = place.offset + size.next_multiple_of(BLOCK);
        if end.offset >= PACK_BYTES {
            self.close()?;
        }
        Ok(place)
    }

    pub fn close(&mut self) -> Result<()> {
        let Some((mut upload, _)) = self.open.take() else { return Ok(()) };
        upload.put(Bytes::from_static(&ZEROS))?;
        upload.finish()
    }
}
