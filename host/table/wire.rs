//! Converts between the interface's batches and Arrow. Nothing that a plugin sent is trusted.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::*;
use arrow::buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow::datatypes::*;

use super::{Batch, BatchColumn, Column, Kind, Scalar};
use crate::wit::table as wit;

/// The most bytes that one batch takes, with its constants written out.
pub const MAX_BATCH_BYTES: usize = 256 << 20;
/// The most bytes in a name or a unit.
pub const MAX_NAME_BYTES: usize = 1024;
/// The most levels of lists in a column.
const MAX_LISTS: usize = 8;

pub fn check_name(what: &str, name: &str) -> Result<(), String> {
    if name.len() > MAX_NAME_BYTES {
        return Err(format!("the {what} \"{name:.40}…\" is longer than {MAX_NAME_BYTES} bytes"));
    }
    Ok(())
}

/// The error says what is malformed.
pub fn check(batch: wit::Batch) -> Result<Batch, String> {
    let rows = batch.rows as usize;
    let mut names = HashSet::with_capacity(batch.columns.len());
    let mut bytes = 8 * rows as u64;
    for column in &batch.columns {
        check_name("column name", &column.name)?;
        check_name("unit", column.unit.as_deref().unwrap_or_default())?;
        if !names.insert(&column.name) {
            return Err(format!("column {:?} appears twice", column.name));
        }
        if matches!(column.shape, wit::Shape::Constant) {
            let width = match &column.values {
                wit::Values::Text(packed) | wit::Values::Binary(packed) => 4 + packed.bytes.len(),
                _ => 8,
            };
            bytes = bytes.saturating_add(width as u64 * rows as u64);
        }
    }
    if bytes > MAX_BATCH_BYTES as u64 {
        return Err(format!("a batch of {rows} rows is larger than {} MiB", MAX_BATCH_BYTES >> 20));
    }
    let columns = batch.columns.into_iter().map(|column| check_column(column, rows));
    Ok(Batch { rows, columns: columns.collect::<Result<_, _>>()? })
}

fn check_column(column: wit::Column, rows: usize) -> Result<BatchColumn, String> {
    let wit::Column { name, unit, shape, values, present, properties } = column;
    let (kind, values) =
        shaped(shape, values, present, rows).map_err(|why| format!("column {name:?} {why}"))?;
    let axis = properties.iter().any(|(key, value)| key == "axis" && value == "true");
    let unit = unit.filter(|unit| !unit.is_empty() && values.is_some());
    Ok(BatchColumn { column: Column { original: name, kind, unit, axis }, values, properties })
}

fn shaped(
    shape: wit::Shape,
    values: wit::Values,
    present: wit::Presence,
    rows: usize,
) -> Result<(Kind, Option<ArrayRef>), String> {
    let (constant, levels) = match shape {
        wit::Shape::Scalar => (false, Vec::new()),
        wit::Shape::Constant => (true, Vec::new()),
        wit::Shape::Lists(levels) => (false, levels),
    };
    if levels.len() > MAX_LISTS {
        return Err(format!("has more than {MAX_LISTS} levels of lists"));
    }
    let Some((scalar, mut array)) = flat(values, present)? else {
        return match levels.is_empty() {
            true => Ok((Kind::UNKNOWN, None)),
            false => Err("has lists of an unknown type".into()),
        };
    };
    let kind = Kind { scalar, lists: levels.len() as u8 };
    for level in levels.into_iter().rev() {
        array = lists(level, array)?;
    }
    let expected = if constant { 1 } else { rows };
    if array.len() != expected {
        return Err(format!("should have {expected} values and has {}", array.len()));
    }
    if let Some(text) = array.as_string_opt::<i32>().filter(|text| constant && text.is_valid(0)) {
        array = Arc::new(StringArray::new_repeated(text.value(0), rows));
    } else if constant {
        let first = UInt32Array::from_value(0, rows);
        array = arrow::compute::take(&array, &first, None).map_err(|error| error.to_string())?;
    }
    Ok((kind, Some(array)))
}

fn nulls(present: wit::Presence, count: usize) -> Result<Option<NullBuffer>, String> {
    let Some(bits) = present else { return Ok(None) };
    if bits.len() < count.div_ceil(8) {
        return Err(format!("has {count} items and presence bits for {}", 8 * bits.len()));
    }
    let nulls = NullBuffer::new(BooleanBuffer::new(bits.into(), 0, count));
    Ok((nulls.null_count() > 0).then_some(nulls))
}

