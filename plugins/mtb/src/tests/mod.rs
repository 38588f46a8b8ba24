//! The decoder on synthetic files.

mod awinda;
mod exports;
mod mti;

use fieldlake_sdk::testing::{self, Recording};
use fieldlake_sdk::{Problem, Value};

use crate::Mtb;

const START: &str = "2024-03-02 11:01:09";

fn decode(bytes: impl AsRef<[u8]>) -> Recording {
    testing::decode::<Mtb>("file", bytes.as_ref(), "{}").unwrap()
}

fn refusal(bytes: impl AsRef<[u8]>) -> Problem {
    testing::decode::<Mtb>("file", bytes.as_ref(), "{}").unwrap_err()
}

fn warnings(output: &Recording) -> Vec<&str> {
    output.warnings.iter().map(|warning| &*warning.code).collect()
}

/// A column that has no missing values.
fn full<'a, T: Value + ?Sized>(output: &'a Recording, table: &str, name: &str) -> Vec<T::Item<'a>> {
    output.column::<T>(table, name).into_iter().map(Option::unwrap).collect()
}

/// Decodes many damaged copies. Each may fail, and none may panic.
fn survives_damage(bytes: &[u8]) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut delivered = 0;
    for _ in 0..300 {
        let mut bytes = bytes[..random.usize(bytes.len() / 2..=bytes.len())].to_vec();
        for _ in 0..random.usize(..4) {
            // Swapping two bytes keeps a checksum right, so the damage reaches the payload's reader.
            let place = random.usize(..bytes.len() - 9);
            bytes.swap(place, place + random.usize(1..9));
        }
        delivered += usize::from(testing::decode::<Mtb>("file", &bytes, "{}").is_ok());
    }
    assert!(delivered > 30);
}
