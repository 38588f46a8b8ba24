//! Single values that outlive their batch, and the columns made of them.

use fieldlake_sdk::{Column, Key, Packed, Values};

#[derive(Clone)]
pub enum Cell {
    Fixed(Key<'static>),
    Bytes(Vec<u8>),
}

impl Cell {
    pub const MISSING: Self = Self::Fixed(Key::Missing);

    pub fn key(&self) -> Key<'_> {
        match self {
            Self::Fixed(key) => *key,
            Self::Bytes(bytes) => Key::Bytes(bytes),
        }
    }
}

impl From<Key<'_>> for Cell {
    fn from(key: Key) -> Self {
        Self::Fixed(match key {
            Key::Bytes(bytes) => return Self::Bytes(bytes.into()),
            Key::Missing => Key::Missing,
            Key::Boolean(value) => Key::Boolean(value),
            Key::Integer(value) => Key::Integer(value),
            Key::Float(value) => Key::Float(value),
        })
    }
}

/// A column's name, type and unit, as far as its batches have shown them.
#[derive(Default)]
pub struct Model(pub Option<Column>);

impl Model {
    pub fn learn(&mut self, column: &Column) {
        if !self.is_typed() {
            self.0 = Some(column.take(&[]));
        }
    }

    pub fn is_typed(&self) -> bool {
        self.0.as_ref().is_some_and(|known| known.values != Values::Unknown)
    }

    pub fn unit(&self) -> Option<&str> {
        self.0.as_ref()?.unit.as_deref()
    }

    /// A column of this type and unit, from keys that were read from one.
    pub fn column(&self, name: &str, keys: &[Key]) -> Column {
        fn whole<T: TryFrom<i128> + Default>(keys: &[Key]) -> Vec<T> {
            let value = |key: &Key| match *key {
                Key::Integer(value) => value.try_into().unwrap_or_default(),
                _ => T::default(),
            };
            keys.iter().map(value).collect()
        }
        let floats = keys.iter().map(|key| key.float().unwrap_or_default());
        let packed = || {
            let mut items = Packed::default();
            keys.iter()
                .for_each(|key| items.push(if let Key::Bytes(item) = key { item } else { &[] }));
            items
        };
        let values = match self.0.as_ref().map(|column| &column.values) {
            None | Some(Values::Unknown) => return Column::new(name, Values::Unknown),
            Some(Values::Boolean(_)) => {
                Values::Boolean(keys.iter().map(|&key| key == Key::Boolean(true)).collect())
            }
            Some(Values::Int8(_)) => Values::Int8(whole(keys)),
            Some(Values::Int16(_)) => Values::Int16(whole(keys)),
            Some(Values::Int32(_)) => Values::Int32(whole(keys)),
            Some(Values::Int64(_)) => Values::Int64(whole(keys)),
            Some(Values::Uint64(_)) => Values::Uint64(whole(keys)),
            Some(Values::Float32(_)) => Values::Float32(floats.map(|value| value as f32).collect()),
            Some(Values::Float64(_)) => Values::Float64(floats.collect()),
            Some(Values::Text(_)) => Values::Text(packed()),
            Some(Values::Binary(_)) => Values::Binary(packed()),
            Some(Values::Date(_)) => Values::Date(whole(keys)),
            Some(Values::Instant(_)) => Values::Instant(whole(keys)),
            Some(Values::LocalTime(_)) => Values::LocalTime(whole(keys)),
        };
        let bits = |keys: &[Key]| {
            keys.iter().rev().fold(0, |bits, &key| bits << 1 | u8::from(key != Key::Missing))
        };
        let present = Some(keys.chunks(8).map(bits).collect());
        Column { present, unit: self.unit().map(Into::into), ..Column::new(name, values) }
    }
}