fn offsets(ends: &[u32], total: usize) -> Result<OffsetBuffer<i32>, String> {
    let last = ends.last().map_or(0, |&last| last as usize);
    let falls = ends.array_windows().fold(false, |any, [one, next]| any | (one > next));
    if falls || last != total || i32::try_from(total).is_err() {
        return Err(format!("has ends that do not rise to {total}"));
    }
    let mut offsets = Vec::with_capacity(ends.len() + 1);
    offsets.push(0);
    offsets.extend(ends.iter().map(|&end| end as i32));
    Ok(OffsetBuffer::new(offsets.into()))
}

fn lists(level: wit::Level, items: ArrayRef) -> Result<ArrayRef, String> {
    let (offsets, nulls) =
        (offsets(&level.ends, items.len())?, nulls(level.present, level.ends.len())?);
    let hidden = |nulls: &NullBuffer| {
        nulls.iter().zip(offsets.lengths()).any(|(valid, size)| !valid && size > 0)
    };
    if nulls.as_ref().is_some_and(hidden) {
        return Err("has a missing list that is not empty".into());
    }
    let DataType::List(field) = Kind::arrow_list(items.data_type().clone()) else { unreachable!() };
    Ok(Arc::new(ListArray::new(field, offsets, items, nulls)))
}

fn flat(values: wit::Values, present: wit::Presence) -> Result<Option<(Scalar, ArrayRef)>, String> {
    fn numbers<T: ArrowPrimitiveType>(
        scalar: Scalar,
        values: Vec<T::Native>,
        present: wit::Presence,
    ) -> Result<(Scalar, ArrayRef), String> {
        let nulls = nulls(present, values.len())?;
        let array = PrimitiveArray::<T>::new(values.into(), nulls);
        Ok((scalar, Arc::new(array.with_data_type(Kind::from(scalar).arrow()))))
    }
    fn packed<T: ByteArrayType<Offset = i32>>(
        scalar: Scalar,
        packed: wit::Packed,
        present: wit::Presence,
    ) -> Result<(Scalar, ArrayRef), String> {
        let (offsets, nulls) =
            (offsets(&packed.ends, packed.bytes.len())?, nulls(present, packed.ends.len())?);
        let array = GenericByteArray::<T>::try_new(offsets, packed.bytes.into(), nulls);
        Ok((scalar, Arc::new(array.map_err(|_| "has text that is not UTF-8")?)))
    }
    use wit::Values as V;
    let checked = match values {
        V::Unknown => return Ok(None),
        V::Boolean(values) => {
            let nulls = nulls(present, values.len())?;
            Ok((Scalar::Boolean, Arc::new(BooleanArray::new(values.into(), nulls)) as ArrayRef))
        }
        V::Int8(values) => numbers::<Int8Type>(Scalar::Int8, values, present),
        V::Int16(values) => numbers::<Int16Type>(Scalar::Int16, values, present),
        V::Int32(values) => numbers::<Int32Type>(Scalar::Int32, values, present),
        V::Int64(values) => numbers::<Int64Type>(Scalar::Int64, values, present),
        V::Uint64(values) => numbers::<Decimal128Type>(
            Scalar::Uint64,
            values.into_iter().map(i128::from).collect(),
            present,
        ),
        V::Float32(values) => numbers::<Float32Type>(Scalar::Float32, values, present),
        V::Float64(values) => numbers::<Float64Type>(Scalar::Float64, values, present),
        V::Text(text) => packed::<Utf8Type>(Scalar::Text, text, present),
        V::Binary(bytes) => packed::<BinaryType>(Scalar::Binary, bytes, present),
        V::Date(values) => numbers::<Date32Type>(Scalar::Date, values, present),
        V::Instant(values) => numbers::<TimestampMicrosecondType>(Scalar::Instant, values, present),
        V::LocalTime(values) => {
            numbers::<TimestampMicrosecondType>(Scalar::LocalTime, values, present)
        }
    };
    checked.map(Some)
}

/// A batch as a plugin receives it. Constants come written out.
pub fn send(batch: Batch) -> wit::Batch {
    wit::Batch {
        rows: batch.rows as u32,
        columns: batch.columns.into_iter().map(send_column).collect(),
    }
}

fn send_column(BatchColumn { column, values, properties }: BatchColumn) -> wit::Column {
    let presence = |array: &ArrayRef| array.nulls().map(|nulls| nulls.inner().sliced().to_vec());
    let mut levels = Vec::new();
    let mut array = values;
    while let Some(outer) = array.clone()
        && let Some(list) = outer.as_list_opt::<i32>()
    {
        let (span, ends) = ends(list.offsets());
        levels.push(wit::Level { ends, present: presence(&outer) });
        array = Some(list.values().slice(span.start, span.len()));
    }
    wit::Column {
        name: column.original,
        unit: column.unit,
        shape: if levels.is_empty() { wit::Shape::Scalar } else { wit::Shape::Lists(levels) },
        present: array.as_ref().and_then(presence),
        values: array.map_or(wit::Values::Unknown, |array| send_values(column.kind.scalar, array)),
        properties,
    }
}

