//! Which quantities of an input are `float32`: those that it stores in no other format.
//!
//! A column keeps its first type, and a device can change its number format at any packet. So a log
//! is read through once before any row is made.

use fieldlake_sdk::Input;

use crate::quantity::{self, SLOTS};
use crate::{log, mti, snapshot, xbus};

pub struct Precision {
    /// By a quantity's first slot.
    single: [bool; SLOTS],
    /// Whether the input is a log that has no Awinda snapshot.
    pub is_of_plain_log: bool,
}

impl Precision {
    /// For decimal text, and for all that is worked out from an Awinda's integrals.
    pub const DOUBLE: Self = Self { single: [false; SLOTS], is_of_plain_log: false };

    pub fn of_log(input: &mut Input) -> Self {
        // For each slot, a bit for each number format that it came in.
        let mut formats = [0u8; SLOTS];
        let scanned = xbus::scan(input, |message| {
            let items = xbus::items(if message.id == log::DATA { message.payload } else { &[] });
            for (id, _) in items.map_while(|item| item) {
                match quantity::by_id(id) {
                    Some((_, slot)) => formats[slot] |= 1 << (id & 3),
                    None if id & !1 == snapshot::DATA_ID => return Err(()),
                    None => {}
                }
            }
            Ok(())
        });
        if scanned.is_err() {
            return Self::DOUBLE;
        }
        let mut single = [false; SLOTS];
        for (quantity, slot) in quantity::slotted() {
            // Pressure is an integer of 32 bits.
            single[slot] = formats[slot] <= 1
                && quantity.is_measured()
                && quantity.id.is_some_and(|id| id != mti::PRESSURE);
        }
        // Angles that are worked out would lose up to 8e-6 of a degree.
        single[const { quantity::EULER.slot() }] &= formats[const { quantity::QUAT.slot() }]
            | formats[const { quantity::MATRIX.slot() }]
            == 0;
        Self { single, is_of_plain_log: true }
    }

    pub fn is_single(&self, slot: usize) -> bool {
        self.single[slot]
    }
}
