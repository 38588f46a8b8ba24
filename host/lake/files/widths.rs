//! How large a column's values get, so that a reader of camera frames takes a few rows at a time
//! where a reader of numbers takes thousands.

use std::collections::BTreeMap;

use arrow::array::{Array, AsArray};
use arrow::datatypes::DataType;

use super::DataFile;

pub const BATCH_ROWS: usize = 8192;
const BATCH_BYTES: u64 = 16 << 20;

/// The bytes of the longest value of each column that can make a batch too large.
pub type Widths = BTreeMap<String, u64>;

pub fn note(widths: &mut Widths, column: &str, array: &dyn Array) {
    let longest = ends(array).windows(2).map(|pair| pair[1] - pair[0]).max().unwrap_or(0);
    if longest > BATCH_BYTES / BATCH_ROWS as u64 {
        let noted = widths.entry(column.into()).or_default();
        *noted = longest.max(*noted);
    }
}

/// Where each text, binary or list starts and stops, in bytes. An item of a fixed size counts as
/// eight, so that widening a column changes nothing here.
fn ends(array: &dyn Array) -> Vec<u64> {
    let widen = |offsets: &[i32]| offsets.iter().map(|&end| end as u64).collect();
    match array.data_type() {
        DataType::Utf8 => widen(array.as_string::<i32>().offsets()),
        DataType::Binary => widen(array.as_binary::<i32>().offsets()),
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            let items = ends(list.values());
            let byte = |&end: &i32| items.get(end as usize).copied().unwrap_or(8 * end as u64);
            list.offsets().iter().map(byte).collect()
        }
        _ => Vec::new(),
    }
}

/// How many rows of these columns make a batch. It depends on the rows alone, and not on which of
/// the files they lie in.
pub fn batch_rows<'a>(files: &[DataFile], columns: impl IntoIterator<Item = &'a str>) -> usize {
    let widest = |column| files.iter().filter_map(|file| file.widths.get(column)).max();
    let row: u64 = columns.into_iter().filter_map(widest).sum();
    ((BATCH_BYTES / row.max(1)) as usize).clamp(1, BATCH_ROWS)
}
