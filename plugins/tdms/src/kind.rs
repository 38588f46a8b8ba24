//! The types of TDMS values, and the two that have no Rust equivalent.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    /// An x87 float of 80 bits.
    Extended,
    Boolean,
    Timestamp,
    Complex32,
    Complex64,
    Text,
    /// One bit of a byte: a DAQmx digital line.
    Line(u8),
}

impl Kind {
    pub fn from_code(code: u32) -> Option<Self> {
        Some(match code {
            1 => Self::I8,
            2 => Self::I16,
            3 => Self::I32,
            4 => Self::I64,
            5 => Self::U8,
            6 => Self::U16,
            7 => Self::U32,
            8 => Self::U64,
            9 | 0x19 => Self::F32,
            10 | 0x1A => Self::F64,
            11 | 0x1B => Self::Extended,
            0x20 => Self::Text,
            0x21 => Self::Boolean,
            0x44 => Self::Timestamp,
            0x08_000C => Self::Complex32,
            0x10_000D => Self::Complex64,
            _ => return None,
        })
    }

    /// DAQmx scalers number the types in their own way.
    pub fn from_scaler_code(code: u32) -> Option<Self> {
        use Kind::*;
        let numbers = [U8, I8, U16, I16, U32, I32, U64, I64, F32, F64];
        if code == u32::MAX { Some(Timestamp) } else { numbers.get(code as usize).copied() }
    }

    /// Bytes for each value; for text, those of its end offset.
    pub fn width(self) -> u64 {
        match self {
            Self::I8 | Self::U8 | Self::Boolean | Self::Line(_) => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 | Self::Text => 4,
            Self::I64 | Self::U64 | Self::F64 | Self::Complex32 => 8,
            Self::Extended => 10,
            Self::Timestamp | Self::Complex64 => 16,
        }
    }

    pub fn is_real(self) -> bool {
        use Kind::*;
        !matches!(self, Boolean | Timestamp | Complex32 | Complex64 | Text)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::I8 => "int8",
            Self::I16 => "int16",
            Self::I32 => "int32",
            Self::I64 => "int64",
            Self::U8 => "uint8",
            Self::U16 => "uint16",
            Self::U32 => "uint32",
            Self::U64 => "uint64",
            Self::F32 => "float32",
            Self::F64 => "float64",
            Self::Extended => "float80",
            Self::Boolean => "boolean",
            Self::Timestamp => "timestamp",
            Self::Complex32 => "complex64",
            Self::Complex64 => "complex128",
            Self::Text => "string",
            Self::Line(_) => "digital line",
        }
    }
}

/// Nanoseconds since 1970 UTC.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Timestamp(pub i128);

impl Timestamp {
    /// Where TDMS counts from: the start of 1904.
    pub const EPOCH: Self = Self(-2_082_844_800 * 1_000_000_000);

    /// From seconds since 1904 with 64 binary places, to the nearest nanosecond.
    pub fn from_le_bytes(bytes: [u8; 16]) -> Self {
        let fixed = i128::from_le_bytes(bytes);
        let nanos = (i128::from(fixed as u64) * 1_000_000_000 + (1 << 63)) >> 64;
        Self(Self::EPOCH.0 + (fixed >> 64) * 1_000_000_000 + nanos)
    }

    /// `None` outside the years 1678 to 2261.
    pub fn nanos(self) -> Option<i64> {
        self.0.try_into().ok()
    }

    pub fn micros(self) -> Option<i64> {
        let beyond_nanos = || self.0.div_euclid(1000).try_into().ok();
        self.nanos().map(|nanos| nanos.div_euclid(1000)).or_else(beyond_nanos)
    }
}

/// The nearest `f64` to an 80-bit float.
pub fn extended_from_le_bytes(bytes: [u8; 10]) -> f64 {
    let [mantissa @ .., low, high] = bytes;
    let mantissa = u64::from_le_bytes(mantissa);
    let exponent = i32::from(u16::from_le_bytes([low, high & 0x7F]));
    let magnitude = match exponent {
        0x7FFF if mantissa << 1 == 0 => f64::INFINITY,
        0x7FFF => f64::NAN,
        _ => {
            // In two steps, since one power of two could overflow where the result does not.
            let power = (exponent - 16383 - 63).clamp(-2000, 2000);
            let two_to = |power: i32| f64::from_bits(((power + 1023) as u64) << 52);
            mantissa as f64 * two_to(power / 2) * two_to(power - power / 2)
        }
    };
    if high & 0x80 == 0 { magnitude } else { -magnitude }
}

/// A value's bytes in little-endian order.
pub fn little<const N: usize>(mut bytes: [u8; N], big_endian: bool) -> [u8; N] {
    if big_endian {
        bytes.reverse();
    }
    bytes
}
