//! Compresses a page of numbers or text, as hard as is worth the time.

use std::cell::RefCell;

use anyhow::Result;
use bytes::Bytes;
use zstd::bulk::Compressor;

use super::ZSTD_LEVEL;

/// So much of a page is compressed on trial. If that saves under a tenth, the page gets a level
/// that only looks for long repeats.
const SAMPLE_BYTES: usize = 8 << 10;
const ZSTD_LEVEL_FOR_NOISE: i32 = -20;

pub fn compress(page: &[u8]) -> Result<Bytes> {
    thread_local! {
        static ZSTD: RefCell<Compressor<'static>> = RefCell::default();
    }
    let at_level = |level, bytes| {
        ZSTD.with_borrow_mut(|zstd| {
            zstd.set_compression_level(level).and_then(|()| zstd.compress(bytes))
        })
    };
    // Computed floats are noise but for their exponents, and are not worth the time.
    let sample = (page.len() >= 8 * SAMPLE_BYTES).then(|| &page[page.len() / 2..][..SAMPLE_BYTES]);
    let sampled = sample.map(|sample| at_level(ZSTD_LEVEL, sample)).transpose()?;
    let noise = sampled.is_some_and(|sampled| 10 * sampled.len() > 9 * SAMPLE_BYTES);
    let packed = at_level(if noise { ZSTD_LEVEL_FOR_NOISE } else { ZSTD_LEVEL }, page)?;
    // The compressor's buffer is as large as the page.
    Ok(if 2 * packed.len() > page.len() { packed.into() } else { Bytes::copy_from_slice(&packed) })
}
