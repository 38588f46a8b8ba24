//! Table Schema's types and formats: which values fit one, and what they stand for.

use std::borrow::Cow;

use fieldlake_sdk::{Column, Date, LocalTime, Problem, Result, Values};
use regex_lite::Regex;
use serde_json::Value;
use sheets::{Clock, Order};
use stages::cells::{self, Read, build};
use stages::{DAY, Format, Listed, Literal, Moment};

use crate::settings::{Field, Type};

const DURATION: &str = r"-?P(?:\d+Y|\d+M|\d+W|\d+D|T(?:\d+H|\d+M|\d+(?:\.\d+)?S)+)+";
const UUID: &str = r"(?i)[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}";
const BASE64: &str = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?";

/// A regular expression that must match a whole value.
pub fn whole_match(pattern: &str) -> std::result::Result<Regex, regex_lite::Error> {
    Regex::new(pattern)?;
    Regex::new(&format!("^(?:{pattern})$"))
}

pub fn matches(regex: &Regex, text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| regex.is_match(text))
}

pub struct Spelling {
    whole: bool,
    decimal: String,
    group: String,
    bare: bool,
}

impl Spelling {
    fn parse(&self, text: &[u8]) -> Option<f64> {
        let mut text = Cow::Borrowed(str::from_utf8(text).ok()?);
        if !self.group.is_empty() {
            text = text.replace(&self.group, "").into();
        }
        if self.decimal != "." {
            text = (!text.contains('.')).then(|| text.replace(&self.decimal, "."))?.into();
        }
        let mut text = &*text;
        if !self.bare {
            text = text.trim_start_matches(|it: char| !it.is_ascii_digit() && !"+-.".contains(it));
            text = text.trim_end_matches(|it: char| !it.is_ascii_digit());
        }
        text.parse().ok().filter(|number: &f64| !self.whole || number.fract() == 0.0)
    }
}

pub enum Calendar {
    Iso,
    Any,
    Pattern(Format),
}

impl Calendar {
    fn parse(&self, text: &[u8], timed: bool) -> Option<Moment> {
        match self {
            Self::Iso => {
                let shaped = matches!(text, [_, _, _, _, b'-', _, _, b'-', _, _, ..]);
                Moment::plain(text).filter(|_| shaped && (text.len() > 10) == timed)
            }
            Self::Any => Order::ALL.into_iter().find_map(|it| Format::Ordered(it).parse(text)),
            Self::Pattern(format) => format.parse(text),
        }
    }

    fn fits_clock(&self, text: &[u8]) -> bool {
        match self {
            Self::Iso => {
                matches!(text, [_, _, b':', _, _, b':', ..]) && Clock::parse(text).is_some()
            }
            Self::Any => Clock::parse(text).is_some(),
            Self::Pattern(format) => format.fits_clock(text),
        }
    }
}

pub enum Kind {
    Any,
    Matching(Regex),
    Number(Spelling),
    Boolean { truths: Listed, falsehoods: Listed },
    Date(Calendar),
    Datetime(Calendar),
    Time(Calendar),
    Json { object: bool },
}

impl Kind {
    /// With what a message says was expected.
    pub fn new(field: &Field, key: &str) -> Result<(Self, String)> {
        let format = field.format.as_deref().map(|it| it.strip_prefix("fmt:").unwrap_or(it));
        let format = format.filter(|format| *format != "default");
        let unknown = |hint: &str| {
            let message = format!("{:?} is not a format of this type", format.unwrap_or_default());
            Problem::setting(format!("{key}.format"), message).hint(hint)
        };
        let calendar = |what: &str, iso: &str| -> Result<(Calendar, String)> {
            Ok(match format {
                None => (Calendar::Iso, format!("{what} like {iso}")),
                Some("any") => (Calendar::Any, what.into()),
                Some(pattern) => {
                    let format =
                        Format::pattern(pattern, field.kind != Type::Time).ok_or_else(|| {
                            unknown("write `any`, or a pattern such as %d/%m/%Y %H:%M")
                        })?;
                    (Calendar::Pattern(format), format!("{what} like {pattern}"))
                }
            })
        };
        let matching = |pattern, what: &str| {
            (Self::Matching(whole_match(pattern).expect("the pattern is valid")), what.into())
        };
        let number = |whole, what: &str| {
            let decimal = field.decimal_char.clone().filter(|it| !it.is_empty());
            let group = field.group_char.clone().unwrap_or_default();
            let bare = field.bare_number != Some(false);
            let decimal = decimal.unwrap_or(".".into());
            (Self::Number(Spelling { whole, decimal, group, bare }), what.into())
        };
        let words = |given: &Option<Vec<Literal>>, usual: [&str; 4]| {
            Listed(given.clone().unwrap_or_else(|| usual.map(|it| Literal::Text(it.into())).into()))
        };
        Ok(match (field.kind, format) {
            (Type::Date, _) => {
                calendar("a date", "2024-01-31").map(|it| (Self::Date(it.0), it.1))?
            }
            (Type::Time, _) => calendar("a time", "15:00:00").map(|it| (Self::Time(it.0), it.1))?,
            (Type::Datetime, _) => calendar("a date and time", "2024-01-31T15:00:00")
                .map(|it| (Self::Datetime(it.0), it.1))?,
            (Type::String, Some("email")) => {
                matching(r"[^@\s]+@[^@\s]+\.[^@\s]+", "a mail address")
            }
            (Type::String, Some("uri")) => matching(r"[A-Za-z][A-Za-z0-9+.-]*:\S+", "a URI"),
            (Type::String, Some("uuid")) => matching(UUID, "a UUID"),
            (Type::String, Some("binary")) => matching(BASE64, "base64"),
            (Type::String, Some(_)) => return Err(unknown("use email, uri, uuid or binary")),
            (_, Some(_)) => return Err(unknown("only strings, dates and times have formats")),
            (Type::Any | Type::String, _) => (Self::Any, String::new()),
            (Type::Number, _) => number(false, "a number"),
            (Type::Integer, _) => number(true, "a whole number"),
            (Type::Year, _) => number(true, "a year"),
            (Type::Yearmonth, _) => matching(r"\d{4}-(?:0[1-9]|1[0-2])", "a month like 2024-01"),
            (Type::Duration, _) => matching(DURATION, "a duration like PT1H30M"),
            (Type::Object, _) => (Self::Json { object: true }, "a JSON object".into()),
            (Type::Array, _) => (Self::Json { object: false }, "a JSON array".into()),
            (Type::Boolean, _) => {
                let truths = words(&field.true_values, ["true", "True", "TRUE", "1"]);
                let falsehoods = words(&field.false_values, ["false", "False", "FALSE", "0"]);
                let what = format!("one of {truths}, {falsehoods}");
                (Self::Boolean { truths, falsehoods }, what)
            }
        })
    }