/// The items that offsets cover, and their ends counted from the first.
fn ends(offsets: &OffsetBuffer<i32>) -> (std::ops::Range<usize>, Vec<u32>) {
    let (first, last) = (offsets[0], offsets[offsets.len() - 1]);
    (first as usize..last as usize, offsets[1..].iter().map(|end| (end - first) as u32).collect())
}

fn send_values(scalar: Scalar, array: ArrayRef) -> wit::Values {
    /// With no copy, unless the values are shared.
    fn numbers<T: ArrowPrimitiveType>(array: ArrayRef) -> Vec<T::Native> {
        let values = array.as_primitive::<T>().values().clone();
        drop(array);
        values.into()
    }
    fn packed<T: ByteArrayType<Offset = i32>>(array: &GenericByteArray<T>) -> wit::Packed {
        let (span, ends) = ends(array.offsets());
        wit::Packed { bytes: array.value_data()[span].to_vec(), ends }
    }
    use wit::Values as V;
    match scalar {
        Scalar::Unknown => V::Unknown,
        Scalar::Boolean => V::Boolean(array.as_boolean().values().iter().collect()),
        Scalar::Int8 => V::Int8(numbers::<Int8Type>(array)),
        Scalar::Int16 => V::Int16(numbers::<Int16Type>(array)),
        Scalar::Int32 => V::Int32(numbers::<Int32Type>(array)),
        Scalar::Int64 => V::Int64(numbers::<Int64Type>(array)),
        Scalar::Uint64 => {
            V::Uint64(numbers::<Decimal128Type>(array).into_iter().map(|n| n as u64).collect())
        }
        Scalar::Float32 => V::Float32(numbers::<Float32Type>(array)),
        Scalar::Float64 => V::Float64(numbers::<Float64Type>(array)),
        Scalar::Text => V::Text(packed(array.as_string())),
        Scalar::Binary => V::Binary(packed(array.as_binary())),
        Scalar::Date => V::Date(numbers::<Date32Type>(array)),
        Scalar::Instant => V::Instant(numbers::<TimestampMicrosecondType>(array)),
        Scalar::LocalTime => V::LocalTime(numbers::<TimestampMicrosecondType>(array)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A column that is often, but not always, malformed.
    fn random_column(rng: &mut fastrand::Rng) -> wit::Column {
        let ends = |rng: &mut fastrand::Rng| (0..rng.usize(1..3)).map(|_| rng.u32(..3)).collect();
        let present =
            |rng: &mut fastrand::Rng| rng.bool().then(|| vec![rng.u8(..); rng.usize(..2)]);
        let level = |rng: &mut fastrand::Rng| wit::Level { ends: ends(rng), present: present(rng) };
        let count = rng.usize(..3);
        let values = match rng.u8(..5) {
            0 => wit::Values::Unknown,
            1 => wit::Values::Boolean(vec![rng.bool(); count]),
            2 => wit::Values::Uint64(vec![rng.u64(..); count]),
            3 => wit::Values::Instant(vec![rng.i64(..); count]),
            _ => wit::Values::Text(wit::Packed {
                bytes: "é".bytes().take(count).collect(),
                ends: ends(rng),
            }),
        };
        let shape = match rng.u8(..3) {
            0 => wit::Shape::Scalar,
            1 => wit::Shape::Constant,
            _ => wit::Shape::Lists((0..rng.usize(..3)).map(|_| level(rng)).collect()),
        };
        wit::Column {
            name: "c".into(),
            unit: None,
            shape,
            values,
            present: present(rng),
            properties: Vec::new(),
        }
    }

    #[test]
    fn a_batch_is_refused_or_else_valid_and_survives_being_sent_on() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut accepted = 0;
        for _ in 0..20_000 {
            let columns = vec![random_column(&mut rng)];
            let Ok(batch) = check(wit::Batch { rows: rng.u32(..3), columns }) else { continue };
            let (kind, array) = (batch.columns[0].column.kind, batch.columns[0].values.clone());
            if let Some(array) = &array {
                array.to_data().validate_full().unwrap();
                assert_eq!((array.len(), array.data_type()), (batch.rows, &kind.arrow()));
                accepted += 1;
            }
            assert_eq!(check(send(batch)).unwrap().columns[0].values, array);
        }
        assert!((1000..10_000).contains(&accepted), "{accepted}");
    }
}
