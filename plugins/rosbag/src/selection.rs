//! The settings, and which topics and times they choose.

use std::ops::RangeInclusive;

use chrono::{DateTime, FixedOffset, NaiveDateTime};
use fieldlake_sdk::{Problem, Result};

use crate::container::{Contents, Message, Sink};

/// Over three years. A larger number is surely meant as a Unix time.
const MAX_SECONDS: f64 = 1e8;

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The topics to read, such as `/imu/data` or `/camera/*`, where `*` stands for any text. A
    /// RealSense stream also answers to its table's name, such as `depth`. By default, all.
    #[serde(default)]
    topics: Vec<String>,
    /// Leaves out messages recorded before this: seconds from the recording's first message, or a
    /// date and time such as `2024-03-02T10:15:00+01:00`, in UTC if it has no zone.
    start: Option<Moment>,
    /// Leaves out messages recorded at or after this, which is given like `start`.
    end: Option<Moment>,
}

#[derive(serde::Deserialize, schemars::JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Moment {
    Seconds(#[schemars(range(min = 0))] f64),
    Date(String),
}

#[derive(Clone, Copy)]
struct Bound {
    nanoseconds: i64,
    /// Counted from the first message, rather than from 1970.
    relative: bool,
}

impl Moment {
    fn bound(self, key: &str) -> Result<Bound> {
        match self {
            Self::Seconds(seconds) if (0.0..=MAX_SECONDS).contains(&seconds) => {
                Ok(Bound { nanoseconds: (seconds * 1e9).round() as i64, relative: true })
            }
            Self::Seconds(seconds) => {
                Err(Problem::setting(key, format!("no recording lasts {seconds} seconds"))
                    .hint("count seconds from the first message, or give a date and time"))
            }
            Self::Date(text) => {
                let zoned = text.parse::<DateTime<FixedOffset>>().map(|time| time.naive_utc());
                let time = zoned.or_else(|_| text.replacen(' ', "T", 1).parse::<NaiveDateTime>());
                let nanoseconds = time.ok().and_then(|time| time.and_utc().timestamp_nanos_opt());
                let bound = nanoseconds.map(|nanoseconds| Bound { nanoseconds, relative: false });
                bound.ok_or_else(|| {
                    Problem::setting(key, format!("{text:?} is not a date and time")).hint(
                        "write it like 2024-03-02T10:15:00+01:00, or give a number of seconds",
                    )
                })
            }
        }
    }
}

pub struct Selection {
    patterns: Vec<String>,
    bounds: [Option<Bound>; 2],
    /// The record times chosen.
    pub times: RangeInclusive<i64>,
}

impl Selection {
    pub fn new(Settings { topics, start, end }: Settings) -> Result<Self> {
        let start = start.map(|start| start.bound("start")).transpose()?;
        let end = end.map(|end| end.bound("end")).transpose()?;
        if let (Some(start), Some(end)) = (start, end)
            && start.relative == end.relative
            && start.nanoseconds >= end.nanoseconds
        {
            return Err(Problem::setting("end", "`end` must be later than `start`"));
        }
        let mut selection = Self { patterns: topics, bounds: [start, end], times: 0..=0 };
        selection.begin_at(Beginning(None));
        Ok(selection)
    }

    pub fn counts_from_beginning(&self) -> bool {
        self.bounds.iter().flatten().any(|bound| bound.relative)
    }

    pub fn has_date(&self) -> bool {
        self.bounds.iter().flatten().any(|bound| !bound.relative)
    }

    pub fn has_times(&self) -> bool {
        self.bounds.iter().any(Option::is_some)
    }

    pub fn begin_at(&mut self, Beginning(first): Beginning) {
        let time = |bound: Bound| {
            bound.nanoseconds.saturating_add(first.filter(|_| bound.relative).unwrap_or(0))
        };
        let [start, end] = self.bounds.map(|bound| bound.map(time));
        self.times = start.unwrap_or(i64::MIN)..=end.map_or(i64::MAX, |end| end.saturating_sub(1));
    }

    pub fn overlaps(&self, times: &RangeInclusive<i64>) -> bool {
        times.start() <= self.times.end() && self.times.start() <= times.end()
    }

    /// Whether a topic that goes by these names is chosen.
    pub fn chooses(&self, names: &[String]) -> bool {
        let chooses = |pattern: &String| names.iter().any(|name| matches(pattern, name));
        self.patterns.is_empty() || self.patterns.iter().any(chooses)
    }

    pub fn unmatched<'a>(&'a self, names: &'a [String]) -> impl Iterator<Item = &'a String> {
        self.patterns.iter().filter(|pattern| !names.iter().any(|name| matches(pattern, name)))
    }
}

/// A leading slash makes no difference.
fn matches(pattern: &str, name: &str) -> bool {
    let fits = |name: &str| {
        let mut parts = pattern.trim_start_matches('/').split('*');
        let mut rest = name.strip_prefix(parts.next()?)?;
        let Some(last) = parts.next_back() else { return Some(rest.is_empty()) };
        for part in parts {
            rest = rest.split_once(part)?.1;
        }
        Some(rest.ends_with(last))
    };
    [name, name.trim_start_matches('/')].into_iter().any(|name| fits(name) == Some(true))
}

/// Finds a recording's earliest time, which need not be that of its first message in the file.
#[derive(Default)]
pub struct Beginning(Option<i64>);

impl Beginning {
    fn see(&mut self, time: i64) {
        self.0 = Some(self.0.map_or(time, |first| first.min(time)));
    }
}

impl Sink for Beginning {
    fn wants(&mut self, chunk: &Contents) -> bool {
        self.see(*chunk.times.start());
        false
    }

    fn message(&mut self, message: Message) {
        self.see(message.time);
    }
}
