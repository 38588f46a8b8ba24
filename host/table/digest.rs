//! A digest of one input's rows in one table, whatever batches and encodings carried them.
//!
//! `docs/format.md` defines it. Stored digests depend on every detail.

use arrow::array::{Array, AsArray, BooleanArray, GenericByteArray};
use arrow::buffer::OffsetBuffer;
use arrow::datatypes::{ByteArrayType, DataType};

use super::Column;
use crate::digest::Digest;

const _: () = assert!(cfg!(target_endian = "little"), "values are hashed as they lie in memory");

#[derive(Clone, Default)]
pub struct RowDigest {
    rows: u64,
    columns: Vec<Level>,
}

impl RowDigest {
    /// Adds rows. `arrays` go by the columns' positions; those left out are missing.
    pub fn update(&mut self, rows: usize, arrays: &[Option<arrow::array::ArrayRef>]) {
        self.columns.resize_with(self.columns.len().max(arrays.len()), Level::default);
        for (level, array) in self.columns.iter_mut().zip(arrays) {
            if let Some(array) = array {
                level.skip_to(self.rows);
                level.update(array);
            }
        }
        self.rows += rows as u64;
    }

    pub fn rows(&self) -> u64 {
        self.rows
    }

    pub fn finish(mut self, columns: &[Column]) -> Digest {
        self.columns.resize_with(columns.len(), Level::default);
        let mut by_name: Vec<_> = columns.iter().zip(self.columns).collect();
        by_name.sort_by_key(|(column, _)| &column.original);
        let mut bytes = self.rows.to_le_bytes().to_vec();
        for (column, mut level) in by_name {
            for text in
                [&column.original, &column.kind.to_string(), column.unit.as_deref().unwrap_or("")]
            {
                bytes.extend((text.len() as u32).to_le_bytes());
                bytes.extend(text.as_bytes());
            }
            level.skip_to(self.rows);
            bytes.extend(level.finish(column.kind.lists).as_bytes());
        }
        Digest(blake3::hash(&bytes).into())
    }
}

/// Made on first use: a hasher is two kilobytes, and most streams stay empty.
#[derive(Clone, Default)]
struct Stream(Option<Box<blake3::Hasher>>);

impl Stream {
    fn update(&mut self, bytes: &[u8]) {
        self.0.get_or_insert_default().update(bytes);
    }

    fn finish(&self) -> blake3::Hash {
        static EMPTY: std::sync::LazyLock<blake3::Hash> =
            std::sync::LazyLock::new(|| blake3::hash(&[]));
        self.0.as_ref().map_or(*EMPTY, |hasher| hasher.finalize())
    }
}

/// A column, or the items of its lists.
#[derive(Clone, Default)]
struct Level {
    seen: u64,
    /// Where the run of missing items that reaches `seen` began.
    gap_start: Option<u64>,
    gaps: Stream,
    sizes: Stream,
    values: Stream,
    items: Option<Box<Level>>,
}

impl Level {
    /// Marks the items up to `position` as missing.
    fn skip_to(&mut self, position: u64) {
        if position > self.seen {
            self.gap_start.get_or_insert(self.seen);
            self.seen = position;
        }
    }

    /// Ends the open run of missing items, and gives it as it is hashed.
    fn take_gap(&mut self) -> Option<[[u8; 8]; 2]> {
        Some([self.gap_start.take()?, self.seen].map(u64::to_le_bytes))
    }

    fn close_gap(&mut self) {
        if let Some(gap) = self.take_gap() {
            self.gaps.update(gap.as_flattened());
        }
    }

    fn update(&mut self, array: &dyn Array) {
        let first = self.seen;
        match array.nulls() {
            _ if array.is_empty() => {}
            None => {
                self.close_gap();
                self.seen += array.len() as u64;
                self.present(array);
            }
            Some(nulls) => {
                let mut gaps = Vec::new();
                for (start, end) in nulls.valid_slices() {
                    self.skip_to(first + start as u64);
                    gaps.extend(self.take_gap());
                    self.seen = first + end as u64;
                }
                self.gaps.update(gaps.as_flattened().as_flattened());
                self.skip_to(first + array.len() as u64);
                let mask = BooleanArray::new(nulls.inner().clone(), None);
                self.present(
                    &arrow::compute::filter(array, &mask).expect("the mask has the array's length"),
                );
            }
        }
    }

