//! Which rows have the same values in some columns. Hashes find them, and the values decide.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::hash::{BuildHasherDefault, Hasher};

use fieldlake_sdk::{Column, Shape, Values};

use crate::{Tally, cells};

/// The distinct keys of a table so far.
#[derive(Default)]
pub struct Seen {
    /// Each key's first row in the table, by its hash or, if that is taken, the next free number.
    firsts: HashMap<u64, u64, BuildHasherDefault<Unhashed>>,
    /// The columns of earlier batches, each with the position of its first row.
    earlier: Vec<(u64, Vec<Column>)>,
}

impl Seen {
    /// The rows that repeat an earlier one, and for each that row's number, from 1. Rows that are
    /// out or lack a value take no part.
    pub fn repeats(
        &mut self,
        columns: &[&Column],
        rows: usize,
        tally: &Tally,
    ) -> Vec<(usize, u64)> {
        let complete = cells::complete(columns, rows);
        let active = (0..rows).filter(|&row| complete[row] && tally.keeps(row));
        let mut repeats = Vec::new();
        self.visit(columns, rows, tally.rows_in, active, |row, first| {
            repeats.push((row, first + 1))
        });
        if !tally.last {
            self.earlier.push((tally.rows_in, columns.iter().copied().cloned().collect()));
        }
        repeats
    }

    /// Calls `repeat` with each of the `active` rows that equals one visited before, and that one.
    /// Two missing values are equal.
    #[inline(never)]
    pub fn visit(
        &mut self,
        columns: &[&Column],
        rows: usize,
        start: u64,
        active: impl Iterator<Item = usize>,
        mut repeat: impl FnMut(usize, u64),
    ) {
        let mut hashes = vec![0; rows];
        columns.iter().for_each(|column| hash(column, &mut hashes));
        self.firsts.reserve(rows);
        for row in active {
            let same = |first: u64| match first.checked_sub(start) {
                Some(first) => Self::equal(columns, row, first as usize),
                None => {
                    let batch = self.earlier.partition_point(|(start, _)| *start <= first) - 1;
                    let (start, earlier) = &self.earlier[batch];
                    let first = (first - start) as usize;
                    columns.iter().zip(earlier).all(|(new, old)| new.key(row) == old.key(first))
                }
            };
            let mut hash = hashes[row];
            loop {
                match self.firsts.entry(hash) {
                    Entry::Vacant(free) => _ = free.insert(start + row as u64),
                    Entry::Occupied(first) if same(*first.get()) => repeat(row, *first.get()),
                    Entry::Occupied(_) => {
                        hash = hash.wrapping_add(1);
                        continue;
                    }
                }
                break;
            }
        }
    }

    pub fn equal(columns: &[&Column], one: usize, other: usize) -> bool {
        columns.iter().all(|column| match column.shape {
            Shape::Lists(_) => column.take(&[one]) == column.take(&[other]),
            _ => column.key(one) == column.key(other),
        })
    }
}

/// The `active` rows that have all these columns, in groups that agree in them, in the rows' order.
pub fn groups(columns: &[&Column], rows: usize, active: &dyn Fn(usize) -> bool) -> Vec<Vec<usize>> {
    let complete = cells::complete(columns, rows);
    let members: Vec<usize> = (0..rows).filter(|&row| complete[row] && active(row)).collect();
    if columns.is_empty() {
        return vec![members];
    }
    let mut links: Vec<usize> = (0..rows).collect();
    let link = |row: usize, first| links[row] = first as usize;
    Seen::default().visit(columns, rows, 0, members.iter().copied(), link);
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for row in members {
        // A group's first row comes first, and its link then becomes the group's number.
        if links[row] == row {
            links[row] = groups.len();
            groups.push(vec![row]);
        } else {
            groups[links[links[row]]].push(row);
        }
    }
    groups
}

#[inline(always)]
fn mix(hash: u64, word: u64) -> u64 {
    let mixed = (hash ^ word).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    mixed ^ mixed >> 32
}

/// Mixes each row's value into its hash. A missing value leaves the hash as it is, as does a whole
/// column of no type, which is the same thing in another batch.
fn hash(column: &Column, hashes: &mut [u64]) {
    #[inline(always)]
    fn each<T: Copy>(hashes: &mut [u64], column: &Column, values: &[T], word: impl Fn(T) -> u64) {
        for (byte, (hashes, values)) in hashes.chunks_mut(8).zip(values.chunks(8)).enumerate() {
            let mut bits = column.present.as_ref().map_or(0xFF, |bits| bits[byte]);
            for (hash, &value) in hashes.iter_mut().zip(values) {
                let word = word(value);
                *hash = if (bits & 1 == 1) & (word != NO_WORD) { mix(*hash, word) } else { *hash };
                bits >>= 1;
            }
        }
    }
    const NO_WORD: u64 = u64::MAX;
    // NaN is missing, and the two zeros are one value.
    let float = |value: f64| match value {
        0.0 => 0,
        _ if value.is_nan() => NO_WORD,
        _ => value.to_bits(),
    };
    match &column.values {
        _ if column.shape != Shape::Scalar => {}
        Values::Unknown => {}
        Values::Boolean(values) => each(hashes, column, values, |it| u64::from(it) + 1),
        Values::Int8(values) => each(hashes, column, values, |it| it as u64),
        Values::Int16(values) => each(hashes, column, values, |it| it as u64),
        Values::Int32(values) | Values::Date(values) => {
            each(hashes, column, values, |it| it as u64)
        }
        Values::Int64(values) | Values::Instant(values) | Values::LocalTime(values) => {
            each(hashes, column, values, |it| it as u64);
        }
        Values::Uint64(values) => each(hashes, column, values, |it| it),
        Values::Float32(values) => each(hashes, column, values, |it| float(it.into())),
        Values::Float64(values) => each(hashes, column, values, float),
        Values::Text(items) | Values::Binary(items) => {
            let mut start = 0;
            for (row, (hash, &end)) in hashes.iter_mut().zip(&items.ends).enumerate() {
                if column.present.is_none() || column.is_present(row) {
                    let (words, rest) = items.bytes[start..end as usize].as_chunks();
                    let rest = rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte));
                    let words = words.iter().map(|&word| u64::from_le_bytes(word));
                    *hash = mix(words.fold(*hash, mix), rest);
                }
                start = end as usize;
            }
        }
    }
}

/// For keys that are hashes already.
#[derive(Default)]
struct Unhashed(u64);

impl Hasher for Unhashed {
    fn finish(&self) -> u64 {
        self.0
    }

    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.iter().fold(self.0, |hash, &byte| mix(hash, byte.into()));
    }

    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
}
