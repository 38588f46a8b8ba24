//! Reading the rows that a transform or a model is given, whatever their types.

use std::borrow::Cow;

use crate::{Batch, Column, Packed, Problem, Result, Shape, Values};

/// A name's letters and digits in lower case. Users know `Yield (gr)` as `yield_gr`, from the lake.
fn letters(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase)
}

/// Whether two names differ at most in letter case, spacing and punctuation.
pub fn same_name(one: &str, other: &str) -> bool {
    letters(one).eq(letters(other))
}

/// Whether two texts are equal, and quickly if they are short: in the sandbox, `==` is a call that
/// compares a byte at a time.
#[inline(always)]
pub fn same_bytes(one: &[u8], other: &[u8]) -> bool {
    #[inline(always)]
    fn ends<const N: usize>(text: &[u8]) -> Option<([u8; N], [u8; N])> {
        Some((*text.first_chunk()?, *text.last_chunk()?))
    }
    one.len() == other.len()
        && match one.len() {
            0..2 => one.first() == other.first(),
            2..4 => ends::<2>(one) == ends(other),
            4..8 => ends::<4>(one) == ends(other),
            length => ends::<8>(one) == ends(other) && (length <= 16 || one == other),
        }
}

impl Batch {
    /// The column that a user named: exactly, or else the only one of the [`same_name`].
    pub fn find(&self, name: &str) -> Option<&Column> {
        let mut alike = self.columns.iter().filter(|column| same_name(&column.name, name));
        self.column(name).or_else(|| alike.next().filter(|_| alike.next().is_none()))
    }

    /// Like [`Batch::find`], with a problem that lists the columns if there is none.
    pub fn require(&self, name: &str) -> Result<&Column> {
        self.find(name).ok_or_else(|| {
            let names: Vec<&str> = self.columns.iter().map(|column| &*column.name).collect();
            Problem::new("no-such-column", format!("there is no column {name:?}"))
                .hint(format!("the columns are {}", names.join(", ")))
        })
    }
}

impl Column {
    pub fn is_axis(&self) -> bool {
        self.properties.iter().any(|(key, value)| key == "axis" && value == "true")
    }

    pub(crate) fn index(&self, row: usize) -> usize {
        if matches!(self.shape, Shape::Constant) { 0 } else { row }
    }

    /// Whether a row of a column without lists has a value.
    pub fn is_present(&self, row: usize) -> bool {
        let index = self.index(row);
        !matches!(self.values, Values::Unknown)
            && self.present.as_ref().is_none_or(|bits| bits[index / 8] >> (index % 8) & 1 == 1)
    }

    /// The first so many rows of a column of numbers, with NaN where one is missing. `None` if it
    /// holds anything else. A column of no type yet is all missing.
    pub fn numbers(&self, rows: usize) -> Option<Cow<'_, [f64]>> {
        fn all<T: Copy>(values: &[T], convert: fn(T) -> f64) -> Cow<'static, [f64]> {
            values.iter().map(|&value| convert(value)).collect()
        }
        let values = match &self.values {
            _ if matches!(self.shape, Shape::Lists(_)) => return None,
            Values::Unknown => return Some(vec![f64::NAN; rows].into()),
            Values::Float64(values) => Cow::from(values),
            Values::Float32(values) => all(values, f64::from),
            Values::Int8(values) => all(values, f64::from),
            Values::Int16(values) => all(values, f64::from),
            Values::Int32(values) => all(values, f64::from),
            Values::Int64(values) => all(values, |value| value as f64),
            Values::Uint64(values) => all(values, |value| value as f64),
            _ => return None,
        };
        if self.present.is_none() && self.shape == Shape::Scalar && values.len() == rows {
            return Some(values);
        }
        let value = |row| if self.is_present(row) { values[self.index(row)] } else { f64::NAN };
        Some((0..rows).map(value).collect())
    }

    /// These rows, in this order.
    #[must_use]
    pub fn take(&self, rows: &[usize]) -> Self {
        let mut rows: Vec<usize> = rows.iter().map(|&row| self.index(row)).collect();
        let mut shape = Shape::Scalar;
        if let Shape::Lists(levels) = &self.shape {
            let level = |level: &crate::Level| {
                let (mut items, mut ends) = (Vec::new(), Vec::new());
                for &row in &rows {
                    let start = row.checked_sub(1).map_or(0, |before| level.ends[before]);
                    items.extend(start as usize..level.ends[row] as usize);
                    ends.push(items.len() as u32);
                }
                let present = take_bits(&level.present, &rows);
                rows = items;
                crate::Level { ends, present }
            };
            shape = Shape::Lists(levels.iter().map(level).collect());
        }
        Self {
            name: self.name.clone(),
            unit: self.unit.clone(),
            shape,
            values: self.values.take(&rows),
            present: take_bits(&self.present, &rows),
            properties: self.properties.clone(),
        }
    }
}

fn take_bits(present: &Option<Vec<u8>>, rows: &[usize]) -> Option<Vec<u8>> {
    let bits = present.as_ref()?;
    let bit = |(place, &row): (usize, &usize)| (bits[row / 8] >> (row % 8) & 1) << place;
    Some(rows.chunks(8).map(|rows| rows.iter().enumerate().map(bit).sum()).collect())
}

