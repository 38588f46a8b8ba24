//! Dates and times of day as people write them.

use chrono::{Datelike, NaiveDate};

use super::Order;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Years of two digits from this one up are of the 1900s, as in POSIX.
const PIVOT: u32 = 69;

struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    /// Up to nine digits: their value and count.
    #[inline(always)]
    fn number(&mut self) -> Option<(u32, usize)> {
        let (mut value, mut count) = (0, 0);
        while let [digit @ b'0'..=b'9', rest @ ..] = self.0
            && count < 9
        {
            (value, count, self.0) = (value * 10 + u32::from(digit - b'0'), count + 1, rest);
        }
        (count > 0).then_some((value, count))
    }

    /// Two digits, below 60.
    #[inline(always)]
    fn sixtieths(&mut self) -> Option<u32> {
        let [tens @ b'0'..=b'5', ones @ b'0'..=b'9', rest @ ..] = self.0 else { return None };
        self.0 = rest;
        Some(u32::from(tens - b'0') * 10 + u32::from(ones - b'0'))
    }

    #[inline(always)]
    fn one_of(&mut self, bytes: &[u8]) -> Option<u8> {
        let (&first, rest) =
            self.0.split_first().filter(|(first, _)| bytes.iter().any(|it| it == *first))?;
        self.0 = rest;
        Some(first)
    }

    fn skip(&mut self, bytes: &[u8]) {
        while self.one_of(bytes).is_some() {}
    }

    /// Takes one of these words, in any letter case, and says which.
    fn word(&mut self, words: &[&str]) -> Option<usize> {
        let length = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (word, rest): (&'a [u8], _) = self.0.split_at(length);
        let found = words.iter().position(|known| known.as_bytes().eq_ignore_ascii_case(word))?;
        self.0 = rest;
        Some(found)
    }

    /// A month's English name, or its first three letters or more, with what parts it from numbers.
    fn month(&mut self) -> Option<u32> {
        self.skip(b" -/.");
        let length = self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
        let (word, rest) = self.0.split_at(Some(length).filter(|&length| length >= 3)?);
        let starts = |name: &&str| {
            name.as_bytes().get(..length).is_some_and(|it| it.eq_ignore_ascii_case(word))
        };
        self.0 = rest;
        self.skip(b" -/.,");
        Some(MONTHS.iter().position(starts)? as u32 + 1)
    }

    #[inline(always)]
    fn clock(&mut self) -> Option<Clock> {
        let (mut hour, 1 | 2) = self.number()? else { return None };
        self.one_of(b":")?;
        let (minute, mut second, mut nanos) = (self.sixtieths()?, 0, 0);
        let mut certain = self.one_of(b":").is_some();
        if certain {
            second = self.sixtieths()?;
            if self.one_of(b".,").is_some() {
                let (fraction, digits) = self.number()?;
                nanos = fraction * 10u32.pow(9 - digits as u32);
            }
        }
        // Some systems put a narrow no-break space before AM and PM.
        self.0 = self.0.strip_prefix("\u{202F}".as_bytes()).unwrap_or(self.0);
        self.skip(b" ");
        if !self.0.is_empty()
            && let Some(half) = self.word(&["am", "pm"])
        {
            hour = (hour <= 12).then_some(hour % 12 + 12 * half as u32)?;
            certain = true;
            self.skip(b" ");
        }
        (hour < 24).then_some(Clock { seconds: hour * 3600 + minute * 60 + second, nanos, certain })
    }

    /// Seconds ahead of UTC.
    fn zone(&mut self) -> Option<i32> {
        if self.word(&["z", "utc", "gmt"]).is_some() && self.0.is_empty() {
            return Some(0);
        }
        let sign = if self.one_of(b"+-")? == b'-' { -1 } else { 1 };
        let (hours, minutes) = match self.number()? {
            (hours, 1 | 2) if self.one_of(b":").is_some() => (hours, self.sixtieths()?),
            (hours, 1 | 2) => (hours, 0),
            (both, 4) => (both / 100, both % 100),
            _ => return None,
        };
        (hours < 24 && minutes < 60).then_some(sign * (hours * 3600 + minutes * 60) as i32)
    }
}

/// A time of day.
#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub seconds: u32,
    pub nanos: u32,
    /// It starts with hours. `5:25` could be minutes and seconds.
    pub certain: bool,
}

impl Clock {
    pub fn parse(cell: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(cell);
        cursor.clock().filter(|_| cursor.0.is_empty())
    }
}

impl std::fmt::Display for Clock {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let Self { seconds, nanos, .. } = self;
        write!(f, "{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)?;
        match nanos {
            0 => Ok(()),
            _ => write!(f, ".{}", format!("{nanos:09}").trim_end_matches('0')),
        }
    }
}

/// A date, perhaps with a time and a zone.
pub struct Stamp {
    /// Days since 1970 in each [`Order`], where it is a date in that order. One at least is.
    pub days: [Option<i32>; 3],
    /// What parts the numbers, if their order is not plain from the form.
    pub punctuation: Option<u8>,
    pub clock: Option<Clock>,
    /// Seconds ahead of UTC.
    pub zone: Option<i32>,
}

