//! The raw store: every input exactly as it came, by its SHA-256. Small ones share tar files,
//! since a synced file of its own costs more than decoding one.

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
    /// Of an input with a file to itself.
    pub fn alone(sha256: Digest) -> Self {
        Self { file: format!("raw/{sha256}").into(), offset: 0 }
    }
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
        let mut header = tar::Header::new_ustar();
        header.set_path(sha256.to_string())?;
        header.set_size(size);
        header.set_mode(0o444);
        header.set_cksum();
        upload.put(Bytes::copy_from_slice(header.as_bytes()))?;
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
