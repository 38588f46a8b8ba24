//! The decoder of DairyComp 305's exports: events, cow lists and summaries.
//!
//! `export` tells them apart, `items` names their columns, `body` finds the footer and the order
//! of dates, and `values` finishes the columns that `sheets` has read.

mod body;
mod export;
mod items;
mod settings;
#[cfg(test)]
mod tests;
mod values;

use fieldlake_sdk::{Confidence, Decoder, Input, Output, Result};
use sheets::{Csv, Header, Sheet};

use body::Body;
use export::Export;
use settings::Settings;

struct DairyComp;
fieldlake_sdk::export_decoder!(DairyComp);

const TABLES: &[(&str, &str)] = &[
    (
        "events",
        "From `EVENTS`: the items that were asked for, then `event`, `dim`, `date`, `remark`, \
         `protocols`, `technician`.",
    ),
    ("cows", "From `LIST` or `SHOW`: the items."),
    (
        "summary",
        "From `EGRAPH`: `month` (its first day) or `date`, `milking`, `total`, `ci_68` (text), \
         and a count for each event.",
    ),
    (
        "layout",
        "A side table of what was worked out, and the footer that was left out: `setting`, \
         `value`, `note`.",
    ),
];

impl Decoder for DairyComp {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["csv", "tsv", "txt"];

    fn probe(_name: &str, head: &[u8]) -> Confidence {
        if export::is_recognised(head) { Confidence::Certain } else { Confidence::No }
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        let mut reading = settings.for_sheets();
        let mut sheet = Csv::open(input, &reading)?;
        let mut header = Header::find(sheet.head(), &reading)?;
        let spelled: Vec<String> = header.fields.iter().map(|it| settings.item(&it.name)).collect();
        let export = Export::of(&spelled)?;
        let names = items::name(&mut header, sheet.head(), &spelled, export, &settings);

        let mut body = Body::survey(&mut sheet, &header, &names)?;
        let (order, dating) = body.date_order(settings.date_order);
        reading.date_order = order;
        let (short_years, footer) = (body.short_years, body.footer());
        let mut findings =
            sheets::read(&mut body, &header, &reading, output, &mut |rows, lines, output| {
                let rows = values::finish(rows, lines, &names, short_years)?;
                output.emit_batch(export.table(), rows);
                Ok(())
            })?;
        findings.layout.retain(|finding| !["date_order", "types"].contains(&finding.setting));
        findings.layout.extend(dating.into_iter().chain(footer));
        findings.emit_layout(output);
        Ok(())
    }
}
