//! Delimited text as a sheet: its bytes decoded, and split a piece at a time.

mod separator;
mod split;
mod stops;

use encoding_rs::{DecoderResult, Encoding};
use fieldlake_sdk::{Input, Problem, Result};

use crate::settings::Settings;
use crate::sheet::{Grid, Sheet};

/// Bytes decoded at a time. A piece and its cells stay in the processor's cache.
const PIECE: usize = 128 << 10;
/// The head has so many lines beyond comments, and beyond a declared header.
const HEAD_LINES: usize = 200;
/// The most text held at once, and so the longest row.
const MAX_TEXT: usize = 32 << 20;

pub struct Csv<'a> {
    input: &'a mut Input,
    encoding: &'static Encoding,
    separator: u8,
    head: Grid,
}

/// One reading of the input from its start.
struct Text {
    decoder: encoding_rs::Decoder,
    offset: u64,
    ended: bool,
}

impl Text {
    fn new(encoding: &'static Encoding) -> Self {
        Self { decoder: encoding.new_decoder(), offset: 0, ended: false }
    }

    /// Adds to `text`, which starts at `line`, a piece or as much again. The last ends in a line end.
    fn read(&mut self, input: &mut Input, text: &mut Vec<u8>, line: u64) -> Result<()> {
        let size = input.size();
        let bytes = input.bytes_at(self.offset, PIECE.max(text.len()));
        self.offset += bytes.len() as u64;
        self.ended = self.offset == size;
        let had = text.len();
        let room = self.decoder.max_utf8_buffer_length_without_replacement(bytes.len());
        text.resize(had + room.expect("a piece is small"), 0);
        let (result, _, written) =
            self.decoder.decode_to_utf8_without_replacement(bytes, &mut text[had..], self.ended);
        text.truncate(had + written);
        if let DecoderResult::Malformed(..) = result {
            let message = format!("this is not {} text", self.decoder.encoding().name());
            return Err(Problem::new("bad-encoding", message)
                .at(format!("line {}", line + split::line_ends(text)))
                .hint(
                    "save it as CSV in UTF-8, or set `encoding`: Excel often writes windows-1252",
                ));
        }
        if self.ended {
            text.push(b'\n');
        }
        Ok(())
    }
}

impl<'a> Csv<'a> {
    pub fn open(input: &'a mut Input, settings: &Settings) -> Result<Self> {
        let declared = settings.separator.as_deref().map(separator::parse).transpose()?;
        let encoding = Encoding::for_label_no_replacement(settings.encoding.as_bytes());
        let encoding = encoding.ok_or_else(|| {
            Problem::setting("encoding", format!("there is no encoding {:?}", settings.encoding))
                .hint("use a name such as utf-8, utf-16le, windows-1252, gbk or shift_jis")
        })?;

        let (mut reading, mut text) = (Text::new(encoding), Vec::new());
        let wanted = HEAD_LINES.saturating_add(settings.header_row.unwrap_or(0) as usize);
        let reach = |text: &[u8]| {
            let mut lines = text.split(|&byte| byte == b'\n' || byte == b'\r');
            let last = lines
                .by_ref()
                .filter(|line| line.first().is_some_and(|&it| it != b'#'))
                .nth(wanted)?;
            Some(last.as_ptr().addr() - text.as_ptr().addr())
        };
        while !reading.ended && text.len() < MAX_TEXT && reach(&text).is_none() {
            reading.read(input, &mut text, 1)?;
        }
        let whole = reading.ended && reach(&text).is_none();
        text.truncate(reach(&text).unwrap_or(text.len()));
        if text.iter().take(16).filter(|&&byte| byte == 0).count() >= text.len().clamp(8, 16) / 4 {
            return Err(Problem::new(
                "bad-encoding",
                "the file starts with zero bytes, unlike text",
            )
            .hint("save it as CSV in UTF-8, or if it is UTF-16, set `encoding` to utf-16le"));
        }
        let separator = declared.unwrap_or_else(|| separator::find(&text));
        let mut head = Grid { text, ..Grid::default() };
        split::split(&mut head, separator, 1, whole)?;
        let mut csv = Self { input, encoding: reading.decoder.encoding(), separator, head };
        // A first row that outlasts the head has a fault, which only reading on can name.
        if csv.head.rows.is_empty() {
            csv.scan(&mut |_| Ok(()))?;
        }
        Ok(csv)
    }
}

impl Sheet for Csv<'_> {
    fn head(&self) -> &Grid {
        &self.head
    }

    fn scan(&mut self, visit: &mut dyn FnMut(&Grid) -> Result<()>) -> Result<()> {
        let (mut reading, mut grid, mut line) = (Text::new(self.encoding), Grid::default(), 1);
        while !reading.ended {
            if grid.text.len() > MAX_TEXT {
                let message = format!("a row is longer than {} MiB", MAX_TEXT >> 20);
                return Err(Problem::new("row-too-long", message)
                    .at(format!("line {line}"))
                    .hint("look for a quote that is never closed"));
            }
            reading.read(self.input, &mut grid.text, line)?;
            let used;
            (used, line) = split::split(&mut grid, self.separator, line, reading.ended)?;
            visit(&grid)?;
            grid.text.drain(..used);
        }
        Ok(())
    }

    fn findings(&self) -> Vec<(&'static str, String)> {
        let separator = separator::name(self.separator);
        vec![("encoding", self.encoding.name().to_lowercase()), ("separator", separator)]
    }
}
