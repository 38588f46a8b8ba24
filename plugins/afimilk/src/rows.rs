//! What all of the decoder's tables have: a key, and zeros that mean no reading.

use fieldlake_sdk::{Column, Heading, Output, Role, Values};

pub fn declare(table: &str, within_day: Option<&str>, newest_by: &str, output: &mut Output) {
    let key = ["cow", "date"].into_iter().chain(within_day).map(String::from).collect();
    let newest_by = Some(newest_by.into());
    output.declare(Heading { key, newest_by, ..Heading::new(table, Role::Data) });
}

/// Makes a column's zeros missing.
pub fn drop_zeros(column: &mut Column) {
    let Values::Float64(values) = &column.values else { return };
    if values.contains(&0.0) {
        let present = column.present.get_or_insert_with(|| vec![0xFF; values.len().div_ceil(8)]);
        for (bits, values) in present.iter_mut().zip(values.chunks(8)) {
            *bits &= values.iter().rev().fold(0, |bits, &it| bits << 1 | u8::from(it != 0.0));
        }
    }
}
