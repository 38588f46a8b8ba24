//! An input's bytes, read so that everyone who reads them gets the same: hashing, the raw store
//! and the decoder.

use std::io;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Changed;
use crate::digest::{Digest, Hasher};
use crate::sandbox::{Content, Stop};

/// An input up to this size is read once and held in memory.
const SMALL_BYTES: u64 = 8 << 20;
/// A larger one is read in pieces, and checked block by block.
const PIECE_BYTES: u64 = 1 << 20;
const BLOCK_BYTES: u64 = 16 << 10;

#[derive(Clone)]
pub struct Steady {
    /// Gives the bytes that it first gave, or fails with [`Changed`].
    pub content: Arc<dyn Content>,
    /// All of a small input.
    pub small: Option<Bytes>,
}

impl Steady {
    pub fn new(origin: Arc<dyn Content>) -> io::Result<Self> {
        let size = origin.size();
        if size <= SMALL_BYTES {
            let bytes = Bytes::from(origin.read(0..size)?);
            return Ok(Self { content: Arc::new(bytes.clone()), small: Some(bytes) });
        }
        let seed = uuid::Uuid::new_v4().as_u64_pair().0;
        let sums = (0..size.div_ceil(BLOCK_BYTES)).map(|_| AtomicU64::new(UNREAD)).collect();
        Ok(Self { content: Arc::new(Checked { origin, seed, sums }), small: None })
    }

    /// `each` is told the size of each piece of a large input, and can end the work with an error.
    pub fn sha256(&self, mut each: impl FnMut(u64) -> Result<(), Stop>) -> Result<Digest, Stop> {
        if let Some(bytes) = &self.small {
            return Ok(Digest::sha256(bytes));
        }
        let (mut hasher, mut pieces, mut piece) = (Hasher::default(), self.pieces(), Vec::new());
        // SHA-256 cannot be split, but the next piece can be read meanwhile.
        while let ((), Some(next)) = rayon::join(|| hasher.update(&piece), || pieces.next()) {
            piece = next.map_err(Stop::Unreadable)?;
            each(piece.len() as u64)?;
        }
        Ok(hasher.finish())
    }

    /// The whole input, in order.
    pub fn pieces(&self) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        let size = self.content.size();
        let piece = move |start| self.content.read(start..size.min(start + PIECE_BYTES));
        (0..size).step_by(PIECE_BYTES as usize).map(piece)
    }
}

/// No block has this checksum.
const UNREAD: u64 = 0;

/// The first read of a block notes its checksum, and every later one compares it.
struct Checked {
    origin: Arc<dyn Content>,
    seed: u64,
    sums: Vec<AtomicU64>,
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
        for (block, noted) in bytes.chunks(BLOCK_BYTES as usize).zip(&self.sums[first as usize..]) {
            let sum = xxh3_64_with_seed(block, self.seed).max(UNREAD + 1);
            if noted.compare_exchange(UNREAD, sum, Relaxed, Relaxed).is_err_and(|then| then != sum)
            {
                return Err(io::Error::other(Changed));
            }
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
        let hashed = Steady::new(origin.clone()).unwrap();
        assert_eq!(hashed.sha256(|_| Ok(())).unwrap(), Digest::sha256(&bytes));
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
