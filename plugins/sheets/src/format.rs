//! Telling an input's format by its content.

use fieldlake_sdk::{Input, Problem, Result};

use crate::{Csv, Settings, Sheet};

pub type Visit<'a> = dyn FnMut(&mut dyn Sheet) -> Result<()> + 'a;

const ZIP: &[u8] = b"PK\x03\x04";
/// The container of xls files, and of xlsx files that have a password.
const COMPOUND: &[u8] = b"\xD0\xCF\x11\xE0";

/// Visits each sheet of a workbook that has cells, each table of a JSON document, or the one sheet
/// that any other input is. With the setting `sheet`, it visits only that one.
pub fn each_sheet(input: &mut Input, settings: &Settings, visit: &mut Visit) -> Result<()> {
    let start = input.bytes_at(0, 1024).to_vec();
    #[cfg(feature = "xlsx")]
    if start.starts_with(ZIP) {
        return crate::xlsx::each_sheet(input, settings, visit);
    }
    #[cfg(feature = "json")]
    if crate::json::is_json(input.name(), &start) {
        return crate::json::each_sheet(input, settings, visit);
    }
    if start.starts_with(COMPOUND) || start.starts_with(ZIP) {
        let message = "this is a workbook or an archive of a kind that cannot be read";
        return Err(Problem::new("unknown-format", message)
            .hint("save it as CSV, or as xlsx with no password"));
    }
    visit(&mut Csv::open(input, settings)?)
}

/// The place among `names` of the sheet that the user asked for.
#[cfg(any(feature = "json", feature = "xlsx"))]
pub fn pick(names: &[&str], wanted: &str) -> Result<usize> {
    let alike = || names.iter().position(|name| fieldlake_sdk::same_name(name, wanted));
    names.iter().position(|&name| name == wanted).or_else(alike).ok_or_else(|| {
        Problem::new("no-such-sheet", format!("there is no sheet {wanted:?}"))
            .hint(format!("`sheet` can be one of {names:?}"))
    })
}
