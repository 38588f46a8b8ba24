//! The decoder of Xsens logs and of MT Manager's text exports.
//!
//! `xbus` cuts a log into messages, and `log` sends each to `awinda` or `mti`. Packets of an MTi
//! and lines of an `export` both become rows in a `stream`. `quantity` names every column.

mod angles;
mod awinda;
mod catalog;
mod clock;
mod configuration;
mod decimal;
mod export;
mod heading;
mod lines;
mod log;
mod mti;
mod precision;
mod quantity;
mod queue;
mod singles;
mod snapshot;
mod stream;
#[cfg(test)]
mod tests;
mod xbus;

use fieldlake_sdk::{Confidence, Decoder, Input, Output, Problem, Result, by_extension};

use crate::catalog::Catalog;
use crate::heading::Heading;
use crate::precision::Precision;

/// How much of a file is searched for an export's column names.
const HEAD_BYTES: usize = 64 << 10;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
struct Settings {
    /// Samples per second, for files that state neither a rate nor times, as exports of wireless
    /// sensors from MT Manager 2019 and later. What a file states always comes first.
    #[schemars(range(min = 0.001, max = 100_000))]
    rate_hz: Option<f64>,
}

struct Mtb;
fieldlake_sdk::export_decoder!(Mtb);

const TABLES: &[(&str, &str)] = &[
    (
        "",
        "A row for each sample of a sensor: `sensor`, `time_s`, `counter`, `acc_x` to `mag_z`, \
         `pressure`, `rssi`, `status`, and whatever else an MTi log or an export holds.",
    ),
    (
        "sensors",
        "A row for each sensor: `sensor`, `start_time`, `rate_hz`, `samples`, `gaps`, `lost` \
         (packets), `zero_frame` (an Awinda station's frame number at `time_s` 0), `station`, \
         `product`, `firmware`, `coordinates` (`ENU`, `NED` or `NWU`).",
    ),
    (
        "gaps",
        "A row for each run of lost packets: `sensor`, the `time_s` and `counter` of the packet \
         before it, and `lost`.",
    ),
];

impl Decoder for Mtb {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;
    const EXTENSIONS: &[&str] = &["mtb", "txt", "csv", "tsv"];

    fn probe(name: &str, head: &[u8]) -> Confidence {
        if head.starts_with(&log::OPENING) || Heading::find(head).is_some() {
            Confidence::Certain
        } else {
            by_extension(name, &["mtb"])
        }
    }

    fn decode(settings: Settings, input: &mut Input, output: &mut Output) -> Result<()> {
        let head = input.bytes_at(0, HEAD_BYTES);
        let mut catalog;
        if head.starts_with(&log::OPENING) {
            catalog = Catalog::new(output, Precision::of_log(input));
            log::decode(input, settings.rate_hz, &mut catalog)?;
        } else if let Some(heading) = Heading::find(head) {
            catalog = Catalog::new(output, Precision::DOUBLE);
            export::decode(input, &heading, settings.rate_hz, &mut catalog)?;
        } else {
            return Err(foreign(head));
        }
        catalog.finish();
        Ok(())
    }
}

fn foreign(head: &[u8]) -> Problem {
    if head.is_empty() {
        Problem::new("empty", "the file is empty")
    } else if head.starts_with(b"version https://git-lfs") {
        Problem::new("not-xsens", "this is a Git LFS pointer, not the recording itself")
            .hint("fetch the recording with `git lfs pull`")
    } else {
        Problem::new("not-xsens", "this is neither an Xsens log nor an export from MT Manager").hint(
            "a log starts with the bytes FA FF 0D; an export is UTF-8 text with `//` lines, and \
             then column names such as PacketCounter and Acc_X",
        )
    }
}
