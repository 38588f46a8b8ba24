//! Values as settings write them, and the rows of a column that hold one of them.

use std::borrow::Cow;
use std::fmt;

use fieldlake_sdk::{Column, Values, same_bytes};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Moment, cells};

/// One item, or a list of them.
#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum List<T> {
    One(T),
    Many(Vec<T>),
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::Many(Vec::new())
    }
}

impl<T> std::ops::Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        match self {
            Self::One(item) => std::slice::from_ref(item),
            Self::Many(items) => items,
        }
    }
}

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
pub enum Literal {
    Text(String),
    Number(f64),
    Boolean(bool),
}

impl Literal {
    pub fn number(&self) -> Option<f64> {
        match self {
            Self::Text(text) => text.trim().parse().ok(),
            Self::Number(number) => Some(*number),
            Self::Boolean(_) => None,
        }
    }

    /// In microseconds, if it is a date or a time that needs no format.
    pub fn time(&self) -> Option<f64> {
        let Self::Text(text) = self else { return None };
        Some(Moment::plain(text.as_bytes())?.micros as f64)
    }

    /// On the scale of [`cells::magnitudes`] for this column.
    pub fn magnitude(&self, column: &Column) -> Option<f64> {
        match column.values {
            Values::Float32(_) => self.number().map(|number| f64::from(number as f32)),
            _ if cells::is_time(column) => self.time(),
            _ => self.number(),
        }
    }
}

impl fmt::Display for Literal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Text(text) => text.fmt(f),
            Self::Number(number) => number.fmt(f),
            Self::Boolean(truth) => truth.fmt(f),
        }
    }
}

/// Numbers and times match by value, and all else by its text without padding.
#[derive(Default)]
pub struct Listed(pub Vec<Literal>);

impl Listed {
    /// The rows that have one of the values or, if not `listed`, some other value.
    pub fn rows(&self, column: &Column, rows: usize, listed: bool) -> Vec<usize> {
        if cells::is_number(column) || cells::is_time(column) {
            let wanted: Vec<f64> = self.0.iter().filter_map(|it| it.magnitude(column)).collect();
            if listed && wanted.is_empty() {
                return Vec::new();
            }
            return match wanted[..] {
                [only] if listed => cells::rows_where(column, rows, |value| value == only),
                _ => cells::rows_where(column, rows, |value| wanted.contains(&value) == listed),
            };
        }
        let (texts, mut found): (Vec<String>, _) =
            (self.0.iter().map(|it| it.to_string().trim().into()).collect(), Vec::new());
        if !listed || !texts.is_empty() {
            cells::each_text(column, rows, |row, text| {
                if texts.iter().any(|it| same_bytes(it.as_bytes(), text)) == listed {
                    found.push(row);
                }
            });
        }
        found
    }

    /// The column with these values missing.
    pub fn blank<'a>(&self, mut column: Cow<'a, Column>, rows: usize) -> Cow<'a, Column> {
        let marked = self.rows(&column, rows, true);
        cells::blank(&mut column, &marked);
        column
    }
}

impl fmt::Display for Listed {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        const SHOWN: usize = 8;
        let shown: Vec<String> = self.0.iter().take(SHOWN).map(Literal::to_string).collect();
        write!(f, "{}{}", shown.join(", "), if self.0.len() > SHOWN { ", …" } else { "" })
    }
}
