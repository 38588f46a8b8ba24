//! The types of columns, and which of them hold which without loss.

use std::fmt;

use arrow::datatypes::{DataType, TimeUnit};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// Only missing values so far.
    Unknown,
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    /// Stored as decimal(20, 0), which also holds every `Int64`.
    Uint64,
    Float32,
    Float64,
    Text,
    Binary,
    Date,
    Instant,
    LocalTime,
}

use Scalar::*;

pub(super) const NAMES: [(Scalar, &str); 14] = [
    (Unknown, "unknown"),
    (Boolean, "boolean"),
    (Int8, "int8"),
    (Int16, "int16"),
    (Int32, "int32"),
    (Int64, "int64"),
    (Uint64, "uint64"),
    (Float32, "float32"),
    (Float64, "float64"),
    (Text, "text"),
    (Binary, "binary"),
    (Date, "date"),
    (Instant, "instant"),
    (LocalTime, "local-time"),
];

/// Narrowest first.
const NUMBERS: [Scalar; 7] = [Int8, Int16, Int32, Int64, Uint64, Float32, Float64];

impl Scalar {
    pub fn is_number(self) -> bool {
        NUMBERS.contains(&self)
    }

    /// Whether every value of `other` is exactly a value of this type.
    fn holds(self, other: Self) -> bool {
        let narrower: &[Self] = match self {
            Int16 => &[Int8],
            Int32 | Float32 => &[Int8, Int16],
            Int64 => &[Int8, Int16, Int32],
            Uint64 => &[Int8, Int16, Int32, Int64],
            Float64 => &[Int8, Int16, Int32, Float32],
            _ => &[],
        };
        self == other || narrower.contains(&other)
    }

    fn arrow(self) -> DataType {
        match self {
            Boolean => DataType::Boolean,
            Int8 => DataType::Int8,
            Int16 => DataType::Int16,
            Int32 => DataType::Int32,
            Int64 => DataType::Int64,
            Uint64 => DataType::Decimal128(20, 0),
            Float32 => DataType::Float32,
            Float64 => DataType::Float64,
            // Readers need some type, and no file holds an unknown column.
            Text | Unknown => DataType::Utf8,
            Binary => DataType::Binary,
            Date => DataType::Date32,
            Instant => DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())),
            LocalTime => DataType::Timestamp(TimeUnit::Microsecond, None),
        }
    }
}

/// A scalar inside so many levels of lists, written like `list<float64>`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Kind {
    pub scalar: Scalar,
    pub lists: u8,
}

impl Kind {
    pub const UNKNOWN: Self = Self { scalar: Unknown, lists: 0 };

    /// The narrowest type that holds both without loss.
    pub fn widen(self, other: Self) -> Option<Self> {
        if self == other || other == Self::UNKNOWN {
            return Some(self);
        }
        if self == Self::UNKNOWN {
            return Some(other);
        }
        let scalar =
            NUMBERS.into_iter().find(|wide| wide.holds(self.scalar) && wide.holds(other.scalar))?;
        (self.lists == other.lists).then_some(Self { scalar, ..self })
    }

    pub fn arrow(self) -> DataType {
        (0..self.lists).fold(self.scalar.arrow(), |item, _| Self::arrow_list(item))
    }

    /// Named as Parquet names the items of a list.
    pub(crate) fn arrow_list(item: DataType) -> DataType {
        DataType::List(arrow::datatypes::Field::new("element", item, true).into())
    }
}

impl From<Scalar> for Kind {
    fn from(scalar: Scalar) -> Self {
        Self { scalar, lists: 0 }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (_, name) =
            NAMES.iter().find(|(scalar, _)| *scalar == self.scalar).expect("all are named");
        let depth = self.lists.into();
        write!(f, "{}{name}{}", "list<".repeat(depth), ">".repeat(depth))
    }
}

impl From<Kind> for String {
    fn from(kind: Kind) -> Self {
        kind.to_string()
    }
}

impl TryFrom<String> for Kind {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let bare = text.trim_start_matches("list<").trim_end_matches('>');
        let named = NAMES.iter().find(|(_, name)| *name == bare);
        let lists = text.matches('<').count() as u8;
        named.map(|&(scalar, _)| Self { scalar, lists }).ok_or(format!("{text:?} is not a type"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_widen_only_without_loss() {
        let widen = |a: Scalar, b: Scalar| Kind::from(a).widen(b.into()).map(|kind| kind.scalar);
        for (a, b, wide) in [
            (Int8, Int32, Some(Int32)),
            (Int16, Float32, Some(Float32)),
            (Int32, Float32, Some(Float64)),
            (Int64, Uint64, Some(Uint64)),
            (Unknown, Text, Some(Text)),
            (Int64, Float64, None),
            (Boolean, Int8, None),
            (Instant, LocalTime, None),
        ] {
            assert_eq!([widen(a, b), widen(b, a)], [wide; 2], "{a:?} and {b:?}");
        }
        assert_eq!(Kind { scalar: Int8, lists: 1 }.widen(Int16.into()), None);
    }
}
