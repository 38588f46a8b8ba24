//! A column of any type as what a chart or a profile needs: positions on a scale, or labels.

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray, StringViewArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, TimeUnit};

use super::chart::{DAY, Scale};

#[derive(Clone, PartialEq)]
pub enum Sort {
    Measure(Scale),
    /// Text and booleans.
    Label,
    /// Bytes, lists and the like.
    Opaque,
}

impl Sort {
    pub fn of(kind: &DataType) -> Self {
        use DataType::*;
        match kind {
            Dictionary(_, values) => Self::of(values),
            Utf8 | LargeUtf8 | Utf8View | Boolean => Self::Label,
            Date32 | Date64 => Self::Measure(Scale::Date),
            Timestamp(..) => Self::Measure(Scale::Time),
            Time32(_) | Time64(_) => Self::Measure(Scale::TimeOfDay),
            Duration(_) | Null => Self::Measure(Scale::Number),
            _ if kind.is_numeric() => Self::Measure(Scale::Number),
            _ => Self::Opaque,
        }
    }
}

/// The unit that [`positions`] gives to a type, whatever the column's own.
pub fn implied_unit(kind: &DataType) -> Option<&'static str> {
    match kind {
        DataType::Timestamp(_, Some(_)) => Some("UTC"),
        DataType::Duration(_) => Some("s"),
        _ => None,
    }
}

/// Dates and times are seconds since 1970. A missing or infinite value is NaN.
pub fn positions(column: &ArrayRef) -> Result<Vec<f64>> {
    use DataType::*;
    let in_seconds = |times: f64, per: f64| Ok((cast(column, &Int64)?, times, per));
    let (column, times, per) = match column.data_type() {
        Dictionary(_, values) => return positions(&cast(column, values)?),
        Date32 => in_seconds(DAY, 1.0),
        Date64 => in_seconds(1.0, 1e3),
        Timestamp(unit, _) | Time32(unit) | Time64(unit) | Duration(unit) => match unit {
            TimeUnit::Second => in_seconds(1.0, 1.0),
            TimeUnit::Millisecond => in_seconds(1.0, 1e3),
            TimeUnit::Microsecond => in_seconds(1.0, 1e6),
            TimeUnit::Nanosecond => in_seconds(1.0, 1e9),
        },
        _ => anyhow::Ok((column.clone(), 1.0, 1.0)),
    }?;
    let column = cast(&column, &Float64)?;
    let position = |value: Option<f64>| {
        value.filter(|value| value.is_finite()).map_or(f64::NAN, |value| value * times / per + 0.0)
    };
    Ok(column.as_primitive::<Float64Type>().iter().map(position).collect())
}

pub fn labels(column: &ArrayRef) -> Result<StringViewArray> {
    Ok(cast(column, &DataType::Utf8View)?.as_string_view().clone())
}

/// The least and the greatest value so far, leaving out NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    pub min: f64,
    pub max: f64,
}

impl Default for Extent {
    fn default() -> Self {
        Self { min: f64::INFINITY, max: f64::NEG_INFINITY }
    }
}

impl Extent {
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        values.into_iter().fold(Self::default(), |all, one| all.join(Self { min: one, max: one }))
    }

    #[must_use]
    pub fn join(self, other: Self) -> Self {
        Self {
            min: if other.min < self.min { other.min } else { self.min },
            max: if other.max > self.max { other.max } else { self.max },
        }
    }

    pub fn is_empty(self) -> bool {
        self.min > self.max
    }

    /// Unlike the whole, it cannot overflow.
    pub fn half(self) -> f64 {
        self.max / 2.0 - self.min / 2.0
    }
}
