//! Features that are sorted once, so that any set of rows is put in order without comparing.

use linfa::dataset::Records;
use ndarray::{Array2, ArrayView1};

pub struct Ranked {
    pub values: Array2<f64>,
    pub features: Vec<Ranking>,
}

/// All rows in the order of one feature.
pub struct Ranking {
    /// Where each row is in `entries`.
    pub places: Vec<u32>,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub row: u32,
    /// Equal for equal values.
    pub rank: u32,
}

impl Ranked {
    pub fn new(values: Array2<f64>) -> Self {
        Self { features: values.columns().into_iter().map(Ranking::new).collect(), values }
    }
}

impl Records for Ranked {
    type Elem = f64;

    fn nsamples(&self) -> usize {
        self.values.nrows()
    }

    fn nfeatures(&self) -> usize {
        self.values.ncols()
    }
}

impl Ranking {
    fn new(values: ArrayView1<f64>) -> Self {
        let mut sorted: Vec<(f64, u32)> = values.iter().copied().zip(0..).collect();
        sorted.sort_by(|one, other| one.0.total_cmp(&other.0));
        let (mut places, mut entries) = (vec![0; sorted.len()], Vec::with_capacity(sorted.len()));
        for (equals, rank) in sorted.chunk_by(|one, other| one.0 == other.0).zip(0..) {
            for &(_, row) in equals {
                places[row as usize] = entries.len() as u32;
                entries.push(Entry { row, rank });
            }
        }
        Self { places, entries }
    }
}

/// Sorts rows by setting a bit at each one's place and reading the bits back.
pub struct Sorter {
    /// A bit for each place. All are clear between sorts.
    bits: Vec<u64>,
    /// A bit for each word of `bits` that is not zero, so that few rows cost little.
    words: Vec<u64>,
    places: Vec<u32>,
    sorted: Vec<Entry>,
}

/// Up to this many rows, comparing is quicker than bits.
const FEW: usize = 12;

/// Calls `visit` with the index of each set bit, counted from `64 * word`, and clears them.
#[inline]
fn drain(bits: &mut u64, word: usize, mut visit: impl FnMut(usize)) {
    let mut left = std::mem::take(bits);
    while left != 0 {
        visit(word * 64 + left.trailing_zeros() as usize);
        left &= left - 1;
    }
}

impl Sorter {
    pub fn new(rows: usize) -> Self {
        Self {
            bits: vec![0; rows.div_ceil(64)],
            words: vec![0; rows.div_ceil(64 * 64)],
            places: Vec::new(),
            sorted: vec![Entry::default(); rows],
        }
    }

    /// `rows` must all differ.
    pub fn sort(&mut self, ranking: &Ranking, rows: &[u32]) -> &[Entry] {
        let (bits, words) = (&mut self.bits[..], &mut self.words[..]);
        let (sorted, entries) = (&mut self.sorted[..rows.len()], &ranking.entries[..]);
        let places = rows.iter().map(|&row| ranking.places[row as usize]);
        if rows.len() <= FEW + words.len() / 8 {
            self.places.clear();
            self.places.extend(places);
            self.places.sort_unstable();
            for (entry, &place) in sorted.iter_mut().zip(&self.places) {
                *entry = entries[place as usize];
            }
            return sorted;
        }
        for place in places {
            let word = place as usize / 64;
            bits[word] |= 1 << (place % 64);
            words[word / 64] |= 1 << (word % 64);
        }
        let mut count = 0;
        for (index, occupied) in words.iter_mut().enumerate() {
            drain(occupied, index, |word| {
                drain(&mut bits[word], word, |place| {
                    sorted[count] = entries[place];
                    count += 1;
                });
            });
        }
        sorted
    }
}

#[test]
fn any_set_of_rows_is_sorted_as_by_comparing() {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f64> = (0..9000).map(|_| f64::from(random.i32(-900..900))).collect();
    let (ranking, mut sorter) = (Ranking::new(values[..].into()), Sorter::new(values.len()));
    for count in [1, 2, FEW, FEW + 1, 300, 9000, 64] {
        let mut rows = random.choose_multiple(0..9000, count);
        let found: Vec<u32> = sorter.sort(&ranking, &rows).iter().map(|entry| entry.row).collect();
        rows.sort_by_key(|&row| (values[row as usize] as i32, row));
        assert_eq!(found, rows);
    }
}
