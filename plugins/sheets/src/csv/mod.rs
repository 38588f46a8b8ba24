//! Delimited text as a sheet. A small file is split once and kept; a large one, a piece at a time.

mod separator;
pub mod split;
mod stops;

use encoding_rs::Encoding;
use fieldlake_sdk::{Input, Problem, Result};

use crate::settings::Settings;
use crate::sheet::{Grid, Sheet, head_rows};
use crate::text::{self, MAX_ROW, Text};

/// Delimited text, in the encoding and with the separator that it was found to have.
pub struct Csv<'a> {
    input: &'a mut Input,
    encoding: &'static Encoding,
    separator: u8,
    head: Grid,
    /// All rows, if opening the file read it to the end.
    whole: Option<Grid>,
}

/// Where the line after so many starts, not counting comments and empty lines.
fn reach(text: &[u8], lines: usize) -> Option<usize> {
    let starts =
        std::iter::once(0).chain(memchr::memchr2_iter(b'\n', b'\r', text).map(|end| end + 1));
    starts
        .filter(|&start| text.get(start).is_some_and(|it| !matches!(it, b'#' | b'\n' | b'\r')))
        .nth(lines)
}

impl<'a> Csv<'a> {
    /// Of the settings, `encoding`, `separator` and `header_row` count here.
    pub fn open(input: &'a mut Input, settings: &Settings) -> Result<Self> {
        let declared = settings.separator.as_deref().map(separator::parse).transpose()?;
        let (mut reading, mut text) = (Text::new(text::encoding(settings)?), Vec::new());
        let wanted = head_rows(settings);
        while !reading.ended && text.len() < MAX_ROW && reach(&text, wanted).is_none() {
            reading.read(input, &mut text, 1)?;
        }
        if text.iter().take(16).filter(|&&byte| byte == 0).count() >= text.len().clamp(8, 16) / 4 {
            return Err(Problem::new(
                "bad-encoding",
                "the file starts with zero bytes, unlike text",
            )
            .hint("save it as CSV in UTF-8, or if it is UTF-16, set `encoding` to utf-16le"));
        }
        let separator = declared.unwrap_or_else(|| {
            separator::find(&text[..reach(&text, separator::LINES).unwrap_or(text.len())])
        });
        let mut grid = Grid { text, ..Grid::default() };
        grid.cells.reserve(grid.text.len() / 4);
        split::split(&mut grid, separator, 1, reading.ended)?;
        let (head, whole) = (grid.first_rows(wanted), reading.ended.then_some(grid));
        let mut csv = Self { input, encoding: reading.encoding(), separator, head, whole };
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
        if let Some(whole) = &self.whole {
            return visit(whole);
        }
        let (mut reading, mut grid, mut line) = (Text::new(self.encoding), Grid::default(), 1);
        while !reading.ended {
            if grid.text.len() > MAX_ROW {
                let problem = text::too_long(format!("line {line}"));
                return Err(problem.hint("look for a quote that is never closed"));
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
