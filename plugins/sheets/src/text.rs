//! An input's bytes as UTF-8, a piece at a time.

use encoding_rs::{DecoderResult, Encoding};
use fieldlake_sdk::{Input, Problem, Result};

use crate::settings::Settings;

/// Bytes decoded at a time. A piece and its cells stay in the processor's cache.
const PIECE: usize = 128 << 10;
/// An input up to this size is one piece.
const SMALL: usize = 1 << 20;
/// The longest row.
pub const MAX_ROW: usize = 32 << 20;

pub fn encoding(settings: &Settings) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(settings.encoding.as_bytes()).ok_or_else(|| {
        Problem::setting("encoding", format!("there is no encoding {:?}", settings.encoding))
            .hint("use a name such as utf-8, utf-16le, windows-1252, gbk or shift_jis")
    })
}

pub fn too_long(place: String) -> Problem {
    Problem::new("row-too-long", format!("a row is longer than {} MiB", MAX_ROW >> 20)).at(place)
}

/// Whether this byte ends a line, taking CRLF as one line end.
pub fn ends_line(text: &[u8], at: usize) -> bool {
    text[at] == b'\n' || (text[at] == b'\r' && text.get(at + 1) != Some(&b'\n'))
}

/// One reading of the input from its start.
pub struct Text {
    decoder: encoding_rs::Decoder,
    offset: u64,
    pub ended: bool,
}

impl Text {
    pub fn new(encoding: &'static Encoding) -> Self {
        Self { decoder: encoding.new_decoder(), offset: 0, ended: false }
    }

    /// A byte-order mark overrides the one that was asked for.
    pub fn encoding(&self) -> &'static Encoding {
        self.decoder.encoding()
    }

    /// Adds to `text`, which starts at `line`, a piece or as much again. The last ends in a line end.
    pub fn read(&mut self, input: &mut Input, text: &mut Vec<u8>, line: u64) -> Result<()> {
        let size = input.size();
        let piece = if size <= SMALL as u64 { SMALL } else { PIECE.max(text.len()) };
        let mut bytes = input.bytes_at(self.offset, piece);
        self.offset += bytes.len() as u64;
        self.ended = self.offset == size;
        loop {
            // Most text is as long in UTF-8, and room for the worst case is three times that.
            let had = text.len();
            text.resize(had + bytes.len() + 16, 0);
            let (result, read, written) = self.decoder.decode_to_utf8_without_replacement(
                bytes,
                &mut text[had..],
                self.ended,
            );
            text.truncate(had + written);
            match result {
                DecoderResult::InputEmpty => break,
                DecoderResult::OutputFull => bytes = &bytes[read..],
                DecoderResult::Malformed(..) => return Err(self.malformed(text, line)),
            }
        }
        if self.ended {
            text.push(b'\n');
        }
        Ok(())
    }

    fn malformed(&self, text: &[u8], line: u64) -> Problem {
        let line_ends = (0..text.len()).filter(|&at| ends_line(text, at)).count() as u64;
        Problem::new("bad-encoding", format!("this is not {} text", self.encoding().name()))
            .at(format!("line {}", line + line_ends))
            .hint("save it in UTF-8, or set `encoding`: Excel often writes windows-1252")
    }
}
