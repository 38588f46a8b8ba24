//! What a single cell of text can be read as.

pub mod nulls;
pub mod number;
pub mod time;

use schemars::JsonSchema;
use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Type {
    Text,
    Boolean,
    Int32,
    Int64,
    Float64,
    Date,
    Clock,
    LocalTime,
    Instant,
}

impl Type {
    /// As a setting spells it, and as a message does.
    pub fn names(self) -> [&'static str; 2] {
        match self {
            Self::Text => ["text", "text"],
            Self::Boolean => ["boolean", "true or false"],
            Self::Int32 => ["int32", "a whole number of 32 bits"],
            Self::Int64 => ["int64", "a whole number of 64 bits"],
            Self::Float64 => ["float64", "a number"],
            Self::Date => ["date", "a date"],
            Self::Clock => ["clock", "a time of day"],
            Self::LocalTime => ["local-time", "a date and time with no zone"],
            Self::Instant => ["instant", "a date and time with a zone"],
        }
    }

    pub fn is_number(self) -> bool {
        matches!(self, Self::Int32 | Self::Int64 | Self::Float64)
    }

    pub fn is_dated(self) -> bool {
        matches!(self, Self::Date | Self::LocalTime | Self::Instant)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[schemars(inline)]
pub enum Mark {
    #[serde(rename = ".")]
    Point,
    #[serde(rename = ",")]
    Comma,
}

impl Mark {
    pub const ALL: [Self; 2] = [Self::Point, Self::Comma];

    pub fn byte(self) -> u8 {
        b".,"[self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Order {
    Dmy,
    Mdy,
    Ymd,
}

impl Order {
    pub const ALL: [Self; 3] = [Self::Dmy, Self::Mdy, Self::Ymd];

    pub fn name(self) -> &'static str {
        ["dmy", "mdy", "ymd"][self as usize]
    }
}

pub fn boolean(cell: &[u8]) -> Option<bool> {
    let truth = cell.eq_ignore_ascii_case(b"true");
    (truth || cell.eq_ignore_ascii_case(b"false")).then_some(truth)
}

/// Whether a cell can be read as something other than text.
pub fn is_value(cell: &[u8]) -> bool {
    Mark::ALL.iter().any(|&mark| number::shape(cell, mark).is_some())
        || time::Stamp::parse(cell).is_some()
        || time::Clock::parse(cell).is_some()
        || boolean(cell).is_some()
}
