//! A column's values, whatever its type: as text, as numbers, and read into another type.

use std::borrow::Cow;

use chrono::{DateTime, NaiveDate};
use fieldlake_sdk::{Batch, Builder, Column, Key, Packed, Problem, Result, Shape, Value, Values};

use crate::DAY;

/// The column that a setting names, unless it holds lists.
pub fn require<'a>(rows: &'a Batch, name: &str) -> Result<&'a Column> {
    single(rows.require(name)?)
}

pub fn single(column: &Column) -> Result<&Column> {
    if matches!(column.shape, Shape::Lists(_)) {
        let message = format!("column {:?} holds lists, and rules take single values", column.name);
        return Err(Problem::new("wrong-type", message));
    }
    Ok(column)
}

pub fn is_text(column: &Column) -> bool {
    matches!(column.values, Values::Text(_))
}

pub fn is_time(column: &Column) -> bool {
    matches!(column.values, Values::Date(_) | Values::LocalTime(_) | Values::Instant(_))
}

pub fn is_number(column: &Column) -> bool {
    use Values::*;
    matches!(
        column.values,
        Int8(_) | Int16(_) | Int32(_) | Int64(_) | Uint64(_) | Float32(_) | Float64(_)
    )
}

/// A value as a person would write it.
pub fn show(column: &Column, row: usize) -> Option<String> {
    let time = |micros: i128, zone| {
        let time = DateTime::from_timestamp_micros(micros as i64)?.naive_utc();
        Some(format!("{time:?}{zone}"))
    };
    let shown = match (&column.values, column.key(row)) {
        (_, Key::Missing) => return None,
        (Values::Date(_), Key::Integer(days)) => {
            NaiveDate::from_epoch_days(days as i32).map(|date| date.to_string())
        }
        (Values::LocalTime(_), Key::Integer(micros)) => time(micros, ""),
        (Values::Instant(_), Key::Integer(micros)) => time(micros, "Z"),
        (Values::Float32(_), key) => key.float().map(|value| (value as f32).to_string()),
        (Values::Binary(_), Key::Bytes(bytes)) => Some(format!("{} bytes", bytes.len())),
        _ => None,
    };
    shown.or_else(|| Some(column.key(row).to_string()))
}

/// A value for a message: text in quotes, and cut short.
pub fn quoted(column: &Column, row: usize) -> String {
    match show(column, row) {
        None => "no value".into(),
        Some(text) if is_text(column) => format!("{:?}", format!("{text:.60}")),
        Some(other) => other,
    }
}

/// A row as a JSON object.
pub fn record(rows: &Batch, row: usize) -> String {
    fn json(column: &Column, depth: usize, index: usize) -> String {
        if let Shape::Lists(levels) = &column.shape
            && let Some(level) = levels.get(depth)
        {
            if level.present.as_ref().is_some_and(|bits| bits[index / 8] >> (index % 8) & 1 == 0) {
                return "null".into();
            }
            let start = index.checked_sub(1).map_or(0, |before| level.ends[before]);
            let items = (start..level.ends[index]).map(|it| json(column, depth + 1, it as usize));
            return format!("[{}]", items.collect::<Vec<_>>().join(","));
        }
        let bare = is_number(column) || matches!(column.values, Values::Boolean(_));
        match show(column, index) {
            None => "null".into(),
            Some(text) if bare && !text.ends_with("inf") => text,
            Some(text) => string(&text),
        }
    }
    fn string(text: &str) -> String {
        serde_json::to_string(text).expect("text is JSON")
    }
    let member = |column: &Column| format!("{}:{}", string(&column.name), json(column, 0, row));
    format!("{{{}}}", rows.columns.iter().map(member).collect::<Vec<_>>().join(","))
}

/// The column itself if it is text, and otherwise its values as [`show`] writes them.
pub fn as_text(column: &Column, rows: usize) -> Cow<'_, Column> {
    if is_text(column) && column.shape == Shape::Scalar {
        return Cow::Borrowed(column);
    }
    let mut text = Builder::<str>::new("");
    (0..rows).for_each(|row| text.push_option(show(column, row).as_deref()));
    Cow::Owned(text.take())
}

/// Calls `visit` with each row that has a value, and that value as text without padding.
#[inline]
pub fn each_text(column: &Column, rows: usize, mut visit: impl FnMut(usize, &[u8])) {
    let column = as_text(column, rows);
    let Values::Text(Packed { bytes, ends }) = &column.values else { return };
    let mut start = 0;
    for (row, &end) in ends.iter().enumerate() {
        if column.present.is_none() || column.is_present(row) {
            visit(row, bytes[start..end as usize].trim_ascii());
        }
        start = end as usize;
    }
}

