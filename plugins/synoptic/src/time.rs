//! A reply's times as instants.

use fieldlake_sdk::{Instant, Problem, Result};
use sheets::{Order, Stamp};

use crate::tables::Station;

/// Minutes ahead of UTC, for abbreviations that have one meaning in the IANA database.
const ZONES: [(&str, i32); 30] = [
    ("NST", -210),
    ("NDT", -150),
    ("AST", -240),
    ("ADT", -180),
    ("EST", -300),
    ("EDT", -240),
    ("MST", -420),
    ("MDT", -360),
    ("PDT", -420),
    ("AKST", -540),
    ("AKDT", -480),
    ("HST", -600),
    ("HDT", -540),
    ("SST", -660),
    ("ChST", 600),
    ("WET", 0),
    ("WEST", 60),
    ("BST", 60),
    ("CET", 60),
    ("CEST", 120),
    ("EET", 120),
    ("EEST", 180),
    ("MSK", 180),
    ("AWST", 480),
    ("ACST", 570),
    ("ACDT", 630),
    ("AEST", 600),
    ("AEDT", 660),
    ("NZST", 720),
    ("NZDT", 780),
];

/// Minutes ahead of UTC.
fn zone(name: &str, station: &Station) -> Option<i32> {
    if let Some((_, minutes)) = ZONES.iter().find(|zone| zone.0.eq_ignore_ascii_case(name)) {
        return Some(*minutes);
    }
    let (north, east) = (station.latitude?, station.longitude?);
    let asia = (70.0..135.0).contains(&east);
    let america = (-170.0..-50.0).contains(&east);
    let cuba = (19.5..23.5).contains(&north) && (-85.5..-74.0).contains(&east);
    match &*name.to_ascii_uppercase() {
        "PST" | "CST" if asia => Some(480),
        "PST" if america => Some(-480),
        "CST" if cuba => Some(-300),
        "CDT" if cuba => Some(-240),
        "CST" if america => Some(-360),
        "CDT" if america => Some(-300),
        _ => None,
    }
}

pub fn instant(text: &str, station: &Station) -> Result<Instant> {
    let problem = |code, message: &str| {
        Problem::new(code, message).hint("ask for `obtimezone=UTC`, and leave `timeformat` out")
    };
    let abbreviated = || {
        let (local, name) = text.rsplit_once(' ')?;
        let stamp = Stamp::parse(local.as_bytes()).filter(|stamp| stamp.zone.is_none())?;
        Some(Stamp { zone: zone(name, station).map(|minutes| minutes * 60), ..stamp })
    };
    let stamp = Stamp::parse(text.as_bytes()).or_else(abbreviated).filter(|it| it.clock.is_some());
    // The service writes the month first and parts it by slashes. Dots suggest another order.
    let in_order = |stamp: &Stamp| stamp.punctuation.is_none_or(|mark| mark == b'/');
    let read = stamp.filter(in_order).and_then(|it| Some((it.micros(Order::Mdy)?.0, it.zone)));
    match read {
        Some((micros, Some(_))) => Ok(Instant(micros)),
        Some(_) => Err(problem(
            "unknown-zone",
            "the time has no zone, or one that is unknown or ambiguous",
        )),
        None => Err(problem(
            "bad-time",
            "expected a time like 2026-01-31T08:00:00Z or, month first, 01/31/2026 08:00 UTC",
        )),
    }
}
