//! Which rows have the same values in some columns. Hashes find them, and the values decide.

use fieldlake_sdk::{Column, Shape, Values};

use crate::{Tally, cells};

/// The distinct keys of a table so far.
#[derive(Default)]
pub struct Seen {
    /// Each key's hash, and its first row in the table.
    firsts: Vec<(u64, u64)>,
    /// An index into `firsts` plus one, or zero. Their count is a power of two.
    slots: Vec<u32>,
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
        self.reserve(rows);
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
            let is_first = |(hash, first)| hash == hashes[row] && same(first);
            let slot = search(&self.slots, hashes[row], |nth| is_first(self.firsts[nth]));
            match self.slots[slot].checked_sub(1) {
                Some(nth) => repeat(row, self.firsts[nth as usize].1),
                None => {
                    self.firsts.push((hashes[row], start + row as u64));
                    self.slots[slot] = self.firsts.len() as u32;
                }
            }
        }
    }

    /// Slots stay sparse, so that nearly every search ends at its first.
    fn reserve(&mut self, more: usize) {
        self.firsts.reserve(more);
        let wanted = 3 * (self.firsts.len() + more);
        if wanted > self.slots.len() {
            self.slots = vec![0; wanted.next_power_of_two()];
            for (&(hash, _), number) in self.firsts.iter().zip(1..) {
                let free = search(&self.slots, hash, |_| false);
                self.slots[free] = number;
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

/// The first slot for a hash that is free, or whose index is the `wanted` one.
#[inline(always)]
fn search(slots: &[u32], hash: u64, wanted: impl Fn(usize) -> bool) -> usize {
    let mut slot = (((hash >> 32) * slots.len() as u64) >> 32) as usize;
    while slots[slot] != 0 && !wanted(slots[slot] as usize - 1) {
        slot = (slot + 1) & (slots.len() - 1);
    }
    slot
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
    /// Mixes all rows with no look at their presence, and then undoes that for the `gaps`.
    #[inline(always)]
    fn each<T: Copy>(hashes: &mut [u64], column: &Column, values: &[T], word: impl Fn(T) -> u64) {
        let gaps = cells::gaps(column, hashes.len());
        let before: Vec<u64> = gaps.iter().map(|&row| hashes[row]).collect();
        // In blocks, since each turn of a loop looks for an interrupt.
        let (value_blocks, last_values) = values[..hashes.len()].as_chunks::<8>();
        let (blocks, rest) = hashes.as_chunks_mut::<8>();
        let mix_all = |hashes: &mut [u64], values: &[T]| {
            hashes.iter_mut().zip(values).for_each(|(hash, &value)| *hash = mix(*hash, word(value)))
        };
        blocks.iter_mut().zip(value_blocks).for_each(|(hashes, values)| mix_all(hashes, values));
        mix_all(rest, last_values);
        gaps.into_iter().zip(before).for_each(|(row, hash)| hashes[row] = hash);
    }
    // The two zeros are one value.
    let float = |value: f64| value.to_bits() * u64::from(value.to_bits() << 1 != 0);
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
