//! The decoder of National Instruments' TDMS files.
//!
//! `scan` reads every segment's metadata and notes where each channel's values lie. `catalog`
//! then lists channels and properties, and `samples` reads the values, a few megabytes at a time.

mod catalog;
mod clock;
mod extent;
mod file;
mod gather;
mod its90;
mod kind;
mod layout;
mod metadata;
mod previews;
mod property;
mod samples;
mod scale;
mod scan;
mod sensor;
mod signal;
#[cfg(test)]
mod tests;

use fieldlake_sdk::{Confidence, Decoder, Input, Output, Result, by_extension};

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(default)]
struct Settings {
    /// Seconds by which the channels of a group may start apart and still share time columns, as
    /// they do behind one multiplexed converter. Half a sample interval or more is never shared.
    #[schemars(range(min = 0))]
    max_skew: f64,
    /// Whether to keep SignalExpress's decimated previews, in a table of their own.
    previews: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { max_skew: 0.002, previews: true }
    }
}

struct Tdms;
fieldlake_sdk::export_decoder!(Tdms);

const TABLES: &[(&str, &str)] = &[
    (
        "GROUP",
        "One for each group, with a row for each sample: `sample` (from 0), the time columns, and \
         a column for each channel.",
    ),
    (
        "channels",
        "A row for each channel: `group_name`, `channel`, `type`, `unit`, `length`, `start_time`, \
         `start_time_ns`, `start_offset`, `increment`, `skew_ns`, `preview_level`.",
    ),
    (
        "properties",
        "A row for each property: `group_name`, `channel`, `name`, `type`, and `value` as text \
         that SQL can cast. A group's have no channel, and the file's have neither.",
    ),
    (
        "previews",
        "A row for each preview value: `log`, `level`, `channel`, `sample`, `time_s`, `time`, \
         `value`.",
    ),
];

impl Decoder for Tdms {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["tdms"];

    fn probe(name: &str, head: &[u8]) -> Confidence {
        if head.starts_with(scan::TAG) {
            Confidence::Certain
        } else {
            by_extension(name, Self::EXTENSIONS)
        }
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        let file = scan::scan(input, output)?;
        let mut sets = signal::sets(&file, settings.max_skew, output);
        catalog::emit(&file, &sets, output);
        sets.retain(|set| settings.previews || set.preview.is_none());
        samples::emit(&sets, input, output)?;
        // The instance ends here, and its memory with it: no need to free each property first.
        if cfg!(target_arch = "wasm32") {
            std::mem::forget(sets);
            std::mem::forget(file);
        }
        Ok(())
    }
}
