//! The typed properties of files, groups and channels.

use std::collections::BTreeMap;
use std::fmt;

use crate::kind::{Kind, Timestamp};

#[derive(Clone, Debug, PartialEq)]
pub enum Property {
    Void,
    Integer(Kind, i128),
    Float(Kind, f64),
    Complex(Kind, f64, f64),
    Boolean(bool),
    Text(String),
    Timestamp(Timestamp),
}

impl Property {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Void => "void",
            Self::Integer(kind, _) | Self::Float(kind, _) | Self::Complex(kind, ..) => kind.name(),
            Self::Boolean(_) => Kind::Boolean.name(),
            Self::Text(_) => Kind::Text.name(),
            Self::Timestamp(_) => Kind::Timestamp.name(),
        }
    }
}

/// Text that SQL casts back to the value.
impl fmt::Display for Property {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Void => Ok(()),
            Self::Integer(_, value) => match i64::try_from(value) {
                Ok(narrow) => write!(f, "{narrow}"),
                Err(_) => write!(f, "{value}"),
            },
            Self::Float(Kind::F32, value) => write!(f, "{:?}", value as f32),
            Self::Float(_, value) => write!(f, "{value:?}"),
            Self::Complex(Kind::Complex32, re, im) => write!(f, "{:?}{:+?}i", re as f32, im as f32),
            Self::Complex(_, re, im) => write!(f, "{re:?}{im:+?}i"),
            Self::Boolean(value) => write!(f, "{value}"),
            Self::Text(ref text) => f.write_str(text),
            Self::Timestamp(time) => {
                let nanos = time.nanos().map(chrono::DateTime::from_timestamp_nanos);
                let micros = || time.micros().and_then(chrono::DateTime::from_timestamp_micros);
                match nanos.or_else(micros) {
                    Some(time) => {
                        f.write_str(&time.to_rfc3339_opts(chrono::SecondsFormat::AutoSi, true))
                    }
                    None => write!(f, "{} ns since 1970", time.0),
                }
            }
        }
    }
}

#[derive(Default)]
pub struct Properties(pub BTreeMap<String, Property>);

impl Properties {
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.0.get(name)? {
            Property::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        match *self.0.get(name)? {
            Property::Integer(_, value) => Some(value as f64),
            Property::Float(_, value) => Some(value),
            _ => None,
        }
    }

    pub fn timestamp(&self, name: &str) -> Option<Timestamp> {
        match self.0.get(name)? {
            Property::Timestamp(time) => Some(*time),
            _ => None,
        }
    }
}
