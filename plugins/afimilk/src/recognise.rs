//! Telling Afimilk's files from one another, and from other people's, by their first bytes.

use std::borrow::Cow;

use fieldlake_sdk::Confidence;
use sheets::{Mark, Stamp, number};

use crate::vocabulary::letters;

pub const HEAD: usize = 4096;

/// Beside `Animal_ID`, any of these starts a name that only Afimilk's data model has.
const TELLING: [&str; 15] = [
    "yieldgr",
    "weightgr",
    "prodrate",
    "productionrategr",
    "gynecologystatus",
    "restbout",
    "restperbout",
    "restrestlessness",
    "ruminationtimeinseconds",
    "eatingtimeinseconds",
    "herdmanagermilkinggroup",
    "latestidentificationtime",
    "amtseconds",
    "datesql",
    "activitydeviation",
];

pub enum Format {
    DayMilk,
    Report,
    Tables,
}

pub fn confidence(name: &str, head: &[u8]) -> Confidence {
    let (name, text) = (name.to_lowercase(), text(head));
    let certain = if head.starts_with(b"PK\x03\x04") {
        name.ends_with(".xlsx") && (name.contains("afimilk") || name.contains("afifarm"))
    } else if is_json(&text) {
        ["\"apiVersion\"", "\"reportName\"", "\"lastUpdate\""].iter().all(|key| text.contains(key))
            && (text.contains("\"cow\"") || letters(&text).ends_with("items"))
    } else {
        is_day_milk(&text) || lines(&text).any(is_header)
    };
    match certain {
        true => Confidence::Certain,
        false if is_named_day_milk(&name) => Confidence::Possible,
        false => Confidence::No,
    }
}

pub fn format(name: &str, head: &[u8]) -> Format {
    let text = text(head);
    if is_json(&text) {
        Format::Report
    } else if is_day_milk(&text) || is_named_day_milk(&name.to_lowercase()) {
        Format::DayMilk
    } else {
        Format::Tables
    }
}

fn text(head: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(head).0
}

fn lines(text: &str) -> impl Iterator<Item = &str> {
    text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty())
}

fn is_json(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

fn is_named_day_milk(name: &str) -> bool {
    name.contains("day_milk") && name.ends_with(".dat")
}

/// A date alone, then a six-digit number and pairs of `dd.dd`.
fn is_day_milk(text: &str) -> bool {
    let mut lines = lines(text).peekable();
    let is_date = |line: &&str| Stamp::parse(line.as_bytes()).is_some();
    let dates = std::iter::from_fn(|| lines.next_if(is_date)).count();
    let words: Vec<&str> = lines.next().unwrap_or_default().split_whitespace().collect();
    let is_value = |word: &&str| {
        matches!(word.as_bytes(), [_, _, b'.' | b',', _, _])
            && Mark::ALL.iter().any(|&mark| number::float(word.as_bytes(), mark).is_some())
    };
    dates > 0
        && matches!(words.len(), 5 | 7 | 9 | 11)
        && words[0].len() == 6
        && words[0].bytes().all(|byte| byte.is_ascii_digit())
        && words[1..].iter().all(is_value)
}

fn is_header(line: &str) -> bool {
    let names: Vec<String> = line.split([',', ';', '\t', '|']).map(letters).collect();
    let has = |wanted: &str| names.iter().any(|name| name == wanted);
    has("animalid") && names.iter().any(|name| TELLING.iter().any(|it| name.starts_with(it)))
        || has("farmanimalid") && (has("dailyyield") || has("yields1"))
}
