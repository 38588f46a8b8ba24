//! The decoder on synthetic files, run natively.

mod damage;
mod layouts;
mod random;
mod scales;
mod times;

use fieldlake_sdk::testing::Recording;
use fieldlake_sdk::{Result, Value};
use tdms_writer::{Segment, file};

fn try_decode(bytes: &[u8]) -> Result<Recording> {
    fieldlake_sdk::testing::decode::<crate::Tdms>("test.tdms", bytes, "{}")
}

fn decode(segments: impl IntoIterator<Item = Segment>) -> Recording {
    try_decode(&file(segments)).unwrap()
}

/// The values that a column of group `g` has, without the missing ones.
fn values<'a, T: Value + ?Sized>(output: &'a Recording, column: &str) -> Vec<T::Item<'a>> {
    output.column::<T>("g", column).into_iter().flatten().collect()
}

fn warnings(output: &Recording) -> Vec<&str> {
    output.warnings.iter().map(|warning| warning.code.as_str()).collect()
}
