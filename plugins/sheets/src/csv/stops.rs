//! Finding the bytes that end or quote a field, 64 at a time.

/// A bit for each byte that is the separator; a quote or a line end; and perhaps padding.
#[cfg(target_feature = "simd128")]
#[inline(always)]
fn classify(bytes: &[u8; 16], separator: u8) -> [u16; 3] {
    use std::arch::wasm32::*;
    let bytes = u128::from_le_bytes(*bytes);
    let bytes = u64x2(bytes as u64, (bytes >> 64) as u64);
    let is = |byte| u8x16_eq(bytes, u8x16_splat(byte));
    let others = v128_or(is(b'"'), v128_or(is(b'\n'), is(b'\r')));
    let loose = i8x16_lt(bytes, i8x16_splat(33));
    [u8x16_bitmask(is(separator)), u8x16_bitmask(others), u8x16_bitmask(loose)]
}

#[cfg(not(target_feature = "simd128"))]
fn classify(bytes: &[u8; 16], separator: u8) -> [u16; 3] {
    let bits = |is: &dyn Fn(u8) -> bool| {
        bytes.iter().rev().fold(0, |bits, &byte| bits << 1 | u16::from(is(byte)))
    };
    [bits(&|it| it == separator), bits(&|it| matches!(it, b'"' | b'\n' | b'\r')), bits(&may_pad)]
}

/// A space, a control character, or beyond ASCII.
#[inline(always)]
pub fn may_pad(byte: u8) -> bool {
    byte.cast_signed() < 33
}

/// The places of a text's separators, quotes and line ends.
pub struct Stops<'a> {
    text: &'a [u8],
    separator: u8,
    /// Where the block that the bits stand for ends.
    end: usize,
    /// The block's stops that are still to come.
    bits: u64,
    /// Its separators that have no padding on either side.
    tight: u64,
}

impl<'a> Stops<'a> {
    pub fn new(text: &'a [u8], separator: u8) -> Self {
        Self { text, separator, end: 0, bits: 0, tight: 0 }
    }

    #[inline(always)]
    fn next_block(&mut self) -> Option<()> {
        let rest = self.text.get(self.end..)?;
        let mut padded;
        let block = match rest.first_chunk::<64>() {
            Some(block) => block,
            None => {
                padded = [0; 64];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let (mut separators, mut others, mut loose) = (0, 0, 0);
        for (nth, bytes) in block.as_chunks().0.iter().enumerate() {
            let found = classify(bytes, self.separator);
            separators |= u64::from(found[0]) << (16 * nth);
            others |= u64::from(found[1]) << (16 * nth);
            loose |= u64::from(found[2]) << (16 * nth);
        }
        loose &= !separators;
        // The neighbours of a block's first and last bytes are not known here.
        self.tight = separators & !(loose << 1 | loose >> 1 | 1 << 63 | 1);
        self.bits = separators | others;
        self.end += 64;
        Some(())
    }

    /// Adds the cells from `start` on that need no trimming or unquoting, up to a row's last.
    /// Gives where the next starts.
    #[inline(never)]
    pub fn plain_cells(&mut self, start: usize, cells: &mut Vec<[u32; 2]>) -> usize {
        if self.text.get(start).is_none_or(|&byte| may_pad(byte)) {
            return start;
        }
        let mut start = start as u32;
        loop {
            let others = self.bits & !self.tight;
            let mut run = self.bits & !others & others.wrapping_sub(1);
            self.bits ^= run;
            let base = (self.end as u32).wrapping_sub(64);
            let (count, mut from) = (run.count_ones(), start);
            if count > 0 {
                start = base + 64 - run.leading_zeros();
            }
            cells.extend((0..count).map(move |_| {
                let end = base + run.trailing_zeros();
                run &= run - 1;
                [std::mem::replace(&mut from, end + 1), end]
            }));
            if self.bits != 0 || self.next_block().is_none() {
                return start as usize;
            }
        }
    }
}

impl Iterator for Stops<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.bits == 0 {
            self.next_block()?;
        }
        let place = self.end - 64 + self.bits.trailing_zeros() as usize;
        self.bits &= self.bits - 1;
        Some(place)
    }
}
