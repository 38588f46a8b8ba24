//! A batch of one quantity that a log stores as 32-bit floats.
//!
//! Its items are kept as they come, and parted into columns all at once.

/// A float of these bytes is NaN.
const MISSING: u8 = 0xFF;

/// Big-endian floats, row after row, up to the last row that has any.
#[derive(Clone, Default)]
pub struct Singles(Vec<u8>);

impl Singles {
    /// Of two items for one row, the second counts. All must have the same size.
    #[inline(always)]
    pub fn put(&mut self, row: usize, item: &[u8]) {
        if self.0.len() != row * item.len() {
            self.0.resize(row * item.len(), MISSING);
        }
        // A copy of unknown size is a call out of the sandbox.
        match item.len() {
            12 => self.0.extend_from_slice(&item[..12]),
            16 => self.0.extend_from_slice(&item[..16]),
            _ => self.0.extend_from_slice(item),
        }
    }

    /// A column for each of an item's `parts`, in which NaN is missing, or none if no item came.
    #[inline(never)]
    pub fn take(&mut self, rows: usize, parts: usize) -> Vec<Vec<f32>> {
        const BLOCK: usize = 8;
        if self.0.is_empty() {
            return Vec::new();
        }
        self.0.resize(4 * parts * rows.next_multiple_of(BLOCK), MISSING);
        let floats: &[[u8; 4]] = self.0.as_chunks().0;
        let column = |part: usize| {
            let blocks = floats.chunks_exact(BLOCK * parts).map(|block| {
                std::array::from_fn(|row| f32::from_be_bytes(block[row * parts + part]))
            });
            let mut values = blocks.collect::<Vec<[f32; BLOCK]>>().into_flattened();
            values.truncate(rows);
            values
        };
        let columns = (0..parts).map(column).collect();
        self.0.clear();
        columns
    }
}
