//! The byte layouts of Parquet's encodings: PLAIN, the RLE and bit-packing hybrid, and
//! DELTA_BINARY_PACKED.

use arrow::buffer::NullBuffer;

/// Differences come in blocks, each of a few miniblocks with a bit width of their own.
const BLOCK: usize = 128;
const MINIBLOCKS: usize = 4;
/// Indexes in one bit-packed run; readers unpack a whole run at a time.
const RUN: usize = 4096;

fn varint(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

fn zigzag(value: i64, out: &mut Vec<u8>) {
    varint(((value << 1) ^ (value >> 63)) as u64, out);
}

fn width(value: u64) -> u32 {
    u64::BITS - value.leading_zeros()
}

/// Lays values of `width` bits end to end, lowest bit first, with zeros up to `count` of them.
fn pack<T: Copy + Into<u64>>(values: &[T], count: usize, width: u32, out: &mut Vec<u8>) {
    let end = out.len() + count * width as usize / 8;
    out.reserve(end + 8 - out.len());
    let (mut word, mut filled) = (0, 0);
    for value in values.iter().map(|&value| value.into()) {
        word |= value << filled;
        filled += width;
        if filled >= u64::BITS {
            out.extend(word.to_le_bytes());
            filled -= u64::BITS;
            word = value.unbounded_shr(width - filled);
        }
    }
    out.extend(word.to_le_bytes());
    out.resize(end, 0);
}

pub fn plain(values: &[i64], narrow: bool, out: &mut Vec<u8>) {
    if narrow {
        out.extend(values.iter().flat_map(|&value| (value as i32).to_le_bytes()));
    } else {
        out.extend(values.iter().flat_map(|value| value.to_le_bytes()));
    }
}

/// A text or a binary value, after its length.
pub fn sized(value: &[u8], out: &mut Vec<u8>) {
    out.extend((value.len() as u32).to_le_bytes());
    out.extend_from_slice(value);
}

/// Which of a page's rows have a value: their length in bytes, then one run of ones or of bits.
pub fn definition_levels(rows: usize, nulls: Option<&NullBuffer>, out: &mut Vec<u8>) {
    let mut run = Vec::new();
    match nulls {
        None => {
            varint((rows as u64) << 1, &mut run);
            run.push(1);
        }
        Some(nulls) => {
            varint((rows.div_ceil(8) as u64) << 1 | 1, &mut run);
            run.extend(&nulls.inner().sliced()[..rows.div_ceil(8)]);
        }
    }
    out.extend((run.len() as u32).to_le_bytes());
    out.extend(run);
}

pub fn indexes(indexes: &[u32], dictionary_size: usize, out: &mut Vec<u8>) {
    let width = width(dictionary_size.saturating_sub(1) as u64).max(1);
    out.push(width as u8);
    for run in indexes.chunks(RUN) {
        varint((run.len().div_ceil(8) as u64) << 1 | 1, out);
        pack(run, run.len().next_multiple_of(8), width, out);
    }
}

/// One page of integers, as the difference of each from the one before.
pub struct Differences {
    /// Whether they are of 32 bits, at which their differences then wrap round.
    narrow: bool,
    count: u64,
    first: i64,
    last: i64,
    waiting: Vec<i64>,
    blocks: Vec<u8>,
}

impl Differences {
    pub fn new(narrow: bool) -> Self {
        Self { narrow, count: 0, first: 0, last: 0, waiting: Vec::new(), blocks: Vec::new() }
    }

    pub fn memory(&self) -> usize {
        8 * self.waiting.capacity() + self.blocks.capacity()
    }

    pub fn add(&mut self, mut values: &[i64]) {
        let count = self.count;
        self.count += values.len() as u64;
        if count == 0
            && let Some(&first) = values.split_off_first()
        {
            (self.first, self.last) = (first, first);
        }
        while !values.is_empty() {
            let (now, later) = values.split_at(values.len().min(BLOCK - self.waiting.len()));
            self.waiting.push(now[0].wrapping_sub(self.last));
            self.waiting.extend(
                now[1..].iter().zip(now).map(|(value, before)| value.wrapping_sub(*before)),
            );
            (self.last, values) = (now[now.len() - 1], later);
            if self.waiting.len() == BLOCK {
                self.end_block();
            }
        }
    }

    fn end_block(&mut self) {
        let Some(&step) = self.waiting.first() else { return };
        let wrap = |step: i64| if self.narrow { (step as i32).into() } else { step };
        // A clock or a counter takes the same step throughout, which needs no bits.
        if self.waiting.iter().fold(0, |differing, other| differing | (other ^ step)) == 0 {
            zigzag(wrap(step), &mut self.blocks);
            self.blocks.extend([0; MINIBLOCKS]);
        } else {
            let least = self.waiting.iter().map(|&step| wrap(step)).fold(i64::MAX, i64::min);
            let mut excess = [0; BLOCK];
            excess
                .iter_mut()
                .zip(&self.waiting)
                .for_each(|(excess, &step)| *excess = wrap(step).abs_diff(least));
            let miniblocks = excess.as_chunks::<{ BLOCK / MINIBLOCKS }>().0;
            let widths: [u32; MINIBLOCKS] = std::array::from_fn(|index| {
                width(miniblocks[index].iter().fold(0, |all, one| all | one))
            });
            zigzag(least, &mut self.blocks);
            self.blocks.extend(widths.map(|width| width as u8));
            for (miniblock, width) in miniblocks.iter().zip(widths).filter(|(_, width)| *width > 0)
            {
                pack(miniblock, miniblock.len(), width, &mut self.blocks);
            }
        }
        self.waiting.clear();
    }

    /// Writes the page, and starts the next.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.end_block();
        [BLOCK as u64, MINIBLOCKS as u64, self.count]
            .into_iter()
            .for_each(|field| varint(field, out));
        zigzag(self.first, out);
        out.append(&mut self.blocks);
        self.count = 0;
    }
}
