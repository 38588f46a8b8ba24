//! What all of the decoder's tables have: a key, cows' numbers, and zeros that mean no reading.

use fieldlake_sdk::{Column, Heading, Output, Role, Values};

pub fn declare(table: &str, within_day: Option<&str>, newest_by: &str, output: &mut Output) {
    let key = ["cow", "date"].into_iter().chain(within_day).map(String::from).collect();
    let newest_by = Some(newest_by.into());
    output.declare(Heading { key, newest_by, ..Heading::new(table, Role::Data) });
}

/// A number without leading zeros or a fraction of zeros. Any other name stays as it is.
pub fn cow(cell: &[u8]) -> &[u8] {
    let digits = cell.iter().take_while(|byte| byte.is_ascii_digit()).count();
    let whole = match &cell[digits..] {
        [] => true,
        // Three zeros would be thousands.
        fraction => matches!(fraction, [b'.' | b',', b'0'] | [b'.' | b',', b'0', b'0']),
    };
    if digits == 0 || !whole {
        return cell;
    }
    &cell[cell[..digits - 1].iter().take_while(|&&byte| byte == b'0').count()..digits]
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
