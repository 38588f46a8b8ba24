//! Numbers the distinct values of a column in the order that they first come.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

/// Room for every step of a 16-bit converter, twice over.
const MAX_VALUES: usize = 1 << 17;
/// Slots for each value. Sparse, so that nearly every look-up ends at its first slot.
const SPREAD: usize = 4;
/// Values looked up together.
const BLOCK: usize = 256;

/// Random, so that no file can be made to collide. The numbering does not depend on it.
static SEED: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(0));

#[derive(Default)]
pub struct Dictionary {
    pub values: Vec<i64>,
    /// An index into `values` plus one, or zero. Their count is a power of two.
    slots: Vec<u32>,
}

/// The top bits of a product with the golden ratio, which spread a converter's even steps evenly.
fn first_slot(value: i64, seed: u64, slots: usize) -> usize {
    ((value as u64 ^ seed).wrapping_mul(0x9E37_79B9_7F4A_7C15)
        >> (u64::BITS - slots.trailing_zeros())) as usize
}

impl Dictionary {
    pub fn is_full(&self) -> bool {
        self.values.len() >= MAX_VALUES
    }

    pub fn memory(&self) -> usize {
        8 * self.values.capacity() + 4 * self.slots.len()
    }

    /// Appends each value's index, adding those that are new.
    pub fn look_up(&mut self, batch: &[i64], indexes: &mut Vec<u32>) {
        let seed = *SEED;
        for block in batch.chunks(BLOCK) {
            self.reserve(block.len(), seed);
            // Guessing is a loop of its own, so that the processor waits for many slots at once.
            let (start, slots) = (indexes.len(), &self.slots[..]);
            indexes.extend(
                block
                    .iter()
                    .map(|&value| slots[first_slot(value, seed, slots.len())].wrapping_sub(1)),
            );
            // So is checking, and it takes no branch that depends on what it waits for.
            let (guesses, mut wrong, mut count) = (&mut indexes[start..], [0; BLOCK], 0);
            let known = if self.values.is_empty() { &[0] } else { &self.values[..] };
            for (nth, (&guess, &value)) in guesses.iter().zip(block).enumerate() {
                let guessed = known[(guess as usize).min(known.len() - 1)];
                wrong[count % BLOCK] = nth as u16;
                count += usize::from((guessed != value) | (guess == u32::MAX));
            }
            for nth in wrong[..count].iter().map(|&nth| usize::from(nth)) {
                guesses[nth] = self.find_or_add(block[nth], seed);
            }
        }
    }

    #[inline]
    fn find_or_add(&mut self, value: i64, seed: u64) -> u32 {
        let mut slot = first_slot(value, seed, self.slots.len());
        while let Some(index) = self.slots[slot].checked_sub(1) {
            if self.values[index as usize] == value {
                return index;
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        self.values.push(value);
        self.slots[slot] = self.values.len() as u32;
        self.slots[slot] - 1
    }

    fn reserve(&mut self, more: usize, seed: u64) {
        let wanted = SPREAD * (self.values.len() + more);
        if wanted > self.slots.len() {
            self.slots = vec![0; wanted.next_power_of_two()];
            for (&value, number) in self.values.iter().zip(1..) {
                let mut slot = first_slot(value, seed, self.slots.len());
                while self.slots[slot] != 0 {
                    slot = (slot + 1) & (self.slots.len() - 1);
                }
                self.slots[slot] = number;
            }
        }
    }
}
