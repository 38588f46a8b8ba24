//! Text for a terminal. Much of it comes from files and plugins, so none may act as an escape.

use std::borrow::Cow;
use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;
use comfy_table::{CellAlignment, Table, presets};

/// With control characters, and those that reverse the direction of text, spelled out.
pub fn safe(text: &str) -> Cow<'_, str> {
    let acts =
        |c: char| c.is_control() || matches!(c, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}');
    if !text.contains(acts) {
        return text.into();
    }
    text.chars().map(|c| if acts(c) { c.escape_default().to_string() } else { c.into() }).collect()
}

/// Writes one line to standard error, whether or not anyone is reading.
pub fn tell(line: &str) {
    writeln!(io::stderr(), "{}", safe(line)).ok();
}

pub fn number(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

/// Such as `1 row` or `2,000 rows`.
pub fn count(count: u64, thing: &str) -> String {
    format!("{} {thing}{}", number(count), if count == 1 { "" } else { "s" })
}

/// From the current folder, if it lies there.
pub fn path(path: &str) -> String {
    let here = std::env::current_dir().and_then(|here| here.canonicalize()).unwrap_or_default();
    Path::new(path).strip_prefix(here).map_or(path.into(), |within| within.display().to_string())
}

/// Rows under a header, in columns. The columns in `numeric` are set flush right.
pub fn table<R: IntoIterator<Item = String>>(
    header: &[&str],
    numeric: &[usize],
    rows: impl IntoIterator<Item = R>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header.iter().map(|name| safe(name)));
    table.add_rows(
        rows.into_iter()
            .map(|row| row.into_iter().map(|cell| safe(&cell).into_owned()).collect::<Vec<_>>()),
    );
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if numeric.contains(&index) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    table.trim_fmt()
}

pub fn json(value: &impl serde::Serialize, out: &mut dyn Write) -> Result<()> {
    Ok(writeln!(out, "{}", serde_json::to_string_pretty(value)?)?)
}
