//! The Rust types that columns hold.

use crate::{Packed, Values};

/// Days since 1970-01-01.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Date(pub i32);

/// Microseconds since 1970-01-01 UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instant(pub i64);

/// Microseconds on a wall clock whose zone is not known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct LocalTime(pub i64);

/// The type of a column: a number, `bool`, `str`, `[u8]`, [`Date`], [`Instant`] or [`LocalTime`].
pub trait Value: 'static {
    /// One value, as it is written and read: the type itself, or a reference to `str` or `[u8]`.
    type Item<'a>: Copy + Default;
    #[doc(hidden)]
    type Storage: Default;

    #[doc(hidden)]
    fn push(storage: &mut Self::Storage, item: Self::Item<'_>);
    #[doc(hidden)]
    fn repeat(storage: &mut Self::Storage, item: Self::Item<'_>, count: usize) {
        (0..count).for_each(|_| Self::push(storage, item));
    }
    #[doc(hidden)]
    fn wrap(storage: Self::Storage) -> Values;
    /// `None` if the values are of another type.
    #[doc(hidden)]
    fn get(values: &Values, index: usize) -> Option<Self::Item<'_>>;
}

macro_rules! fixed_width {
    ($($type:ty => $variant:ident($stored:ty), $item:pat => $inner:ident, $outer:expr;)*) => {$(
        impl Value for $type {
            type Item<'a> = $type;
            type Storage = Vec<$stored>;

            fn push(storage: &mut Vec<$stored>, $item: $type) {
                storage.push($inner);
            }

            fn wrap(storage: Vec<$stored>) -> Values {
                Values::$variant(storage)
            }

            fn get(values: &Values, index: usize) -> Option<$type> {
                let Values::$variant(values) = values else { return None };
                Some($outer(values[index]))
            }
        }
    )*};
}

macro_rules! plain {
    ($($type:ty => $variant:ident),*) => {$(
        fixed_width!($type => $variant($type), item => item, std::convert::identity;);

        impl From<Vec<$type>> for Values {
            fn from(values: Vec<$type>) -> Self {
                Self::$variant(values)
            }
        }
    )*};
}

plain!(bool => Boolean, i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64, u64 => Uint64);
plain!(f32 => Float32, f64 => Float64);
fixed_width! {
    Date => Date(i32), Date(days) => days, Date;
    Instant => Instant(i64), Instant(micros) => micros, Instant;
    LocalTime => LocalTime(i64), LocalTime(micros) => micros, LocalTime;
}

impl Value for str {
    type Item<'a> = &'a str;
    type Storage = Packed;

    fn push(storage: &mut Packed, item: &str) {
        storage.push(item.as_bytes());
    }

    /// By doubling, since each copy is a call out of the sandbox.
    fn repeat(Packed { bytes, ends }: &mut Packed, item: &str, count: usize) {
        let (start, total) = (bytes.len(), item.len() * count);
        bytes.reserve(total);
        bytes.extend_from_slice(&item.as_bytes()[..item.len().min(total)]);
        while let done = bytes.len() - start
            && done < total
        {
            bytes.extend_from_within(start..start + done.min(total - done));
        }
        ends.extend((1..=count).map(|nth| (start + nth * item.len()) as u32));
    }

    fn wrap(storage: Packed) -> Values {
        Values::Text(storage)
    }

    fn get(values: &Values, index: usize) -> Option<&str> {
        let Values::Text(text) = values else { return None };
        str::from_utf8(text.get(index)).ok()
    }
}

impl Value for [u8] {
    type Item<'a> = &'a [u8];
    type Storage = Packed;

    fn push(storage: &mut Packed, item: &[u8]) {
        storage.push(item);
    }

    fn wrap(storage: Packed) -> Values {
        Values::Binary(storage)
    }

    fn get(values: &Values, index: usize) -> Option<&[u8]> {
        let Values::Binary(bytes) = values else { return None };
        Some(bytes.get(index))
    }
}

#[expect(clippy::derivable_impls, reason = "the type is generated")]
impl Default for Packed {
    fn default() -> Self {
        Self { bytes: Vec::new(), ends: Vec::new() }
    }
}

impl Packed {
    #[inline]
    pub fn push(&mut self, item: &[u8]) {
        // In the sandbox, a copy of no fixed size is a call to the host, which a short one is not worth.
        match *item {
            [a] => self.bytes.push(a),
            [a, b] => self.bytes.extend_from_slice(&[a, b]),
            [a, b, c] => self.bytes.extend_from_slice(&[a, b, c]),
            [a, b, c, d] => self.bytes.extend_from_slice(&[a, b, c, d]),
            _ => self.bytes.extend_from_slice(item),
        }
        self.ends.push(self.bytes.len() as u32);
    }

    pub fn get(&self, index: usize) -> &[u8] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.bytes[start as usize..self.ends[index] as usize]
    }
}

impl Values {
    /// How many there are. `Unknown` values do not say.
    pub fn count(&self) -> Option<usize> {
        Some(match self {
            Self::Unknown => return None,
            Self::Boolean(values) => values.len(),
            Self::Int8(values) => values.len(),
            Self::Int16(values) => values.len(),
            Self::Int32(values) | Self::Date(values) => values.len(),
            Self::Int64(values) | Self::Instant(values) | Self::LocalTime(values) => values.len(),
            Self::Uint64(values) => values.len(),
            Self::Float32(values) => values.len(),
            Self::Float64(values) => values.len(),
            Self::Text(packed) | Self::Binary(packed) => packed.ends.len(),
        })
    }

    /// Lengthens the values to `count` with zeros or empty items.
    pub(crate) fn fill_to(&mut self, count: usize) {
        match self {
            Self::Unknown => {}
            Self::Boolean(values) => values.resize(count, false),
            Self::Int8(values) => values.resize(count, 0),
            Self::Int16(values) => values.resize(count, 0),
            Self::Int32(values) | Self::Date(values) => values.resize(count, 0),
            Self::Int64(values) | Self::Instant(values) | Self::LocalTime(values) => {
                values.resize(count, 0);
            }
            Self::Uint64(values) => values.resize(count, 0),
            Self::Float32(values) => values.resize(count, 0.0),
            Self::Float64(values) => values.resize(count, 0.0),
            Self::Text(packed) | Self::Binary(packed) => {
                packed.ends.resize(count, packed.bytes.len() as u32);
            }
        }
    }
}