impl Values {
    fn take(&self, rows: &[usize]) -> Self {
        fn pick<T: Copy>(values: &[T], rows: &[usize]) -> Vec<T> {
            rows.iter().map(|&row| values[row]).collect()
        }
        let packed = |items: &Packed| {
            let mut taken = Packed::default();
            rows.iter().for_each(|&row| taken.push(items.get(row)));
            taken
        };
        match self {
            Self::Unknown => Self::Unknown,
            Self::Boolean(values) => Self::Boolean(pick(values, rows)),
            Self::Int8(values) => Self::Int8(pick(values, rows)),
            Self::Int16(values) => Self::Int16(pick(values, rows)),
            Self::Int32(values) => Self::Int32(pick(values, rows)),
            Self::Int64(values) => Self::Int64(pick(values, rows)),
            Self::Uint64(values) => Self::Uint64(pick(values, rows)),
            Self::Float32(values) => Self::Float32(pick(values, rows)),
            Self::Float64(values) => Self::Float64(pick(values, rows)),
            Self::Text(items) => Self::Text(packed(items)),
            Self::Binary(items) => Self::Binary(packed(items)),
            Self::Date(values) => Self::Date(pick(values, rows)),
            Self::Instant(values) => Self::Instant(pick(values, rows)),
            Self::LocalTime(values) => Self::LocalTime(pick(values, rows)),
        }
    }
}

/// One value of any type, as a key to group, sort or label rows by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key<'a> {
    Missing,
    Boolean(bool),
    /// Also a date or a time, as it is stored.
    Integer(i128),
    /// Bits that sort as the numbers do. [`Key::float`] gives the number.
    Float(i64),
    /// Text or binary.
    Bytes(&'a [u8]),
}

/// Maps a float's bits to an integer in the same order, and back.
fn rank(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

impl Key<'_> {
    pub fn float(self) -> Option<f64> {
        let Self::Float(ranked) = self else { return None };
        Some(f64::from_bits(rank(ranked) as u64))
    }
}

impl std::fmt::Display for Key<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Missing => f.write_str("missing"),
            Self::Boolean(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(_) => self.float().unwrap_or_default().fmt(f),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes).fmt(f),
        }
    }
}

impl Column {
    /// A row of a column without lists. NaN counts as missing, and the two zeros as one.
    pub fn key(&self, row: usize) -> Key<'_> {
        let float = |value: f64| match value.is_nan() {
            true => Key::Missing,
            false => Key::Float(rank((value + 0.0).to_bits() as i64)),
        };
        let index = self.index(row);
        match &self.values {
            Values::Unknown => Key::Missing,
            _ if !self.is_present(row) => Key::Missing,
            Values::Boolean(values) => Key::Boolean(values[index]),
            Values::Int8(values) => Key::Integer(values[index].into()),
            Values::Int16(values) => Key::Integer(values[index].into()),
            Values::Int32(values) | Values::Date(values) => Key::Integer(values[index].into()),
            Values::Int64(values) | Values::Instant(values) | Values::LocalTime(values) => {
                Key::Integer(values[index].into())
            }
            Values::Uint64(values) => Key::Integer(values[index].into()),
            Values::Float32(values) => float(values[index].into()),
            Values::Float64(values) => float(values[index]),
            Values::Text(items) | Values::Binary(items) => Key::Bytes(items.get(index)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Builder;

    #[test]
    fn a_name_is_found_as_the_lake_spells_it_unless_two_are_alike() {
        let batch = Batch::new(["Yield (gr)", "T+", "T-"].map(|name| Column::new(name, vec![1])));
        assert_eq!(batch.find("yield_gr").unwrap().name, "Yield (gr)");
        assert_eq!(batch.find("T-").unwrap().name, "T-");
        assert_eq!(batch.require("t").unwrap_err().code, "no-such-column");
    }

    #[test]
    fn texts_of_any_length_differ_by_any_byte() {
        for length in 0..20 {
            let text = vec![7; length];
            assert!(same_bytes(&text, &text) && !same_bytes(&text, &vec![7; length + 1]));
            for place in 0..length {
                let mut other = text.clone();
                other[place] = 8;
                assert!(!same_bytes(&text, &other));
            }
        }
    }

    #[test]
    fn rows_are_taken_with_their_gaps_and_lists() {
        let mut numbers = Builder::<i16>::new("n");
        [Some(1), None, Some(3)].into_iter().for_each(|value| numbers.push_option(value));
        let numbers = numbers.take();
        let taken = numbers.take(&[2, 1, 2, 0]);
        assert_eq!(format!("{:?}", taken.numbers(4).unwrap()), "[3.0, NaN, 3.0, 1.0]");
        let lists = numbers.clone().lists(vec![1, 1, 3]).take(&[2, 1, 0]);
        assert_eq!(lists, numbers.take(&[1, 2, 0]).lists(vec![2, 2, 3]));
    }

    #[test]
    fn keys_sort_as_their_values_do() {
        let column = Column::new("x", vec![f64::NAN, -2.5, -1.0, -0.0, 0.0, 7.0]);
        let keys: Vec<Key> = (0..6).map(|row| column.key(row)).collect();
        assert!(keys.is_sorted() && keys[3] == keys[4]);
        assert_eq!(keys[1].to_string(), "-2.5");
    }
}
