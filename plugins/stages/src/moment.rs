//! Dates and times, from columns of their own types or from text in a stated format.

use chrono::format::{Item, Parsed, StrftimeItems};
use chrono::{Datelike, NaiveDate, NaiveTime};
use fieldlake_sdk::{Column, Values};
use sheets::{Mark, Order, Stamp, number};

use crate::cells::{self, Read};

/// In microseconds.
pub const DAY: i64 = 86_400_000_000;

#[derive(Clone, Copy, PartialEq)]
pub struct Moment {
    /// Since 1970: in UTC if there is an offset, and otherwise on the wall clock.
    pub micros: i64,
    /// Seconds ahead of UTC, as the value stated them.
    pub offset: Option<i32>,
}

impl Moment {
    /// From a form that shows which part is the day, such as `2024-01-31` or `31-Jan-24`.
    pub fn plain(text: &[u8]) -> Option<Self> {
        Stamp::parse(text)
            .filter(|it| it.punctuation.is_none())
            .and_then(|it| Self::of(&it, Order::Ymd))
    }

    fn of(stamp: &Stamp, order: Order) -> Option<Self> {
        Some(Self { micros: stamp.micros(order)?.0, offset: stamp.zone })
    }
}

pub enum Format {
    /// See [`Moment::plain`].
    Plain,
    Ordered(Order),
    /// Days since 1899-12-30, perhaps with a fraction.
    Excel,
    Pattern(Vec<Item<'static>>),
}

impl Format {
    /// From a pattern for Python's `strptime`. `dated` demands that it give a whole date.
    pub fn pattern(pattern: &str, dated: bool) -> Option<Self> {
        // Python's `%f` is a fraction, and chrono's a count of nanoseconds.
        let items = StrftimeItems::new(&pattern.replace(".%f", "%.f")).parse_to_owned().ok()?;
        let has = |letters: &str| {
            let mut fields = pattern.split('%').skip(1).map(|it| it.trim_start_matches(['-', '_']));
            fields.any(|field| field.starts_with(|letter| letters.contains(letter)))
        };
        has(if dated { "YyFDxcsG+" } else { "HIklTRXr" }).then_some(Self::Pattern(items))
    }

    pub fn parse(&self, text: &[u8]) -> Option<Moment> {
        match self {
            Self::Plain => Moment::plain(text),
            Self::Ordered(order) => Moment::of(&Stamp::parse(text)?, *order),
            Self::Excel => {
                // Before March 1900, Excel counts a leap day that never was.
                let days =
                    number::float(text, Mark::Point).filter(|it| (61.0..2958466.0).contains(it))?;
                let millis = ((days - 25569.0) * 86_400_000.0).round() as i64;
                Some(Moment { micros: millis * 1000, offset: None })
            }
            Self::Pattern(items) => by_pattern(items, text),
        }
    }

    /// Whether text is a time of day in this pattern.
    pub fn fits_clock(&self, text: &[u8]) -> bool {
        matches!(self, Self::Pattern(items) if parsed(items, text).and_then(clock).is_some())
    }
}

fn parsed(items: &[Item], text: &[u8]) -> Option<Parsed> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, str::from_utf8(text).ok()?, items.iter()).ok()?;
    Some(parsed)
}

/// As in `strptime`, what a pattern leaves out is zero.
fn clock(mut parsed: Parsed) -> Option<NaiveTime> {
    if parsed.hour_mod_12().is_none() {
        parsed.set_hour(0).ok()?;
    }
    if parsed.minute().is_none() {
        parsed.set_minute(0).ok()?;
    }
    parsed.to_naive_time().ok()
}

fn by_pattern(items: &[Item], text: &[u8]) -> Option<Moment> {
    let mut parsed = parsed(items, text)?;
    if let Some(seconds) = parsed.timestamp() {
        return Some(Moment { micros: seconds.checked_mul(1_000_000)?, offset: Some(0) });
    }
    if parsed.day().is_none() && parsed.month().is_some() {
        parsed.set_day(1).ok()?;
    }
    // `%Y` would take the 24 of `1/31/24` for a year of antiquity.
    let date = parsed.to_naive_date().ok().filter(|date: &NaiveDate| date.year() >= 1000)?;
    let offset = parsed.offset();
    let micros = date.and_time(clock(parsed)?).and_utc().timestamp_micros();
    Some(Moment { micros: micros - i64::from(offset.unwrap_or(0)) * 1_000_000, offset })
}

/// A column's dates or times. Values of other types are read from their text.
pub fn moments(
    column: &Column,
    rows: usize,
    parse: impl Fn(&[u8]) -> Option<Moment>,
) -> Read<Moment> {
    let typed = |micros: &dyn Fn(usize) -> i64, offset| {
        let value = |row| column.is_present(row).then(|| Moment { micros: micros(row), offset });
        Read { values: (0..rows).map(value).collect(), invalid: Vec::new() }
    };
    match &column.values {
        Values::Date(days) => typed(&|row| i64::from(days[row]).saturating_mul(DAY), None),
        Values::LocalTime(micros) => typed(&|row| micros[row], None),
        Values::Instant(micros) => typed(&|row| micros[row], Some(0)),
        _ => {
            // A day's file often has one date throughout.
            let mut before = (Vec::new(), None);
            cells::read(column, rows, |text| {
                if before.0 != text {
                    text.clone_into(&mut before.0);
                    before.1 = parse(text);
                }
                before.1
            })
        }
    }
}
