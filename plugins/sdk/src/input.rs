//! The input being decoded, behind a buffer.

use std::io::{self, BufRead, Read, Seek, SeekFrom};

use crate::bindings::input as host;

/// An input up to this size is read whole.
const SMALL: u64 = 1 << 20;
/// How far the buffer reads ahead while reads follow closely on one another.
const READ_AHEAD: usize = 256 << 10;
/// How far it reads ahead after a jump, as when a decoder hops from header to header.
const READ_AHEAD_AFTER_JUMP: usize = 4 << 10;

/// One file or one slice of a stream. Read it in order with [`Read`], [`BufRead`] and [`Seek`],
/// or anywhere with [`Input::bytes_at`].
pub struct Input {
    name: String,
    size: u64,
    /// Where `buffer` starts in the input. In a native test, the buffer is the whole input.
    start: u64,
    buffer: Vec<u8>,
    position: u64,
}

impl Input {
    pub(crate) fn host() -> Self {
        let size = host::size();
        let bytes = if size <= SMALL { host::read(0, size as u32) } else { Vec::new() };
        Self { size, ..Self::memory(&host::name(), bytes) }
    }

    pub(crate) fn memory(name: &str, bytes: Vec<u8>) -> Self {
        Self { name: name.into(), size: bytes.len() as u64, start: 0, buffer: bytes, position: 0 }
    }

    /// The file's name, without its folder.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn size(&self) -> u64 {
        self.size
    }

    /// `length` bytes from `offset`, or fewer at the end of the input.
    pub fn bytes_at(&mut self, offset: u64, length: usize) -> &[u8] {
        let length = self.size.saturating_sub(offset).min(length as u64) as usize;
        if length == 0 {
            return &[];
        }
        let end = self.start + self.buffer.len() as u64;
        if offset < self.start || offset + length as u64 > end {
            let near = (self.start..end + READ_AHEAD_AFTER_JUMP as u64).contains(&offset);
            let wanted = length.max(if near { READ_AHEAD } else { READ_AHEAD_AFTER_JUMP });
            // Freed first, so that the new buffer can take its place.
            self.buffer = Vec::new();
            self.buffer = host::read(offset, wanted as u32);
            self.start = offset;
        }
        &self.buffer[(offset - self.start) as usize..][..length]
    }
}

impl BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.bytes_at(self.position, 1).is_empty() {
            return Ok(&[]);
        }
        Ok(&self.buffer[(self.position - self.start) as usize..])
    }

    fn consume(&mut self, amount: usize) {
        self.position += amount as u64;
    }
}

impl Read for Input {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let amount = self.fill_buf()?.read(into)?;
        self.consume(amount);
        Ok(amount)
    }
}

impl Seek for Input {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(step) => self.position.checked_add_signed(step),
            SeekFrom::End(step) => self.size.checked_add_signed(step),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
