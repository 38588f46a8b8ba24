//! Splitting text into rows and cells, by RFC 4180 and with padding allowed around quotes.

use fieldlake_sdk::{Problem, Result};

use super::stops::{Stops, may_pad};
use crate::sheet::{Grid, Row};
use crate::text::ends_line;

/// Without white space, no-break spaces, NULs and DOS's end-of-file mark at either end.
#[inline(always)]
pub fn trim(text: &[u8], start: usize, end: usize) -> [u32; 2] {
    if start == end || !(may_pad(text[start]) | may_pad(text[end - 1])) {
        return [start as u32, end as u32];
    }
    let (mut cell, mut start) = (&text[start..end], start);
    while let [0 | b'\t'..=b'\r' | 0x1A | b' ', rest @ ..] | [0xC2, 0xA0, rest @ ..] = cell {
        (cell, start) = (rest, end - rest.len());
    }
    while let [rest @ .., 0 | b'\t'..=b'\r' | 0x1A | b' '] | [rest @ .., 0xC2, 0xA0] = cell {
        cell = rest;
    }
    [start as u32, (start + cell.len()) as u32]
}

fn is_blank(text: &[u8], start: usize, end: usize) -> bool {
    let [start, end] = trim(text, start, end);
    start == end
}

/// Empty, or part of a rule drawn across the table.
pub fn is_filler(cell: &[u8]) -> bool {
    let is_rule = |first| cell.len() >= 3 && cell.iter().all(|byte| byte == first);
    cell.first().is_none_or(|first| matches!(first, b'=' | b'-' | b'_' | b'`') && is_rule(first))
}

fn unclosed(line: u64) -> Problem {
    Problem::new("unclosed-quote", "a quote opens a field and does not close it")
        .at(format!("line {line}"))
        .hint("the file may be cut short; a quote inside a quoted field is written twice")
}

/// Fills the grid with the whole rows of its text, which starts at `line`. Gives the bytes that
/// those take, and the line after them. If this is the `last` text, it ends in a line end.
pub fn split(grid: &mut Grid, separator: u8, mut line: u64, last: bool) -> Result<(usize, u64)> {
    let Grid { text: buffer, cells, rows } = grid;
    cells.clear();
    rows.clear();
    // A carriage return at the end may be half of a line end.
    let text = buffer.strip_suffix(b"\r").unwrap_or(buffer);
    let mut stops = Stops::new(text, separator);
    let (mut used, mut start, mut first, mut inner_lines) = (0, 0, 0, 0);
    let mut escaped = Vec::new();
    'text: loop {
        start = stops.plain_cells(start, cells);
        let Some(mut at) = stops.next() else { break };
        if text[at] == b'"' {
            let (open, opened_on) = (at, line + inner_lines);
            let mut close = None;
            let mut doubled = false;
            if is_blank(text, start, open) {
                close = loop {
                    let Some(at) = stops.next() else {
                        if last {
                            return Err(unclosed(opened_on));
                        }
                        break 'text;
                    };
                    match (text[at], text.get(at + 1)) {
                        (b'"', Some(b'"')) => doubled = stops.next().is_some(),
                        (b'"', _) => break Some(at),
                        _ => inner_lines += u64::from(ends_line(text, at)),
                    }
                };
            }
            let Some(end) = stops.find(|&at| text[at] != b'"') else { break };
            at = end;
            match close {
                Some(close) if is_blank(text, close + 1, at) => {
                    escaped.extend(doubled.then_some(cells.len()));
                    cells.push(trim(text, open + 1, close));
                }
                // A stray quote ran on to the next field that has one, and took rows with it.
                Some(_) if line + inner_lines > opened_on => return Err(unclosed(opened_on)),
                _ => cells.push(trim(text, start, at)),
            }
        } else {
            cells.push(trim(text, start, at));
        }
        start = at + 1;
        if text[at] != separator {
            if !ends_line(text, at) {
                stops.next();
                start += 1;
            }
            let cell = |&[start, end]: &[u32; 2]| &text[start as usize..end as usize];
            if !cells[first..].iter().map(cell).all(is_filler) {
                rows.push(Row { line, first: first as u32, width: (cells.len() - first) as u32 });
            }
            (used, first, line, inner_lines) = (start, cells.len(), line + inner_lines + 1, 0);
        }
    }
    for cell in escaped.into_iter().filter(|&cell| cell < first) {
        let [start, end] = &mut cells[cell];
        let (mut from, mut to) = (*start as usize, *start as usize);
        while from < *end as usize {
            buffer[to] = buffer[from];
            from += 1 + usize::from(buffer[to] == b'"');
            to += 1;
        }
        *end = to as u32;
    }
    Ok((used, line))
}
