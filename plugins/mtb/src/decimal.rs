//! Reads plain decimals, as MT Manager writes them, eight digits at a time.
//!
//! General parsers go digit by digit, and in the sandbox each turn of a loop checks the time limit.

const POWERS: [u64; 9] = [1, 10, 100, 1_000, 10_000, 100_000, 1_000_000, 10_000_000, 100_000_000];
/// Whole numbers up to this are exact as floats, so that one division rounds correctly.
const EXACT: u64 = 1 << 53;
const EACH_BYTE: u64 = u64::MAX / 0xFF;

/// The number at `start`, and where it stops: at most eight digits on each side of its point.
///
/// `None` says only that it is not that plain, or that the text is shorter than eight bytes.
#[inline(always)]
pub fn read(text: &[u8], start: usize, is_point: impl Fn(u8) -> bool) -> Option<(f64, usize)> {
    let is_negative = *text.get(start)? == b'-';
    let start = start + usize::from(is_negative);
    let (whole, count) = digits(text, start).filter(|(_, count)| *count > 0)?;
    let mut end = start + count;
    let (mut fraction, mut places) = (0, 0);
    if text.get(end).is_some_and(|&byte| is_point(byte)) {
        (fraction, places) = digits(text, end + 1)?;
        end += 1 + places;
    }
    let units = whole * POWERS[places] + fraction;
    let size = units as i64 as f64 / POWERS[places] as i64 as f64;
    (units <= EXACT).then_some((f64::from_bits(size.to_bits() | u64::from(is_negative) << 63), end))
}

/// The value of up to eight digits at `start`, and how many there are.
#[inline(always)]
fn digits(text: &[u8], start: usize) -> Option<(u64, usize)> {
    let from = start.min(text.len().checked_sub(8)?);
    let word = u64::from_le_bytes(*text[from..].first_chunk()?);
    let word = word.unbounded_shr(8 * (start - from) as u32) ^ (EACH_BYTE * u64::from(b'0'));
    // The top bit of each byte that is above 9.
    let others = (word.wrapping_add(EACH_BYTE * (0x7F - 9)) | word) & (EACH_BYTE * 0x80);
    let count = others.trailing_zeros() / 8;
    // Neighbours are joined: digits to pairs, pairs to fours, and those to one.
    let word = word.unbounded_shl(64 - 8 * count);
    let word = (word * 10 + (word >> 8)) & 0x00FF_00FF_00FF_00FF;
    let word = (word * 100 + (word >> 16)) & 0x0000_FFFF_0000_FFFF;
    Some(((word & 0xFFFF) * 10_000 + (word >> 32), count as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decimal_has_the_bits_that_the_standard_parser_gives() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let [whole, fraction]: [String; 2] = [1, 0]
                .map(|least| (0..random.usize(least..=8)).map(|_| random.digit(10)).collect());
            let point = if fraction.is_empty() && random.bool() { "" } else { "." };
            let number = format!("{}{whole}{point}{fraction}", ["", "-"][random.usize(..2)]);
            let after = ["", "\t", "/1", ":1", "é", ";12345678"][random.usize(..6)];
            let found = read(format!("1234567\t{number}{after}").as_bytes(), 8, |c| c == b'.');
            let is_exact = format!("{whole}{fraction}").parse::<u64>().unwrap() <= EXACT;
            let expected = (number.parse::<f64>().unwrap().to_bits(), 8 + number.len());
            let found = found.map(|(value, end)| (value.to_bits(), end));
            assert_eq!(found, is_exact.then_some(expected), "{number}");
        }
    }
}