    /// A constraint's value, which may be written as the field's own values are.
    pub fn constant(&self, literal: &Literal) -> Option<Literal> {
        let text = literal.to_string();
        let own = |calendar: &Calendar, timed| {
            let micros = calendar.parse(text.as_bytes(), timed)?.micros;
            cells::show(&build::<LocalTime>([Some(LocalTime(micros))]), 0).map(Literal::Text)
        };
        let plain = || literal.time().map(|_| literal.clone());
        match (self, literal) {
            (Self::Number(spelling), Literal::Text(_)) => {
                spelling.parse(text.as_bytes()).map(Literal::Number)
            }
            (Self::Number(_), _) => literal.number().map(Literal::Number),
            (Self::Date(calendar), _) => own(calendar, false).or_else(plain),
            (Self::Datetime(calendar), _) => own(calendar, true).or_else(plain),
            _ => Some(literal.clone()),
        }
    }

    /// What the values stand for, and the rows that do not fit.
    pub fn read<'a>(&self, column: Cow<'a, Column>, rows: usize) -> (Cow<'a, Column>, Vec<usize>) {
        let unfit = |fits: &dyn Fn(&[u8]) -> bool| {
            let mut unfit = Vec::new();
            cells::each_text(&column, rows, |row, text| unfit.extend((!fits(text)).then_some(row)));
            unfit
        };
        let invalid = match (self, &column.values) {
            (Self::Any, _)
            | (_, Values::Unknown)
            | (Self::Boolean { .. }, Values::Boolean(_))
            | (Self::Date(_), Values::Date(_))
            | (Self::Datetime(_), Values::LocalTime(_) | Values::Instant(_)) => Vec::new(),
            (
                Self::Number(Spelling { whole: true, .. }),
                Values::Float32(_) | Values::Float64(_),
            ) => cells::rows_where(&column, rows, |it| it.is_infinite() | (it.fract().abs() > 0.0)),
            (Self::Number(_), _) if cells::is_number(&column) => Vec::new(),
            (Self::Number(spelling), _) => {
                let Read { values, invalid } = cells::read(&column, rows, |it| spelling.parse(it));
                return (Cow::Owned(build::<f64>(values)), invalid);
            }
            (Self::Boolean { truths, falsehoods }, _) => {
                let mut values = vec![None; rows];
                for (listed, truth) in [(truths, true), (falsehoods, false)] {
                    listed
                        .rows(&column, rows, true)
                        .iter()
                        .for_each(|&it| values[it] = Some(truth));
                }
                let unread = |row: &usize| values[*row].is_none() && column.is_present(*row);
                let invalid = (0..rows).filter(unread).collect();
                return (Cow::Owned(build::<bool>(values)), invalid);
            }
            (Self::Date(calendar), _) => {
                let Read { values, mut invalid } =
                    stages::moments(&column, rows, |text| calendar.parse(text, false));
                if cells::is_time(&column) {
                    invalid.extend(
                        (0..rows).filter(|&it| values[it].is_some_and(|it| it.micros % DAY != 0)),
                    );
                }
                let day = |it: Option<Moment>| Some(Date(it?.micros.div_euclid(DAY) as i32));
                return (Cow::Owned(build::<Date>(values.into_iter().map(day))), invalid);
            }
            (Self::Datetime(calendar), _) => {
                let Read { values, invalid } =
                    stages::moments(&column, rows, |text| calendar.parse(text, true));
                let times = values.into_iter().map(|it| Some(LocalTime(it?.micros)));
                return (Cow::Owned(build::<LocalTime>(times)), invalid);
            }
            // A decoder writes the times of day that it has read in the ISO form.
            (Self::Time(own), _) => unfit(&|it| own.fits_clock(it) || Calendar::Iso.fits_clock(it)),
            (Self::Matching(regex), _) => unfit(&|text| matches(regex, text)),
            (Self::Json { .. }, _) => unfit(&|text| self.length(text).is_some()),
        };
        (column, invalid)
    }

    /// In characters, or in items of JSON.
    pub fn length(&self, text: &[u8]) -> Option<usize> {
        let Self::Json { object } = self else {
            return Some(str::from_utf8(text).ok()?.chars().count());
        };
        match (serde_json::from_slice(text).ok()?, object) {
            (Value::Object(members), true) => Some(members.len()),
            (Value::Array(items), false) => Some(items.len()),
            _ => None,
        }
    }
}
