//! The decoder of Afimilk's files: `day_milk`, `report`, and the `table`s of a CSV file or workbook.
//!
//! `vocabulary` gives one name to one thing, `units` and `calendar` settle what a file leaves
//! unsaid, and `rows` makes what all tables have in common.

mod calendar;
mod day_milk;
mod recognise;
mod report;
mod rows;
mod settings;
mod table;
#[cfg(test)]
mod tests;
mod units;
mod vocabulary;

use fieldlake_sdk::{Confidence, Decoder, Input, Output, Result};
use sheets::{Finding, Findings};

use recognise::Format;
use settings::Settings;

struct Afimilk;
fieldlake_sdk::export_decoder!(Afimilk);

/// What the reading of one input shares.
struct Job<'a> {
    file_name: &'a str,
    settings: &'a Settings,
    findings: Findings,
}

impl Job<'_> {
    /// Adds a row to `layout`. `value` is JSON that is safe to declare for other files of the kind.
    fn record(&mut self, setting: &'static str, value: Option<String>, note: String) {
        self.keep(Finding { setting, value, note: Some(note) });
    }

    fn keep(&mut self, finding: Finding) {
        if !self.findings.layout.contains(&finding) {
            self.findings.layout.push(finding);
        }
    }
}

const TABLES: &[(&str, &str)] = &[
    (
        "day_milk",
        "From `DAY_MILK.DAT`, with the key `cow`, `date`, `session`: `yield_kg`, `avg_yield_kg` \
         (over ten days), `precedence`, `as_of`.",
    ),
    (
        "daily",
        "From a table with no `Session` or `Hour` column, with the key `cow`, `date`: the file's \
         columns, and `as_of`.",
    ),
    (
        "sessions",
        "The same from a table with a `Session` column, with the key `cow`, `date`, `session`.",
    ),
    ("hourly", "The same from a table with an `Hour` column, with the key `cow`, `date`, `hour`."),
    ("hourly_rest", "Like `hourly`, from a table with rest and neither rumination nor eating."),
    (
        "REPORT",
        "One for each JSON report, such as `digestion_problems`, with the key `cow`, `date`: the \
         report's columns, and `as_of`.",
    ),
    ("layout", "A side table of what was worked out: `setting`, `value`, `note`."),
];

impl Decoder for Afimilk {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["dat", "json", "csv", "tsv", "txt", "xlsx"];

    fn probe(name: &str, head: &[u8]) -> Confidence {
        recognise::confidence(name, head)
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        settings.check()?;
        let file_name = &input.name().to_owned();
        let job = &mut Job { file_name, settings: &settings, findings: Findings::default() };
        match recognise::format(file_name, input.bytes_at(0, recognise::HEAD)) {
            Format::DayMilk => day_milk::decode(input, job, output)?,
            Format::Report => report::decode(input, job, output)?,
            Format::Tables => table::decode(input, job, output)?,
        }
        job.findings.emit_layout(output);
        Ok(())
    }
}
