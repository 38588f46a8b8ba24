//! Measures of the middle and the spread that a few wild values do not move.

/// Fewer values say too little about their spread.
const SMALLEST_GROUP: usize = 5;

/// Turns a float's bits into an integer in the same order, and back. Integers compare faster.
fn rank(bits: i64) -> i64 {
    bits ^ ((bits >> 63) & i64::MAX)
}

/// NaN if there are no values.
#[inline(never)]
pub fn median(values: &[f64]) -> f64 {
    let count = values.len();
    if count == 0 {
        return f64::NAN;
    }
    let mut ranks: Vec<i64> = values.iter().map(|value| rank(value.to_bits() as i64)).collect();
    let value = |ranked: i64| f64::from_bits(rank(ranked) as u64);
    let (lower, &mut upper, _) = ranks.select_nth_unstable(count / 2);
    match lower.iter().max() {
        Some(&lower) if count.is_multiple_of(2) => value(lower).midpoint(value(upper)),
        _ => value(upper),
    }
}

/// The median, and a spread that for normal values is their standard deviation.
pub fn middle_and_spread(mut values: Vec<f64>) -> Option<(f64, f64)> {
    if values.len() < SMALLEST_GROUP {
        return None;
    }
    let middle = median(&values);
    values.iter_mut().for_each(|value| *value = (*value - middle).abs());
    let spread = 1.4826 * median(&values);
    let mean = || values.iter().sum::<f64>() / values.len() as f64;
    Some((middle, if spread > 0.0 { spread } else { 1.2533 * mean() }))
}
