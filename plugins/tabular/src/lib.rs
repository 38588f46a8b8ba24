//! The decoder of plain tables. The library `sheets` reads them.

#[cfg(test)]
mod tests;

use fieldlake_sdk::{Decoder, Input, Output, Result};
use sheets::{Header, Settings};

struct Tabular;
fieldlake_sdk::export_decoder!(Tabular);

impl Decoder for Tabular {
    type Settings = Settings;
    const EXTENSIONS: &[&str] = &["csv", "tsv"];

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        sheets::each_sheet(input, &settings, &mut |sheet| {
            let header = Header::find(sheet.head(), &settings)?;
            let findings =
                sheets::read(sheet, &header, &settings, output, &mut |rows, _, output| {
                    output.emit_batch("", rows);
                    Ok(())
                })?;
            findings.emit_layout(output);
            findings.emit_columns(output);
            Ok(())
        })
    }
}
