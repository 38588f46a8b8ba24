//! Numbers that look like missing-value markers: a run of nines or -1, far from all others.

use fieldlake_sdk::Values;

/// A column's two lowest and two highest distinct values, the most extreme first.
pub struct Extremes {
    low: [f64; 2],
    high: [f64; 2],
}

impl Default for Extremes {
    fn default() -> Self {
        Self { low: [f64::INFINITY; 2], high: [f64::NEG_INFINITY; 2] }
    }
}

impl Extremes {
    pub fn add(&mut self, values: &Values) {
        match values {
            Values::Int32(values) => self.add_all(values),
            Values::Float64(values) => self.add_all(values),
            _ => {}
        }
    }

    fn add_all<T: Copy + Into<f64>>(&mut self, values: &[T]) {
        let Self { mut low, mut high } = *self;
        for value in values.iter().map(|&value| value.into()) {
            // Not `&&`: the extremes themselves may be common, and no branch should depend on them.
            if (value < low[1]) & (value != low[0]) {
                low = if value < low[0] { [value, low[0]] } else { [low[0], value] };
            }
            if (value > high[1]) & (value != high[0]) {
                high = if value > high[0] { [value, high[0]] } else { [high[0], value] };
            }
        }
        *self = Self { low, high };
    }

    pub fn markers(&self) -> impl Iterator<Item = f64> {
        let is_nines = |value: f64| {
            let digits = value.abs().to_string();
            digits.len() > 2 - usize::from(value < 0.0)
                && digits.starts_with("99")
                && digits.bytes().all(|byte| matches!(byte, b'9' | b'.'))
        };
        let Self { low: [lowest, low], high: [highest, high] } = *self;
        let below = lowest == -1.0 && low >= 0.0 && highest > 1.0
            || lowest <= -99.0 && low > lowest / 2.0 && is_nines(lowest);
        let above = highest >= 999.0 && high < highest / 2.0 && is_nines(highest);
        below.then_some(lowest).into_iter().chain(above.then_some(highest))
    }
}
