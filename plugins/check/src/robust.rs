//! Measures of the middle and the spread that a few wild values do not move.

/// Fewer values say too little about their spread.
const SMALLEST_GROUP: usize = 5;

/// It reorders the values. NaN if there are none.
pub fn median(values: &mut [f64]) -> f64 {
    let count = values.len();
    if count == 0 {
        return f64::NAN;
    }
    let (lower, &mut upper, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    match lower.iter().copied().max_by(f64::total_cmp) {
        Some(lower) if count.is_multiple_of(2) => lower.midpoint(upper),
        _ => upper,
    }
}

/// The median, and a spread that for normal values is their standard deviation.
pub fn middle_and_spread(mut values: Vec<f64>) -> Option<(f64, f64)> {
    if values.len() < SMALLEST_GROUP {
        return None;
    }
    let middle = median(&mut values);
    values.iter_mut().for_each(|value| *value = (*value - middle).abs());
    let spread = 1.4826 * median(&mut values);
    let mean = || values.iter().sum::<f64>() / values.len() as f64;
    Some((middle, if spread > 0.0 { spread } else { 1.2533 * mean() }))
}
