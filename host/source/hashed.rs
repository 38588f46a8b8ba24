//! An input's bytes with their SHA-256, after which they cannot change unnoticed.

use std::io;
use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Changed;
use crate::digest::{Digest, Hasher};
use crate::sandbox::{Content, Stop};

/// An input up to this size is read once and held in memory.
const SMALL_BYTES: u64 = 8 << 20;
/// A larger one is hashed in pieces, and every later read is checked block by block.
const PIECE_BYTES: u64 = 2 << 20;
const BLOCK_BYTES: u64 = 16 << 10;

pub struct Hashed {
    pub sha256: Digest,
    /// Gives only the bytes that were hashed, or fails with [`Changed`].
    pub content: Arc<dyn Content>,
    /// All of a small input.
    pub small: Option<Bytes>,
}

impl Hashed {
    /// `each` gets the pieces of a large input in order, and can end the work with an error.
    pub fn new(
        origin: Arc<dyn Content>,
        mut each: impl FnMut(Bytes) -> Result<(), Stop>,
    ) -> Result<Self, Stop> {
        let size = origin.size();
        if size <= SMALL_BYTES {
            let bytes = Bytes::from(origin.read(0..size).map_err(Stop::Unreadable)?);
            return Ok(Self {
                sha256: Digest::sha256(&bytes),
                content: Arc::new(bytes.clone()),
                small: Some(bytes),
            });
        }
        let seed = uuid::Uuid::new_v4().as_u64_pair().0;
        let (mut hasher, mut sums) = (Hasher::default(), Vec::new());
        let mut before = Bytes::new();
        for range in pieces(size) {
            // SHA-256 cannot be split, but the next piece can be read meanwhile.
            let read = || origin.read(range).inspect(|piece| sums.extend(checksums(piece, seed)));
            before =
                rayon::join(|| hasher.update(&before), read).1.map_err(Stop::Unreadable)?.into();
            each(before.clone())?;
        }
        hasher.update(&before);
        Ok(Self {
            sha256: hasher.finish(),
            content: Arc::new(Checked { origin, seed, sums }),
            small: None,
        })
    }

    /// The whole input, in order.
    pub fn pieces(&self) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        pieces(self.content.size()).map(|range| self.content.read(range))
    }
}

fn pieces(size: u64) -> impl Iterator<Item = Range<u64>> {
    (0..size).step_by(PIECE_BYTES as usize).map(move |start| start..size.min(start + PIECE_BYTES))
}

fn checksums(blocks: &[u8], seed: u64) -> impl Iterator<Item = u64> {
    blocks.chunks(BLOCK_BYTES as usize).map(move |block| xxh3_64_with_seed(block, seed))
}

impl Content for Bytes {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        Ok(self[range.start as usize..range.end as usize].to_vec())
    }
}

struct Checked {
    origin: Arc<dyn Content>,
    seed: u64,
    sums: Vec<u64>,
}

impl Content for Checked {
    fn size(&self) -> u64 {
        self.origin.size()
    }

    fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
        let first = range.start / BLOCK_BYTES;
        let (start, end) =
            (first * BLOCK_BYTES, range.end.next_multiple_of(BLOCK_BYTES).min(self.size()));
        let mut bytes = self.origin.read(start..end)?;
        if !checksums(&bytes, self.seed)
            .zip(&self.sums[first as usize..])
            .all(|(now, &then)| now == then)
        {
            return Err(io::Error::other(Changed));
        }
        bytes.truncate((range.end - start) as usize);
        bytes.drain(..(range.start - start) as usize);
        Ok(bytes)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    impl Content for Mutex<Vec<u8>> {
        fn size(&self) -> u64 {
            self.lock().unwrap().len() as u64
        }

        fn read(&self, range: Range<u64>) -> io::Result<Vec<u8>> {
            Ok(self.lock().unwrap()[range.start as usize..range.end as usize].to_vec())
        }
    }

    #[test]
    fn a_large_input_gives_the_bytes_that_were_hashed_or_none() {
        let bytes = b"0123456".repeat(SMALL_BYTES as usize / 6);
        let (origin, size) = (Arc::new(Mutex::new(bytes.clone())), bytes.len());
        let hashed = Hashed::new(origin.clone(), |_| Ok(())).unwrap();
        assert_eq!(hashed.sha256, Digest::sha256(&bytes));
        for range in [0..0, 5..40_000, size - 3..size, size..size] {
            assert_eq!(
                hashed.content.read(range.start as u64..range.end as u64).unwrap(),
                bytes[range]
            );
        }
        origin.lock().unwrap()[70_000] ^= 1;
        assert!(Changed::caused(&hashed.content.read(69_990..70_010).unwrap_err()));
    }
}
