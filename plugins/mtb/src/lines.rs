//! Cuts text into lines that end in LF, CRLF or CR, without copying it.

use std::borrow::Cow;

use fieldlake_sdk::{Input, Problem, Result};

/// Also the longest line.
const CHUNK: usize = 256 << 10;

pub struct Line<'a> {
    pub text: Cow<'a, str>,
    /// From 1.
    pub number: usize,
    pub is_ended: bool,
}

/// Takes the first line off the bytes. `None` if there are none.
pub fn take<'a>(bytes: &mut &'a [u8], number: usize) -> Option<Line<'a>> {
    if bytes.is_empty() {
        return None;
    }
    let end = memchr::memchr2(b'\n', b'\r', bytes);
    let (text, rest) = bytes.split_at(end.unwrap_or(bytes.len()));
    *bytes = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
    // The strict check is much the faster.
    let text = str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::from);
    Some(Line { text, number, is_ended: end.is_some() })
}

pub fn scan(input: &mut Input, mut visit: impl FnMut(&Line) -> Result<()>) -> Result<()> {
    let (size, mut position, mut number) = (input.size(), 0, 1);
    while position < size {
        let chunk = input.bytes_at(position, CHUNK);
        let is_last = position + chunk.len() as u64 == size;
        let (mut rest, mut done) = (chunk, 0);
        // A line that reaches the end of a chunk may go on in the next.
        while let Some(line) = take(&mut rest, number).filter(|_| is_last || !rest.is_empty()) {
            visit(&line)?;
            (number, done) = (number + 1, chunk.len() - rest.len());
        }
        if done == 0 {
            let message = format!("the line is longer than {} KiB", CHUNK >> 10);
            return Err(Problem::new("long-row", message).at(format!("line {number}")));
        }
        position += done as u64;
    }
    Ok(())
}
