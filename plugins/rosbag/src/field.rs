//! Fields of fixed size, and how their bytes become columns.

use fieldlake_sdk::{Column, Packed, Values};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Bool,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    F32,
    F64,
    /// Seconds and nanoseconds, both unsigned.
    Time1,
    /// Seconds and nanoseconds, both signed.
    Duration1,
    /// Signed seconds and unsigned nanoseconds: ROS 2's time and duration.
    Time2,
}

impl Kind {
    pub fn size(self) -> usize {
        match self {
            Self::Bool | Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            _ => 8,
        }
    }

    /// The size of each number in it.
    pub fn word(self) -> usize {
        if self.is_time() { 4 } else { self.size() }
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::Time1 | Self::Duration1 | Self::Time2)
    }
}

/// One value or a fixed array, at a fixed place in a run of bytes.
pub struct Field {
    pub name: String,
    /// The name of a second column, which gives a time as a date.
    pub instant: Option<String>,
    /// It says where a row is: the header's stamp or sequence number.
    pub axis: bool,
    pub kind: Kind,
    pub offset: usize,
    pub count: Option<usize>,
}

impl Field {
    fn length(&self) -> usize {
        self.kind.size() * self.count.unwrap_or(1)
    }

    pub fn swap_byte_order(&self, run: &mut [u8]) {
        let bytes = &mut run[self.offset..][..self.length()];
        bytes.chunks_exact_mut(self.kind.word()).for_each(<[u8]>::reverse);
    }

    /// From little-endian runs of `stride` bytes, laid end to end.
    pub fn columns(&self, runs: &[u8], stride: usize, columns: &mut Vec<Column>) {
        let ends = |count: usize| (1..=runs.len() / stride).map(|n| (n * count) as u32).collect();
        macro_rules! gather {
            ($type:ty => $wide:ty) => {
                self.gather(runs, stride, |bytes| <$wide>::from(<$type>::from_le_bytes(bytes)))
                    .into()
            };
            ($seconds:ty, $nanoseconds:ty) => {
                self.gather(runs, stride, |bytes| {
                    let both = u64::from_le_bytes(bytes);
                    i64::from(both as $seconds) * 1_000_000_000
                        + i64::from((both >> 32) as $nanoseconds)
                })
                .into()
            };
        }
        let values: Values = match self.kind {
            Kind::U8 if self.count.is_some() => {
                let bytes = self.gather(runs, stride, |[byte]| byte);
                let values = Values::Binary(Packed { bytes, ends: ends(self.length()) });
                return columns.push(Column::new(&self.name, values));
            }
            Kind::Bool => self.gather(runs, stride, |[byte]| byte != 0).into(),
            Kind::I8 => gather!(i8 => i8),
            Kind::U8 => gather!(u8 => i16),
            Kind::I16 => gather!(i16 => i16),
            Kind::U16 => gather!(u16 => i32),
            Kind::I32 => gather!(i32 => i32),
            Kind::U32 => gather!(u32 => i64),
            Kind::I64 => gather!(i64 => i64),
            Kind::U64 => gather!(u64 => u64),
            Kind::F32 => gather!(f32 => f32),
            Kind::F64 => gather!(f64 => f64),
            Kind::Time1 => gather!(u32, u32),
            Kind::Duration1 => gather!(i32, i32),
            Kind::Time2 => gather!(i32, u32),
        };
        let instant = match (&self.instant, &values) {
            (Some(name), Values::Int64(times)) => Some(instants(name, times)),
            _ => None,
        };
        let mut column = Column::new(&self.name, values);
        column.unit = self.kind.is_time().then(|| "ns".into());
        if let Some(count) = self.count {
            column = column.lists(ends(count));
        }
        columns.push(if self.axis { column.axis() } else { column });
        columns.extend(instant);
    }

    #[inline]
    fn gather<const N: usize, T>(
        &self,
        runs: &[u8],
        stride: usize,
        value: impl Fn([u8; N]) -> T,
    ) -> Vec<T> {
        let (offset, length) = (self.offset, self.length());
        if length == stride {
            return runs.as_chunks().0.iter().map(|&bytes| value(bytes)).collect();
        }
        let fields = runs.chunks_exact(stride).map(|run| run[offset..][..length].as_chunks().0);
        if length == N {
            return fields.map(|field| value(field[0])).collect();
        }
        let mut values = Vec::with_capacity(runs.len() / stride * (length / N));
        fields.for_each(|field| values.extend(field.iter().map(|&bytes| value(bytes))));
        values
    }
}

/// Nanoseconds since 1970, as a column of dates and times.
pub fn instants(name: &str, times: &[i64]) -> Column {
    let microseconds = times.iter().map(|time| time.div_euclid(1000)).collect();
    Column::new(name, Values::Instant(microseconds)).axis()
}
