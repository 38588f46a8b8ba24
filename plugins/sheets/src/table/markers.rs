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

/// -1, or nines from -99 down or from 999 up.
fn is_marker(value: f64) -> bool {
    let is_nines = || value.abs().to_string().bytes().all(|byte| matches!(byte, b'9' | b'.'));
    value == -1.0 || (value <= -99.0 || value >= 999.0) && is_nines()
}

impl Extremes {
    pub fn add(&mut self, values: &Values) {
        match values {
            Values::Int32(values) => self.add_batch(values),
            Values::Float64(values) => self.add_batch(values),
            _ => {}
        }
    }

    /// Next to a batch's lowest and highest, its other values count only if those may be markers.
    #[inline(never)]
    fn add_batch<T: Copy + PartialOrd + Into<f64>>(&mut self, values: &[T]) {
        let Some(&first) = values.first() else { return };
        // In lanes, which become vector instructions.
        let ((chunks, rest), mut low, mut high) = (values.as_chunks::<8>(), [first; 8], [first; 8]);
        for chunk in chunks {
            low = std::array::from_fn(|it| if chunk[it] < low[it] { chunk[it] } else { low[it] });
            high =
                std::array::from_fn(|it| if high[it] < chunk[it] { chunk[it] } else { high[it] });
        }
        let mut ends = Self::default();
        [&low, &high, rest].into_iter().for_each(|values| ends.add_all(values));
        match [ends.low[0], ends.high[0]] {
            [lowest, highest] if is_marker(lowest) || is_marker(highest) => self.add_all(values),
            ends => self.add_all(&ends),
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
        let Self { low: [lowest, low], high: [highest, high] } = *self;
        let below = lowest == -1.0 && low >= 0.0 && highest > 1.0
            || lowest <= -99.0 && low > lowest / 2.0 && is_marker(lowest);
        let above = highest >= 999.0 && high < highest / 2.0 && is_marker(highest);
        below.then_some(lowest).into_iter().chain(above.then_some(highest))
    }
}