/// Numbers as they are and times in microseconds, with NaN where one is missing.
pub fn magnitudes(column: &Column, rows: usize) -> Option<Cow<'_, [f64]>> {
    let mut values: Vec<f64> = match &column.values {
        _ if column.shape == Shape::Constant => {
            return Some(magnitudes(&column.take(&vec![0; rows]), rows)?.into_owned().into());
        }
        Values::Date(days) => days.iter().map(|&days| f64::from(days) * DAY as f64).collect(),
        Values::LocalTime(all) | Values::Instant(all) => all.iter().map(|&it| it as f64).collect(),
        Values::Float64(all) if column.present.is_some() => all.clone(),
        Values::Int32(all) => all.iter().map(|&it| it.into()).collect(),
        _ => return column.numbers(rows),
    };
    absent(column, rows).into_iter().for_each(|row| values[row] = f64::NAN);
    Some(values.into())
}

/// The rows whose presence bit is 0.
fn absent(column: &Column, rows: usize) -> Vec<usize> {
    let mut absent = Vec::new();
    for (byte, &bits) in column.present.iter().flatten().enumerate() {
        let mut zeros = !bits;
        while zeros != 0 {
            absent.push(8 * byte + zeros.trailing_zeros() as usize);
            zeros &= zeros - 1;
        }
    }
    absent.truncate(absent.partition_point(|&row| row < rows));
    absent
}

/// The rows with no value. NaN is none.
pub fn gaps(column: &Column, rows: usize) -> Vec<usize> {
    let plain = match &column.values {
        Values::Unknown | Values::Float32(_) => false,
        Values::Float64(values) => !values.iter().fold(false, |any, it| any | it.is_nan()),
        _ => true,
    };
    if plain && column.shape == Shape::Scalar {
        return absent(column, rows);
    }
    (0..rows).filter(|&row| column.key(row) == Key::Missing).collect()
}

/// Whether each row has a value in all these columns.
pub fn complete(columns: &[&Column], rows: usize) -> Vec<bool> {
    let mut complete = vec![true; rows];
    columns.iter().flat_map(|column| gaps(column, rows)).for_each(|row| complete[row] = false);
    complete
}

/// The rows whose value, as one of the [`magnitudes`], passes a test. None do in any other column.
#[inline]
pub fn rows_where(column: &Column, rows: usize, test: impl Fn(f64) -> bool) -> Vec<usize> {
    const BLOCK: usize = 16;
    let values = match &column.values {
        Values::Float64(values) if column.shape == Shape::Scalar => Cow::from(values),
        _ => magnitudes(column, rows).unwrap_or_default(),
    };
    let mut found = Vec::new();
    let mut search = |block: usize| {
        let rows = BLOCK * block..values.len().min(BLOCK * (block + 1));
        let passes = |&row: &usize| test(values[row]) && !values[row].is_nan();
        found.extend(rows.filter(passes).filter(|&row| column.is_present(row)));
    };
    // Few pass as a rule, and a block with none takes no branches.
    let (blocks, _) = values.as_chunks::<BLOCK>();
    for (block, values) in blocks.iter().enumerate() {
        if values.iter().fold(false, |any, &value| any | test(value)) {
            search(block);
        }
    }
    search(blocks.len());
    found
}

/// Makes these rows missing. The column is copied only if there are any.
pub fn blank(column: &mut Cow<Column>, rows: &[usize]) {
    if let Some(count) = column.values.count().filter(|_| !rows.is_empty()) {
        let bits = column.to_mut().present.get_or_insert_with(|| vec![0xFF; count.div_ceil(8)]);
        rows.iter().for_each(|row| bits[row / 8] &= !(1 << (row % 8)));
    }
}

/// A column's values in another type.
pub struct Read<T> {
    pub values: Vec<Option<T>>,
    /// The rows that could not be read. Their values are missing.
    pub invalid: Vec<usize>,
}

/// Reads each value from its text. Blank text is missing.
pub fn read<T: Copy>(
    column: &Column,
    rows: usize,
    mut parse: impl FnMut(&[u8]) -> Option<T>,
) -> Read<T> {
    let mut read = Read { values: vec![None; rows], invalid: Vec::new() };
    each_text(column, rows, |row, text| {
        if !text.is_empty() {
            read.values[row] = parse(text);
            read.invalid.extend(read.values[row].is_none().then_some(row));
        }
    });
    read
}

pub fn build<'a, T: Value + ?Sized>(
    values: impl IntoIterator<Item = Option<T::Item<'a>>>,
) -> Column {
    let mut column = Builder::<T>::new("");
    values.into_iter().for_each(|value| column.push_option(value));
    column.take()
}
