//! Writes synthetic ROS 1 bags, RealSense recordings and MCAP files, for tests and examples.
//!
//! Times are nanoseconds. Messages are bytes, which [`Payload`] lays out.

mod bag;
mod mcap;
mod payload;
mod realsense;

use std::io::Write;

pub use bag::Bag;
pub use mcap::Mcap;
pub use payload::{Payload, definition};
pub use realsense::{Frame, RealSense, Stream};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Compression {
    None,
    /// Independent blocks of 1 MiB and a checksum of the content, as ROS writes it.
    Lz4,
    /// Linked blocks of 64 KiB, each with a checksum, after the content's size.
    Lz4Linked,
    Bz2,
    Zstd,
}

impl Compression {
    fn name(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::Lz4 | Self::Lz4Linked => "lz4",
            Self::Bz2 => "bz2",
            Self::Zstd => "zstd",
        }
    }

    pub fn pack(self, bytes: &[u8]) -> Vec<u8> {
        use lz4_flex::frame::{BlockMode, BlockSize, FrameEncoder, FrameInfo};
        let lz4 = |info| {
            let mut encoder = FrameEncoder::with_frame_info(info, Vec::new());
            encoder.write_all(bytes).unwrap();
            encoder.finish().unwrap()
        };
        match self {
            Self::None => bytes.into(),
            Self::Lz4 => lz4(FrameInfo::new().block_size(BlockSize::Max1MB).content_checksum(true)),
            Self::Lz4Linked => lz4(FrameInfo::new()
                .block_size(BlockSize::Max64KB)
                .block_mode(BlockMode::Linked)
                .block_checksums(true)
                .content_size(Some(bytes.len() as u64))),
            Self::Bz2 => {
                let mut encoder =
                    bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
                encoder.write_all(bytes).unwrap();
                encoder.finish().unwrap()
            }
            Self::Zstd => ruzstd::encoding::compress_to_vec(
                bytes,
                ruzstd::encoding::CompressionLevel::Fastest,
            ),
        }
    }
}

/// A chunk is closed once it holds this many bytes.
const CHUNK_BYTES: usize = 768 << 10;

/// Bytes after their 32-bit length.
fn sized(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    [&(bytes.as_ref().len() as u32).to_le_bytes(), bytes.as_ref()].concat()
}
