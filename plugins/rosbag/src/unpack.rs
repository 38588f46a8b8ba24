//! Unpacking chunks into one reused buffer, which grows only as real bytes arrive.

use std::io::Read;

use fieldlake_sdk::Result;
use ruzstd::decoding::{FrameDecoder, StreamingDecoder};
use twox_hash::XxHash32;

use crate::container::{MAX_RECORD, Sink, malformed, too_large};
use crate::cursor::Cursor;

pub const ZSTD_MAGIC: &[u8] = &[0x28, 0xB5, 0x2F, 0xFD];
const LZ4_MAGIC: u32 = 0x184D_2204;
/// How far back an LZ4 block may refer into those before it.
const LZ4_WINDOW: usize = 64 << 10;

enum Fault {
    /// There is more than the limit allows.
    Overflow,
    Damaged(&'static str),
}

const GARBLED: Fault = Fault::Damaged("cannot be unpacked");
const CHECKSUM: Fault = Fault::Damaged("fails its checksum");

pub struct Chunk<'a> {
    /// Where its record starts in the file.
    pub at: u64,
    pub compression: &'a [u8],
    pub packed: &'a [u8],
    /// Once unpacked.
    pub size: u64,
    /// 0 if none is given.
    pub crc: u32,
}

#[derive(Default)]
pub struct Unpacker {
    buffer: Vec<u8>,
    zstd: Option<FrameDecoder>,
}

impl Unpacker {
    /// A chunk's records, or none if it is damaged, which the sink is told.
    pub fn chunk<'a>(&'a mut self, chunk: Chunk<'a>, sink: &mut dyn Sink) -> Result<&'a [u8]> {
        let Chunk { at, compression, packed, size, crc } = chunk;
        if size > MAX_RECORD as u64 {
            return Err(too_large(size, at));
        }
        let size = size as usize;
        let unpacked = match compression {
            b"" | b"none" => Ok(packed),
            b"lz4" => self.lz4(packed, size),
            b"bz2" => self.bz2(packed, size),
            b"zstd" => self.zstd(packed, size),
            other => {
                let name = String::from_utf8_lossy(other);
                let message = format!("a chunk is compressed with \"{name:.40}\"");
                return Err(fieldlake_sdk::Problem::new("unsupported-compression", message)
                    .at_byte(at)
                    .hint("lz4, bz2 and zstd are read"));
            }
        };
        let why = match unpacked {
            Err(Fault::Overflow) => {
                let what = format!("a chunk unpacks to more than the {size} bytes that it claims");
                return Err(malformed(&what, at));
            }
            Ok(bytes) if bytes.len() != size => {
                let what = format!("a chunk claims {size} bytes and holds {}", bytes.len());
                return Err(malformed(&what, at));
            }
            Ok(bytes) if crc == 0 || crc == crc32fast::hash(bytes) => return Ok(bytes),
            Ok(_) => "fails its checksum",
            Err(Fault::Damaged(why)) => why,
        };
        let message = format!("a chunk {why}, so its {size} bytes of messages are lost");
        let problem = fieldlake_sdk::Problem::new("damaged-chunk", message).at_byte(at);
        sink.damage(problem.hint("look for another copy of the file"));
        Ok(&[])
    }

    /// A message that rosbag2 compressed by itself.
    pub fn message(&mut self, packed: &[u8]) -> Option<&[u8]> {
        self.zstd(packed, MAX_RECORD).ok()
    }

    fn bz2(&mut self, packed: &[u8], limit: usize) -> std::result::Result<&[u8], Fault> {
        self.buffer.clear();
        drain(bzip2::bufread::MultiBzDecoder::new(packed), &mut self.buffer, limit)?;
        Ok(&self.buffer)
    }

    fn zstd(&mut self, mut packed: &[u8], limit: usize) -> std::result::Result<&[u8], Fault> {
        self.buffer.clear();
        let frame = self.zstd.get_or_insert_with(FrameDecoder::new);
        while !packed.is_empty() {
            if skip_frame(&mut packed) {
                continue;
            }
            let stream = StreamingDecoder::new_with_decoder(&mut packed, &mut *frame);
            drain(stream.map_err(|_| GARBLED)?, &mut self.buffer, limit)?;
            let given = frame.get_checksum_from_data();
            if given.is_some() && given != frame.get_calculated_checksum() {
                return Err(CHECKSUM);
            }
        }
        Ok(&self.buffer)
    }

    /// The frames are walked here because `lz4_flex`'s reader copies each block twice more.
    fn lz4(&mut self, packed: &[u8], limit: usize) -> std::result::Result<&[u8], Fault> {
        let (mut packed, mut filled) = (Cursor(packed), 0);
        while !packed.0.is_empty() {
            if !skip_frame(&mut packed.0) {
                filled = self.lz4_frame(&mut packed, filled, limit)?;
            }
        }
        Ok(&self.buffer[..filled])
    }

    fn lz4_frame(
        &mut self,
        packed: &mut Cursor,
        start: usize,
        limit: usize,
    ) -> std::result::Result<usize, Fault> {
        let (Some(LZ4_MAGIC), Some([flags, sizes])) = (packed.u32(), packed.array()) else {
            return Err(GARBLED);
        };
        let [independent, block_sums, sized, summed] =
            [5, 4, 3, 2].map(|bit| flags >> bit & 1 == 1);
        let largest_block = 1 << (8 + 2 * (sizes >> 4 & 7));
        packed.take(if sized { 9 } else { 1 }).ok_or(GARBLED)?;
        let check = |packed: &mut Cursor, bytes: &[u8]| {
            (packed.u32() == Some(XxHash32::oneshot(0, bytes))).then_some(()).ok_or(CHECKSUM)
        };
        let mut filled = start;
        while let word = packed.u32().ok_or(GARBLED)?
            && word != 0
        {
            let block = packed.take((word & 0x7FFF_FFFF) as usize).ok_or(GARBLED)?;
            if block_sums {
                check(packed, block)?;
            }
            // A whole block's room, so that a damaged block is told from a chunk that overflows.
            let end = filled + largest_block;
            if self.buffer.len() < end {
                self.buffer.resize(end, 0);
            }
            let (before, room) = self.buffer[..end].split_at_mut(filled);
            filled += if word >> 31 == 1 {
                room.get_mut(..block.len()).ok_or(GARBLED)?.copy_from_slice(block);
                block.len()
            } else if independent {
                lz4_flex::block::decompress_into(block, room).map_err(|_| GARBLED)?
            } else {
                let window = &before[filled.saturating_sub(LZ4_WINDOW).max(start)..];
                lz4_flex::block::decompress_into_with_dict(block, room, window)
                    .map_err(|_| GARBLED)?
            };
            if filled > limit + largest_block {
                return Err(Fault::Overflow);
            }
        }
        if summed {
            check(packed, &self.buffer[start..filled])?;
        }
        if filled > limit { Err(Fault::Overflow) } else { Ok(filled) }
    }
}

/// Steps over a skippable frame, which LZ4 and zstd define alike, if one comes next.
fn skip_frame(packed: &mut &[u8]) -> bool {
    let mut rest = Cursor(packed);
    let found = rest.u32().is_some_and(|magic| magic >> 4 == 0x0184_D2A5) && rest.sized().is_some();
    if found {
        *packed = rest.0;
    }
    found
}

fn drain(stream: impl Read, into: &mut Vec<u8>, limit: usize) -> std::result::Result<(), Fault> {
    stream.take((limit - into.len()) as u64 + 1).read_to_end(into).map_err(|_| GARBLED)?;
    if into.len() > limit { Err(Fault::Overflow) } else { Ok(()) }
}
