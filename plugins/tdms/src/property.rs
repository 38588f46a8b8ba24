//! The typed properties of files, groups and channels.

use std::fmt;
use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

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
    /// Like `==`, but the two zeros of a float differ.
    pub fn is_spelled_like(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Float(kind, a), Self::Float(same, b)) => {
                kind == same && a.to_bits() == b.to_bits()
            }
            (Self::Complex(..), _) => false,
            _ => self == other,
        }
    }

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
            Self::Float(_, value) => fmt::Debug::fmt(&value, f),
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

/// In the order that the file first states them. A small recording has hundreds, which can cost
/// more than its samples, so the names share one allocation.
#[derive(Default)]
pub struct Properties {
    names: String,
    entries: Vec<(Range<usize>, Property)>,
    /// Each name's hash, and its place among the entries.
    index: HashTable<(u64, usize)>,
    /// Saves searching them all for a scale's entries, for every channel.
    pub mention_scales: bool,
}

impl Properties {
    fn find(&self, name: &str, hash: u64) -> Option<usize> {
        let named = |&(other, entry): &(u64, usize)| {
            other == hash && self.names[self.entries[entry].0.clone()] == *name
        };
        self.index.find(hash, named).map(|&(_, entry)| entry)
    }

    fn get(&self, name: &str) -> Option<&Property> {
        self.find(name, FxBuildHasher.hash_one(name)).map(|entry| &self.entries[entry].1)
    }

    /// Makes room for a first few, as many as a file claims will follow.
    pub fn expect(&mut self, count: u32) {
        if self.entries.is_empty() {
            let count = count.min(64) as usize;
            self.names.reserve(24 * count);
            self.entries.reserve(count);
            self.index.reserve(count, |&(hash, _)| hash);
        }
    }

    pub fn set(&mut self, name: &str, value: Property) {
        let hash = FxBuildHasher.hash_one(name);
        if let Some(entry) = self.find(name, hash) {
            self.entries[entry].1 = value;
            return;
        }
        self.index.insert_unique(hash, (hash, self.entries.len()), |&(hash, _)| hash);
        self.entries.push((self.names.len()..self.names.len() + name.len(), value));
        self.names.push_str(name);
        self.mention_scales |= name.starts_with("NI_Scale[") || name == "NI_Number_Of_Scales";
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Property)> {
        self.entries.iter().map(|(name, value)| (&self.names[name.clone()], value))
    }

    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            Property::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number(&self, name: &str) -> Option<f64> {
        match *self.get(name)? {
            Property::Integer(_, value) => Some(value as f64),
            Property::Float(_, value) => Some(value),
            _ => None,
        }
    }

    pub fn timestamp(&self, name: &str) -> Option<Timestamp> {
        match self.get(name)? {
            Property::Timestamp(time) => Some(*time),
            _ => None,
        }
    }
}
