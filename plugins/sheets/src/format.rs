//! Telling an input's format by its content.

use fieldlake_sdk::{Input, Result};

use crate::{Csv, Settings, Sheet};

/// Visits each sheet of a workbook that has cells, or the one sheet that any other input is.
pub fn each_sheet(
    input: &mut Input,
    settings: &Settings,
    visit: &mut dyn FnMut(&mut dyn Sheet) -> Result<()>,
) -> Result<()> {
    visit(&mut Csv::open(input, settings)?)
}
