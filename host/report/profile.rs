//! What is in a column, from one pass in bounded memory. Counts of missing values, extremes and
//! histograms are exact. The rest is exact up to a size, and says when it is an estimate.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasherDefault, Hasher};

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray};
use arrow::datatypes::{DataType, Decimal128Type, Int64Type};
use xxhash_rust::xxh3::xxh3_64;

use super::bins::Bins;
use super::chart::Scale;
use super::values::{self, Sort};
use super::words;

/// How many different values are counted exactly. Past it, the error is about 1%.
const DISTINCT: usize = 1 << 14;
/// How many values give an exact median. Past it, a sample of at least half as many does.
const SAMPLE: usize = 1 << 16;
const LABELS: usize = 1 << 12;
const LABEL_CHARS: usize = 60;

/// For keys that are hashes already.
#[derive(Default)]
struct Unhashed(u64);

impl Hasher for Unhashed {
    fn write(&mut self, _: &[u8]) {
        unreachable!("the keys are u64");
    }

    /// Sampling zeroes the high bits, which a hash table also uses.
    fn write_u64(&mut self, hash: u64) {
        self.0 = hash ^ (hash << 32);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

fn hash(bits: u64) -> u64 {
    xxh3_64(&bits.to_le_bytes())
}

/// Keeps the hashes that start with `level` zero bits: one in 2^level of the different values.
#[derive(Default)]
struct Distinct {
    hashes: HashSet<u64, BuildHasherDefault<Unhashed>>,
    level: u32,
}

impl Distinct {
    fn add(&mut self, hash: u64) {
        if hash.leading_zeros() >= self.level && self.hashes.insert(hash) {
            while self.hashes.len() > DISTINCT {
                self.level += 1;
                self.hashes.retain(|hash| hash.leading_zeros() >= self.level);
            }
        }
    }
}

pub struct Estimate<T> {
    pub value: T,
    pub exact: bool,
}

pub struct Measures {
    pub scale: Scale,
    pub bins: Bins,
    /// One in 2^level of the values, each after the leading zeros of its row number's hash.
    sample: Vec<(u32, f64)>,
    level: u32,
}

impl Measures {
    fn add(&mut self, values: &[f64], first_row: u64) {
        self.bins.add(values);
        for (row, &value) in (first_row..).zip(values).filter(|(_, value)| !value.is_nan()) {
            let rank = hash(row).leading_zeros();
            if rank >= self.level {
                self.sample.push((rank, value));
            }
            if self.sample.len() > SAMPLE {
                self.level += 1;
                self.sample.retain(|(rank, _)| *rank >= self.level);
            }
        }
    }

    pub fn median(&self) -> Option<Estimate<f64>> {
        let mut values: Vec<f64> = self.sample.iter().map(|(_, value)| *value).collect();
        let middles = [values.len().checked_sub(1)? / 2, values.len() / 2];
        let [low, high] = middles.map(|nth| *values.select_nth_unstable_by(nth, f64::total_cmp).1);
        Some(Estimate { value: low.midpoint(high), exact: self.level == 0 })
    }
}

/// Misra and Gries's summary: when it is full, every count goes down by one.
#[derive(Default)]
pub struct Labels {
    counts: HashMap<u64, (u64, String), BuildHasherDefault<Unhashed>>,
    lowered: bool,
}

impl Labels {
    fn add(&mut self, hash: u64, label: &str) {
        self.counts.entry(hash).or_insert_with(|| (0, words::clip(label, LABEL_CHARS))).0 += 1;
        if self.counts.len() > LABELS {
            self.lowered = true;
            self.counts.retain(|_, (count, _)| {
                *count -= 1;
                *count > 0
            });
        }
    }

    /// A count that is not exact is too low.
    pub fn commonest(&self, most: usize) -> Estimate<Vec<(u64, &str)>> {
        let mut value: Vec<_> = self.counts.values().map(|(n, label)| (*n, &**label)).collect();
        value.sort_by_key(|&(count, label)| (std::cmp::Reverse(count), label));
        value.truncate(most);
        Estimate { value, exact: !self.lowered }
    }
}

pub enum Values {
    Measures(Measures),
    Labels(Labels),
}

pub struct Profile {
    pub rows: u64,
    pub missing: u64,
    /// NaN and infinite values, which the other figures leave out.
    pub not_finite: u64,
    distinct: Distinct,
    pub values: Values,
}

impl Profile {
    /// `None` for a type whose contents are not read.
    pub fn new(kind: &DataType) -> Option<Self> {
        let values = match Sort::of(kind) {
            Sort::Opaque => return None,
            Sort::Label => Values::Labels(Labels::default()),
            Sort::Measure(scale) => {
                let bins = Bins::new(scale.clone());
                Values::Measures(Measures { scale, bins, sample: Vec::new(), level: 0 })
            }
        };
        Some(Self { rows: 0, missing: 0, not_finite: 0, distinct: Distinct::default(), values })
    }

    pub fn add(&mut self, column: &ArrayRef) -> Result<()> {
        self.missing += column.logical_null_count() as u64;
        let rows_before = self.rows;
        self.rows += column.len() as u64;
        match &mut self.values {
            Values::Labels(labels) => {
                for label in values::labels(column)?.iter().flatten() {
                    let hash = xxh3_64(label.as_bytes());
                    self.distinct.add(hash);
                    labels.add(hash, label);
                }
            }
            Values::Measures(measures) => {
                let positions = values::positions(column)?;
                measures.add(&positions, rows_before);
                self.not_finite = self.rows - self.missing - measures.bins.total;
                let add = |bits: u64| self.distinct.add(hash(bits));
                // Long whole numbers that differ may be the same float.
                if let Some(whole) = column.as_primitive_opt::<Int64Type>() {
                    whole.iter().flatten().map(|value| value as u64).for_each(add);
                } else if let Some(whole) = column.as_primitive_opt::<Decimal128Type>() {
                    whole.iter().flatten().map(|value| value as u64).for_each(add);
                } else {
                    positions.iter().filter(|x| !x.is_nan()).map(|x| x.to_bits()).for_each(add);
                }
            }
        }
        Ok(())
    }

    pub fn distinct(&self) -> Estimate<u64> {
        let Distinct { hashes, level } = &self.distinct;
        let present = self.rows - self.missing - self.not_finite;
        Estimate { value: ((hashes.len() as u64) << level).min(present), exact: *level == 0 }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow::array::{Int64Array, StringArray};

    use super::*;

    fn profile(column: ArrayRef) -> Profile {
        let mut profile = Profile::new(column.data_type()).unwrap();
        profile.add(&column).unwrap();
        profile
    }

    #[test]
    fn a_long_column_gets_close_estimates_that_say_so() {
        let values = (0..200_000).map(|row| if row == 7 { i64::MAX } else { row / 2 });
        let profile = profile(Arc::new(Int64Array::from_iter_values(values)));
        let Values::Measures(measures) = &profile.values else { panic!() };
        let (median, distinct) = (measures.median().unwrap(), profile.distinct());
        assert!(!median.exact && (49_000.0..51_000.0).contains(&median.value));
        assert!(!distinct.exact && (97_000..103_000).contains(&distinct.value));
    }

    #[test]
    fn a_common_label_is_found_after_many_rare_ones() {
        let labels = (0..12_000).map(|row| if row < 10_000 { row } else { -1 }.to_string());
        let profile = profile(Arc::new(StringArray::from_iter_values(labels)));
        let Values::Labels(labels) = &profile.values else { panic!() };
        assert_eq!(labels.commonest(1).value, [(2000, "-1")]);
        assert_eq!(profile.distinct().value, 10_001);
    }
}
