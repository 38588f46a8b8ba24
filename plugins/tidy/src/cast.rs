//! Turns a column of any type into text, identifiers, numbers, booleans or durations.

use std::borrow::Cow;

use fieldlake_sdk::{Builder, Column, Values};
use sheets::{Mark, number};
use stages::cells::{self, Read, build};

use crate::settings::Type;

/// The column, untouched if it is right already, and the rows that did not fit and are now missing.
pub fn to(
    kind: Type,
    column: Cow<Column>,
    rows: usize,
    decimal: Option<Mark>,
    step: Option<f64>,
) -> (Cow<Column>, Vec<usize>) {
    // Only the setting can tell whether `1,234` is about one or about a thousand.
    let own = decimal.filter(|_| cells::is_text(&column));
    let mark = |text: &[u8]| own.or((!text.contains(&b',')).then_some(Mark::Point));
    let (made, invalid) = match (kind, &column.values) {
        (Type::Number, Values::Float64(_))
        | (Type::Integer, Values::Int64(_))
        | (Type::Boolean, Values::Boolean(_)) => return (column, Vec::new()),
        (Type::Number, Values::Int32(values)) => {
            let values = Values::Float64(values.iter().map(|&it| it.into()).collect());
            (Column { present: column.present.clone(), ..Column::new("", values) }, Vec::new())
        }
        (Type::Integer, Values::Int32(values)) => {
            let values = Values::Int64(values.iter().map(|&it| it.into()).collect());
            (Column { present: column.present.clone(), ..Column::new("", values) }, Vec::new())
        }
        (Type::Number, _) => {
            let read = cells::read(&column, rows, |text| number::float(text, mark(text)?));
            (build::<f64>(read.values), read.invalid)
        }
        (Type::Integer, _) => {
            let read = cells::read(&column, rows, |text| number::whole(text, mark(text)?));
            (build::<i64>(read.values), read.invalid)
        }
        (Type::Boolean, _) => {
            let Read { values, invalid } = cells::read(&column, rows, boolean);
            (build::<bool>(values), invalid)
        }
        (Type::Duration, _) => {
            let Read { values, invalid } = cells::read(&column, rows, |text| seconds(text, step));
            (build::<f64>(values), invalid)
        }
        (Type::Id, Values::Float32(_) | Values::Float64(_)) => {
            // A spreadsheet shows six digits of a long number, and saves what it shows.
            let rounded = |text: &[u8]| text.len() >= 12 && text[6..].iter().all(|&it| it == b'0');
            return part(column, rows, |text| identifier(text).filter(|it| !rounded(it)));
        }
        (Type::Id, _) => return part(column, rows, identifier),
        _ => return part(column, rows, |text| Some(text)),
    };
    (Cow::Owned(made), invalid)
}

/// What a message calls a type, and how to make it take a value with digits.
pub fn expectation(kind: Type, value: &str) -> (&'static str, String) {
    let dated = "say how dates are written, with `format`: dmy, mdy, excel, or such as %d.%m.%Y";
    let decimal =
        if value.contains(',') { "say which is the `decimal` mark: \".\" or \",\"" } else { "" };
    let (expected, hint) = match kind {
        Type::Text => ("text", ""),
        Type::Id => ("an identifier", "a spreadsheet has rounded it; export the column as text"),
        Type::Number => ("a number", decimal),
        Type::Integer => ("a whole number", decimal),
        Type::Boolean => ("yes or no", ""),
        Type::Date => ("a date", dated),
        Type::LocalTime | Type::Instant => ("a date and time", dated),
        Type::Duration => {
            ("a duration", "set `format` to h:mm or mm:ss; for a plain number, use `unit` and `to`")
        }
    };
    (expected, hint.into())
}

/// Text that is some part of each value's.
fn part(
    column: Cow<Column>,
    rows: usize,
    pick: impl Fn(&[u8]) -> Option<&[u8]>,
) -> (Cow<Column>, Vec<usize>) {
    if let Values::Text(items) = &column.values {
        let (mut length, mut whole) = (0, true);
        cells::each_text(&column, rows, |_, text| {
            length += pick(text).map_or(0, <[u8]>::len);
            whole &= !text.is_empty();
        });
        if whole && length == items.bytes.len() {
            return (column, Vec::new());
        }
    }
    let (mut made, mut invalid) = (Builder::<str>::new(""), Vec::new());
    cells::each_text(&column, rows, |row, text| {
        if made.len() < row {
            made.repeat(None, row - made.len());
        }
        let picked = pick(text).and_then(|text| str::from_utf8(text).ok());
        invalid.extend(picked.is_none().then_some(row));
        made.push_option(picked.filter(|text| !text.is_empty()));
    });
    (Cow::Owned(made.take().padded(rows)), invalid)
}

/// A whole number loses its leading zeros and any `.0`. One with an exponent has lost digits.
fn identifier(text: &[u8]) -> Option<&[u8]> {
    let length = text.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let (digits, rest) = text.split_at(length);
    let all = |bytes: &[u8], set: &[u8]| bytes.iter().all(|byte| set.contains(byte));
    match rest {
        _ if length == 0 => Some(text),
        [] | [b'.', b'0', ..] if all(rest.get(1..).unwrap_or_default(), b"0") => {
            let zeros = digits.iter().take_while(|&&digit| digit == b'0').count();
            Some(&digits[zeros.min(length - 1)..])
        }
        [fraction @ .., b'E' | b'e', b'+', _, _]
            if length == 1 && all(fraction, b".,0123456789") =>
        {
            None
        }
        _ => Some(text),
    }
}

fn boolean(text: &[u8]) -> Option<bool> {
    let among = |words: [&str; 4]| words.iter().any(|it| it.as_bytes().eq_ignore_ascii_case(text));
    let truth = among(["true", "yes", "y", "1"]);
    (truth || among(["false", "no", "n", "0"])).then_some(truth)
}

/// `1:02:03`, `2d 08h`, or `13:34` given the seconds in its last part's unit.
fn seconds(text: &[u8], step: Option<f64>) -> Option<f64> {
    let text = str::from_utf8(text).ok()?;
    let (sign, mut text) = text.strip_prefix('-').map_or((1.0, text), |rest| (-1.0, rest));
    let is_numeric = |it: char| it.is_ascii_digit() || it == '.';
    let amount = |text: &str| text.parse::<f64>().ok().filter(|_| text.chars().all(is_numeric));
    let sixtieths = |text: &str| amount(text).filter(|amount| *amount < 60.0);
    if let Some((first, rest)) = text.split_once(':') {
        let total = match rest.split_once(':') {
            Some((minutes, last)) => {
                (amount(first)? * 60.0 + sixtieths(minutes)?) * 60.0 + sixtieths(last)?
            }
            None => (amount(first)? * 60.0 + sixtieths(rest)?) * step?,
        };
        return Some(sign * total);
    }
    let mut total = None;
    while !text.is_empty() {
        let (number, rest) = text.split_at(text.find(|it| !is_numeric(it))?);
        let rest = rest.trim_start();
        let (unit, rest) =
            rest.split_at(rest.find(|it: char| !it.is_alphabetic()).unwrap_or(rest.len()));
        let each = crate::units::seconds_in(if unit == "m" { "min" } else { unit })?;
        *total.get_or_insert(0.0) += amount(number)? * each;
        text = rest.trim_start();
    }
    Some(sign * total?)
}
