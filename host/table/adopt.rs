//! Takes a query's rows into the types that the lake stores, without loss or not at all.

use arrow::array::{Array, ArrayRef};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::DataType;

use super::kind::NAMES;
use super::{Kind, Scalar};

/// The error is a hint.
pub fn kind(data_type: &DataType) -> Result<Kind, &'static str> {
    use DataType as T;
    let scalar = match data_type {
        T::Null => Scalar::Unknown,
        T::UInt8 => Scalar::Int16,
        T::UInt16 => Scalar::Int32,
        // Such as row numbers. What the lake has stored as `uint64` comes as a decimal.
        T::UInt32 | T::UInt64 | T::Decimal128(..19, 0) => Scalar::Int64,
        T::Decimal128(_, 0) => Scalar::Uint64,
        T::Float16 => Scalar::Float32,
        // A float64 gives back any 15 digits.
        T::Decimal32(..) | T::Decimal64(..16, _) | T::Decimal128(..16, _) => Scalar::Float64,
        T::Utf8 | T::LargeUtf8 | T::Utf8View => Scalar::Text,
        T::LargeBinary | T::BinaryView | T::FixedSizeBinary(_) => Scalar::Binary,
        T::Date64 => Scalar::Date,
        T::Timestamp(_, Some(_)) => Scalar::Instant,
        T::Timestamp(_, None) => Scalar::LocalTime,
        T::Dictionary(_, values) => return kind(values),
        T::List(item) | T::LargeList(item) | T::FixedSizeList(item, _) => {
            let item = kind(item.data_type())?;
            let known = (item != Kind::UNKNOWN).then_some(Kind { lists: item.lists + 1, ..item });
            return known.ok_or("give its items a type with CAST");
        }
        T::Duration(_) | T::Interval(_) => return Err("for seconds, use date_part('epoch', …)"),
        _ if data_type.is_numeric() && !data_type.is_integer() && !data_type.is_floating() => {
            return Err("cast it to DOUBLE");
        }
        _ => {
            let mut scalars = NAMES.iter().map(|(scalar, _)| *scalar);
            let same = scalars.find(|&scalar| Kind::from(scalar).arrow() == *data_type);
            same.ok_or("cast it to VARCHAR, or select its parts")?
        }
    };
    Ok(scalar.into())
}

/// `None` for a column of no type. The error says what would be lost.
pub fn values(array: &ArrayRef, kind: Kind) -> Result<Option<ArrayRef>, String> {
    if kind == Kind::UNKNOWN {
        return Ok(None);
    }
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let cast = |array: &ArrayRef, to: &DataType| {
        cast_with_options(array, to, &strictly).map_err(|error| error.to_string())
    };
    let stored = cast(array, &kind.arrow())?;
    let times = matches!(kind.scalar, Scalar::Instant | Scalar::LocalTime);
    if times && cast(&stored, array.data_type())?.to_data() != array.to_data() {
        return Err("it has nanoseconds; round it with date_trunc('microsecond', …)".into());
    }
    Ok(Some(stored))
}
