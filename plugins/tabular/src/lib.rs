//! The decoder of CSV and TSV files, in three layers.
//!
//! `csv` turns bytes into a [`sheet::Sheet`] of text cells, and alone knows the file format.
//! `table` finds any sheet's header and column types, and emits it. `value` reads single cells.

mod csv;
mod settings;
mod sheet;
mod table;
#[cfg(test)]
mod tests;
mod value;

use fieldlake_sdk::{Decoder, Input, Output, Result};

use settings::Settings;

struct Tabular;
fieldlake_sdk::export_decoder!(Tabular);

impl Decoder for Tabular {
    type Settings = Settings;
    const EXTENSIONS: &[&str] = &["csv", "tsv"];

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        table::emit(&mut csv::Csv::open(input, &settings)?, &settings, output)
    }
}