    /// Hashes items of which none is missing.
    fn present(&mut self, array: &dyn Array) {
        match array.data_type() {
            DataType::Boolean => {
                self.values
                    .update(&array.as_boolean().values().iter().map(u8::from).collect::<Vec<_>>());
            }
            DataType::Utf8 => self.packed(array.as_string::<i32>()),
            DataType::Binary => self.packed(array.as_binary::<i32>()),
            DataType::List(_) => {
                let list = array.as_list::<i32>();
                let span = self.measure(list.offsets());
                self.items
                    .get_or_insert_default()
                    .update(&list.values().slice(span.start, span.len()));
            }
            fixed => {
                let (data, width) =
                    (array.to_data(), fixed.primitive_width().expect("the rest are numbers"));
                self.values
                    .update(&data.buffers()[0][data.offset() * width..][..data.len() * width]);
            }
        }
    }

    fn packed<T: ByteArrayType<Offset = i32>>(&mut self, array: &GenericByteArray<T>) {
        let span = self.measure(array.offsets());
        self.values.update(&array.value_data()[span]);
    }

    /// Hashes the items' sizes, and gives the span of their contents.
    fn measure(&mut self, offsets: &OffsetBuffer<i32>) -> std::ops::Range<usize> {
        let sizes: Vec<[u8; 4]> =
            offsets.lengths().map(|size| (size as u32).to_le_bytes()).collect();
        self.sizes.update(sizes.as_flattened());
        offsets[0] as usize..offsets[offsets.len() - 1] as usize
    }

    fn finish(mut self, lists: u8) -> blake3::Hash {
        self.close_gap();
        let contents = match lists.checked_sub(1) {
            Some(inner) => self.items.unwrap_or_default().finish(inner),
            None => self.values.finish(),
        };
        blake3::hash(
            [self.gaps.finish(), self.sizes.finish(), contents]
                .map(<[u8; 32]>::from)
                .as_flattened(),
        )
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{ArrayRef, Int32Array, ListArray, StringArray};
    use arrow::datatypes::Int32Type;

    use super::*;
    use crate::table::{Kind, Scalar};

    fn digest(kind: Kind, array: &ArrayRef, mut batch_rows: impl FnMut() -> usize) -> Digest {
        let mut digest = RowDigest::default();
        while digest.rows < array.len() as u64 {
            let done = digest.rows as usize;
            let part = array.slice(done, batch_rows().min(array.len() - done));
            digest.update(part.len(), &[(part.null_count() < part.len()).then_some(part)]);
        }
        digest.finish(&[Column { original: "c".into(), kind, unit: None, axis: false }])
    }

    #[test]
    fn batch_sizes_do_not_matter_and_every_value_does() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut seen = std::collections::HashMap::new();
        for _ in 0..3000 {
            let (choice, rows) = (rng.u8(..3), rng.usize(..5));
            let mut maybe = |below: usize| rng.bool().then(|| rng.usize(..below));
            let (kind, array): (Kind, ArrayRef) = match choice {
                0 => (
                    Scalar::Int32.into(),
                    Arc::new((0..rows).map(|_| Some(maybe(2)? as i32)).collect::<Int32Array>()),
                ),
                1 => (
                    Scalar::Text.into(),
                    Arc::new(
                        (0..rows).map(|_| Some("a".repeat(maybe(3)?))).collect::<StringArray>(),
                    ),
                ),
                _ => {
                    let lists: Vec<Option<Vec<_>>> = (0..rows)
                        .map(|_| Some((0..maybe(3)?).map(|_| Some(maybe(2)? as i32)).collect()))
                        .collect();
                    (
                        Kind { scalar: Scalar::Int32, lists: 1 },
                        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(lists)),
                    )
                }
            };
            let whole = digest(kind, &array, || usize::MAX);
            assert_eq!(digest(kind, &array, || rng.usize(..3)), whole);
            assert_eq!(&**seen.entry(whole).or_insert(array.clone()), &*array);
        }
    }
}