/// Each part is a number and its count of digits.
#[inline(always)]
fn days(year: (u32, usize), month: (u32, usize), day: (u32, usize)) -> Option<i32> {
    let year = match year {
        (year, 4) => year,
        (year, 2) => year + if year < PIVOT { 2000 } else { 1900 },
        _ => return None,
    };
    let date = NaiveDate::from_ymd_opt(year as i32, month.0, day.0)?;
    (month.1 <= 2 && day.1 <= 2).then(|| date.to_epoch_days())
}

/// The date with day and month exchanged, if there is one. Both are in days since 1970.
pub fn swapped(days: i32) -> Option<i32> {
    let date = NaiveDate::from_epoch_days(days)?;
    Some(NaiveDate::from_ymd_opt(date.year(), date.day(), date.month())?.to_epoch_days())
}

impl Stamp {
    #[inline(always)]
    pub fn parse(cell: &[u8]) -> Option<Self> {
        Self::iso(cell).or_else(|| Self::any(cell))
    }

    /// The commonest forms, whose digits stand at fixed places: `2024-01-31`, `2024-01-31T12:00:00Z`.
    #[inline(always)]
    fn iso(cell: &[u8]) -> Option<Self> {
        let pair = |tens: u8, ones: u8| {
            let [tens, ones] = [tens.wrapping_sub(b'0'), ones.wrapping_sub(b'0')];
            ((tens < 10) & (ones < 10)).then_some(u32::from(tens) * 10 + u32::from(ones))
        };
        let [c1, c2, y1, y2, b'-', m1, m2, b'-', d1, d2, ref rest @ ..] = *cell else {
            return None;
        };
        let (clock, zone) = match *rest {
            [] => (None, None),
            [b'T' | b' ', h1, h2, b':', m1, m2, b':', s1, s2, ref zone @ ..]
                if matches!(zone, [] | [b'Z']) =>
            {
                let (hour @ ..24, minute @ ..60, second @ ..60) =
                    (pair(h1, h2)?, pair(m1, m2)?, pair(s1, s2)?)
                else {
                    return None;
                };
                let seconds = hour * 3600 + minute * 60 + second;
                (Some(Clock { seconds, nanos: 0, certain: true }), zone.first().map(|_| 0))
            }
            _ => return None,
        };
        let year = pair(c1, c2)? * 100 + pair(y1, y2)?;
        let days = days((year, 4), (pair(m1, m2)?, 2), (pair(d1, d2)?, 2))?;
        Some(Self { days: [Some(days); 3], punctuation: None, clock, zone })
    }

    fn any(cell: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(cell);
        let mut stamp = Self::date(&mut cursor)?;
        if !cursor.0.is_empty() {
            cursor.one_of(b"T ,_:")?;
            cursor.skip(b" ");
            stamp.clock = Some(cursor.clock()?);
        }
        if !cursor.0.is_empty() {
            stamp.zone = Some(cursor.zone()?);
        }
        cursor.0.is_empty().then_some(stamp)
    }

    #[inline(always)]
    fn date(cursor: &mut Cursor) -> Option<Self> {
        let plain =
            |days| Some(Self { days: [Some(days); 3], punctuation: None, clock: None, zone: None });
        let Some(first) = cursor.number() else {
            let month = (cursor.0.first()?.is_ascii_alphabetic().then(|| cursor.month())??, 2);
            let day = cursor.number()?;
            cursor.skip(b" -/,");
            return plain(days(cursor.number()?, month, day)?);
        };
        if let (all, 8) = first {
            return plain(days((all / 10_000, 4), (all / 100 % 100, 2), (all % 100, 2))?);
        }
        let [punctuation @ (b'-' | b'/' | b'.'), b'0'..=b'9', ..] = *cursor.0 else {
            let (month, last) = ((cursor.month()?, 2), cursor.number()?);
            return plain(if first.1 == 4 {
                days(first, month, last)
            } else {
                days(last, month, first)
            }?);
        };
        cursor.one_of(&[punctuation]);
        let second = cursor.number()?;
        cursor.one_of(&[punctuation])?;
        let third = cursor.number()?;
        if first.1 == 4 {
            return plain(days(first, second, third)?);
        }
        // 1.2.10 is a version.
        if punctuation == b'.' && third.1 < 4 && first.1 + second.1 + third.1 < 6 {
            return None;
        }
        let days =
            [days(third, second, first), days(third, first, second), days(first, second, third)];
        let punctuation = Some(punctuation);
        days.iter().any(Option::is_some).then_some(Self {
            days,
            punctuation,
            clock: None,
            zone: None,
        })
    }

    /// Microseconds since 1970, in UTC if there is a zone, and the nanoseconds beyond them.
    pub fn micros(&self, order: Order) -> Option<(i64, u32)> {
        let Clock { seconds, nanos, .. } = self.clock.unwrap_or_default();
        let day = i64::from(self.days[order as usize]?) * 86_400;
        let seconds = day + i64::from(seconds) - i64::from(self.zone.unwrap_or(0));
        Some((seconds * 1_000_000 + i64::from(nanos / 1000), nanos % 1000))
    }
}
