use std::sync::Arc;

use arrow::array::{
    ArrayRef, BinaryArray, Float32Array, Float64Array, Int32Array, Int64Array, StringArray,
};
use arrow::compute::{cast, concat};
use arrow::datatypes::{DataType, Field, Schema};

use super::{BATCH_ROWS, Chunk, DataFile, Reader, Writer, batch_rows};
use crate::lake::store::Store;
use crate::lake::upload::Uploads;

/// Writes the values in uneven batches, and checks that the `parquet` crate reads them back.
fn round_trip(array: &ArrayRef, rng: &mut fastrand::Rng) -> DataFile {
    let uploads = Uploads::new(&Store(Arc::new(object_store::memory::InMemory::new())));
    let schema = Schema::new(vec![Field::new("c", array.data_type().clone(), true)]);
    let mut writer = Writer::new(&uploads, "t", Arc::new(schema)).unwrap();
    let mut done = 0;
    while done < array.len() {
        let rows = rng.usize(1..=array.len() - done);
        writer.write(Chunk { rows, arrays: vec![Some(array.slice(done, rows))] }).unwrap();
        done += rows;
    }
    let file = writer.finish().unwrap();
    uploads.wait().unwrap();
    let reader = Reader::open(&uploads.store, "t", &file).unwrap();
    let read: Vec<ArrayRef> =
        reader.batches(None).unwrap().map(|rows| rows.unwrap().column(0).clone()).collect();
    assert_eq!(&concat(&read.iter().map(|array| &**array).collect::<Vec<_>>()).unwrap(), array);
    file
}

fn random_integers(rng: &mut fastrand::Rng, rows: usize) -> Vec<Option<i64>> {
    let (shift, steady, missing) =
        (rng.u32(..64), rng.usize(..=rows), [0.0, 0.0, 0.3, 1.0][rng.usize(..4)]);
    let value = |row: usize| {
        let value = if row < steady { 1000 * row as i64 } else { rng.i64(..) >> shift };
        (rng.f64() >= missing).then_some(value)
    };
    (0..rows).map(value).collect()
}

#[test]
fn random_columns_read_back_with_their_bounds() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..300 {
        let rows = rng.usize(1..700);
        let values = random_integers(&mut rng, rows);
        let file = round_trip(&(Arc::new(Int64Array::from(values.clone())) as ArrayRef), &mut rng);
        let bounds = [&file.stats.min, &file.stats.max]
            .map(|bounds| bounds.get("c").and_then(|bound| bound.as_i64()));
        assert_eq!(
            bounds,
            [values.iter().flatten().copied().min(), values.iter().flatten().copied().max()]
        );
        assert_eq!(
            file.stats.nulls["c"],
            values.iter().filter(|value| value.is_none()).count() as u64
        );

        let narrow: ArrayRef = Arc::new(
            values.iter().map(|value| value.map(|value| value as i32)).collect::<Int32Array>(),
        );
        let floats: Float32Array =
            values.iter().map(|value| value.map(|value| f32::from_bits(value as u32))).collect();
        let doubles: Float64Array =
            values.iter().map(|value| value.map(|value| f64::from_bits(value as u64))).collect();
        let text = cast(&narrow, &DataType::Boolean)
            .and_then(|flags| cast(&flags, &DataType::Utf8))
            .unwrap();
        for array in [
            cast(&narrow, &DataType::Int8).unwrap(),
            text,
            narrow,
            Arc::new(floats),
            Arc::new(doubles),
        ] {
            round_trip(&array, &mut rng);
        }
    }
}

#[test]
fn a_column_reads_back_after_its_dictionary_fills() {
    let mut rng = fastrand::Rng::with_seed(4);
    let values: Vec<i64> = (0..160_000).flat_map(|_| [rng.i64(..); 2]).collect();
    let floats = Float64Array::from_iter_values(values.iter().map(|&value| value as f64));
    let file = round_trip(&(Arc::new(floats) as ArrayRef), &mut rng);
    assert_eq!(file.stats.min["c"], *values.iter().min().unwrap() as f64);
    round_trip(&(Arc::new(Int64Array::from(values)) as ArrayRef), &mut rng);
}

#[test]
fn a_column_with_nan_of_either_sign_has_no_bounds() {
    for (values, bounds) in [
        (vec![-2.0, -1.0, 0.5], [Some(-2.0), Some(0.5)]),
        (vec![1.0, f64::NAN], [None; 2]),
        (vec![1.0, -f64::NAN], [None; 2]),
    ] {
        let doubles: ArrayRef = Arc::new(Float64Array::from(values));
        for array in [cast(&doubles, &DataType::Float32).unwrap(), doubles] {
            let stats = round_trip(&array, &mut fastrand::Rng::with_seed(5)).stats;
            assert_eq!([&stats.min, &stats.max].map(|bounds| bounds.get("c")?.as_f64()), bounds);
        }
    }
}

#[test]
fn binary_values_of_any_size_read_back_and_large_ones_come_in_short_batches() {
    let mut rng = fastrand::Rng::with_seed(6);
    for most in [1, 40, 2049, 300_000, 1 << 20] {
        let mut value = |_| (rng.u8(..4) > 0).then(|| vec![rng.u8(..); rng.usize(..most)]);
        let values: BinaryArray = (0..30).map(&mut value).collect();
        let longest = values.iter().flatten().map(<[u8]>::len).max().unwrap();
        let files = [round_trip(&(Arc::new(values) as ArrayRef), &mut rng)];
        let expected = if most > 2049 { (16 << 20) / longest } else { BATCH_ROWS };
        assert_eq!([["c"], ["d"]].map(|read| batch_rows(&files, read)), [expected, BATCH_ROWS]);
    }
}

#[test]
fn text_reads_back_whether_it_repeats_or_outgrows_its_dictionary() {
    let mut rng = fastrand::Rng::with_seed(8);
    let few = (0..200).map(|case| (1 + case, 12, [0.0, 0.3, 1.0][case % 3]));
    for (rows, longest, missing) in few.chain([(9000, 1400, 0.1)]) {
        let mut text = |_| {
            let (letter, length) = (["a", "\0", "é"][rng.usize(..3)], rng.usize(..longest));
            let number = if longest > 12 { rng.u32(..).to_string() } else { String::new() };
            (rng.f64() >= missing).then(|| letter.repeat(length) + &number)
        };
        let texts: StringArray = (0..rows).map(&mut text).collect();
        let nulls = arrow::array::Array::null_count(&texts) as u64;
        assert_eq!(round_trip(&(Arc::new(texts) as ArrayRef), &mut rng).stats.nulls["c"], nulls);
    }
}
