//! Synoptic weather time series, as CSV or JSON.
//!
//! `csv` and `json` each read one form into `tables`. A reply may repeat the request's token
//! anywhere, so no message quotes it: a problem gives the place alone.

mod csv;
mod json;
mod summary;
mod tables;
#[cfg(test)]
mod tests;
mod time;
mod variables;

use encoding_rs::UTF_8;
use fieldlake_sdk::{Confidence, Decoder, Input, NoSettings, Output, Problem, Result};

use tables::Tables;

/// Enough to find the first character that is not white space.
const HEAD: usize = 4096;

struct Synoptic;
fieldlake_sdk::export_decoder!(Synoptic);

const TABLES: &[(&str, &str)] = &[
    (
        "",
        "A row for each `station` and `time`, which are its key: the common variables, in metric \
         units.",
    ),
    (
        "readings",
        "A row for each value in the reply, with the key `station`, `time`, `variable`, `sensor`, \
         `derived`: `value`, `text`, `unit`.",
    ),
    (
        "stations",
        "A side table with a row for each station: `station`, `name`, `state`, `latitude_deg`, \
         `longitude_deg`, `elevation_m`, `time_zone` (JSON only).",
    ),
];

impl Decoder for Synoptic {
    type Settings = NoSettings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["csv", "json", "txt"];

    fn probe(_: &str, head: &[u8]) -> Confidence {
        let head = UTF_8.decode(head).0;
        let known = if is_json(&head) { json::is_reply(&head) } else { csv::is_reply(&head) };
        if known { Confidence::Certain } else { Confidence::No }
    }

    fn decode(_: NoSettings, input: &mut Input, output: &mut Output) -> Result<()> {
        let mut tables = Tables::new(output);
        if is_json(&UTF_8.decode(input.bytes_at(0, HEAD)).0) {
            json::read(&UTF_8.decode(input.bytes_at(0, input.size() as usize)).0, &mut tables)?;
        } else {
            csv::read(input, &mut tables)?;
        }
        tables.finish();
        Ok(())
    }
}

fn is_json(head: &str) -> bool {
    head.trim_start().starts_with('{')
}

fn not_a_time_series(why: &str) -> Problem {
    Problem::new("not-a-time-series", format!("this is not a Synoptic time series: {why}"))
        .hint("ask /v2/stations/timeseries for JSON or CSV, and keep the reply as it comes")
}
