//! Which character parts a file's fields.

use std::collections::BTreeMap;

use fieldlake_sdk::{Problem, Result};

use super::split::split;
use crate::sheet::{Grid, Row};
use crate::value::{Mark, number};

/// Of two that fit equally well, the later wins: it is the less likely to be part of a value.
const USUAL: [u8; 4] = *b",|;\t";

/// So many lines, beyond comments, show the separator.
pub const LINES: usize = 100;

pub fn parse(setting: &str) -> Result<u8> {
    match setting.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] if !matches!(byte, 0 | b'"' | b'\n' | b'\r') => Ok(byte),
        _ => Err(Problem::setting("separator", format!("{setting:?} cannot part fields"))
            .hint("give one ASCII character other than a quote or a line end, or `tab`")),
    }
}

pub fn name(separator: u8) -> String {
    if separator == b'\t' { "tab".into() } else { char::from(separator).into() }
}

/// `text` is the start of a file.
pub fn find(text: &[u8]) -> u8 {
    // Excel's way to name it.
    if let [b's', b'e', b'p', b'=', named, b'\r' | b'\n', ..] = *text
        && (named.is_ascii_punctuation() || named == b'\t')
        && named != b'"'
    {
        return named;
    }
    let present: Vec<u8> = USUAL.into_iter().filter(|it| text.contains(it)).collect();
    let mut first = text.iter().take_while(|byte| !b"\"#\r\n".contains(byte));
    if let [only] = present[..]
        && first.any(|&byte| byte == only)
    {
        return only;
    }
    let fits = present.into_iter().filter_map(|separator| Some((fit(text, separator)?, separator)));
    match fits.max_by(|one, other| one.0.total_cmp(&other.0)) {
        Some((_, separator)) => separator,
        // One column, whose commas are then part of its values.
        None => USUAL.into_iter().find(|separator| !text.contains(separator)).unwrap_or(b','),
    }
}

/// How like a table the text is when split so. `None` if it is not split into columns.
fn fit(text: &[u8], separator: u8) -> Option<f64> {
    let mut grid = Grid { text: text.into(), ..Grid::default() };
    // The rows before a fault still count, and the fault is told when the file is read.
    let faulty = split(&mut grid, separator, 1, false).is_err();
    let mut rows: Vec<&Row> = grid.rows.iter().filter(|row| !grid.is_comment(row)).collect();
    if rows.is_empty() {
        rows.extend(&grid.rows);
    }
    let titled = rows.first()?.width == 1;
    let ends_unsplit = rows.last()?.width == 1;
    let count = rows.len();
    rows.retain(|row| row.width > 1);
    let is_decimal = |row: &&Row| {
        let cells: Vec<&[u8]> = grid.cells(row).collect();
        cells.len() == 2 && number::shape(&cells.join(&b','), Mark::Comma).is_some()
    };
    let stray = rows.len() * 2 < count && (rows.len() < 2 || ends_unsplit);
    if rows.is_empty()
        || titled && !faulty && (stray || separator == b',' && rows.iter().all(is_decimal))
    {
        return None;
    }
    let mut widths = BTreeMap::new();
    rows.iter().for_each(|row| *widths.entry(row.width).or_insert(0) += 1);
    let is_clean = |cell: &&[u8]| {
        !cell.iter().any(|byte| USUAL.contains(byte) && *byte != separator)
            || [Mark::Point, Mark::Comma].iter().any(|&mark| number::shape(cell, mark).is_some())
    };
    let clean = |row: &&Row| grid.cells(row).filter(is_clean).count() as f64 / f64::from(row.width);
    Some((rows.len() + widths.into_values().max()?) as f64 + rows.iter().map(clean).sum::<f64>())
}
