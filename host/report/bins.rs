//! A histogram in one pass. Values are counted in fine bins that merge as the range grows, and
//! whose edges include every round edge that the bars may get, so the bars' counts are exact.

use super::chart::{Bar, DAY, Scale};
use super::values::Extent;

const FINE_BINS: f64 = 4096.0;
/// Below this, a bin's number is exact as a float.
const MAX_INDEX: f64 = 2e15;
const FINEST: i32 = -300;
/// The widths of fine bins of time from level 2 on, in seconds, and how many may make one bar.
const CLOCK: [(f64, &[i64]); 4] = [
    (60.0, &[1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440]),
    (600.0, &[1, 3, 6, 12, 18, 36, 72, 144, 288, 1008]),
    (3600.0, &[1, 2, 3, 6, 12, 24, 48, 168, 336, 720]),
    (DAY, &[1, 2, 7, 14, 30, 91, 182, 365, 730]),
];
const DECIMAL: [i64; 13] = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000];

#[derive(Clone)]
pub struct Bins {
    scale: Scale,
    level: i32,
    /// The number of the bin of `counts[0]`. Bin 0 starts at 0.
    first: i64,
    counts: Vec<u64>,
    pub extent: Extent,
    pub total: u64,
    /// Whether every value is a whole number of [`Self::grain`]s.
    whole: bool,
}

impl Bins {
    pub fn new(scale: Scale) -> Self {
        let (extent, counts) = (Extent::default(), Vec::new());
        Self { scale, level: FINEST, first: 0, counts, extent, total: 0, whole: true }
    }

    fn grain(&self) -> f64 {
        if self.scale == Scale::Date { DAY } else { 1.0 }
    }

    fn width(&self, level: i32) -> f64 {
        match level {
            2.. if self.scale.is_time() => {
                CLOCK[(level - 2).min(3) as usize].0 * 10f64.powi((level - 5).max(0))
            }
            _ => 10f64.powi(level),
        }
    }

    /// The nudge puts 0.3, whose float is a little less, in the bin that starts at 0.3.
    fn index(value: f64, width: f64) -> f64 {
        let index = value / width;
        (index + index.abs() * 4e-16).floor()
    }

    /// Makes room for these values.
    fn cover(&mut self, extent: Extent) {
        let extent = self.extent.join(extent);
        if extent == self.extent {
            return;
        }
        let ends = |level| [extent.min, extent.max].map(|end| Self::index(end, self.width(level)));
        let fits = |[low, high]: [f64; 2]| high - low < FINE_BINS && high.max(-low) < MAX_INDEX;
        let level = (self.level..).find(|&level| fits(ends(level))).expect("floats are finite");
        let [first, last] = ends(level).map(|end| end as i64);
        let factor = (self.width(level) / self.width(self.level)).round() as i64;
        let mut counts = vec![0; (last - first + 1) as usize];
        for (index, count) in (self.first..).zip(&self.counts) {
            counts[(index.div_euclid(factor).clamp(first, last) - first) as usize] += count;
        }
        (self.level, self.first, self.counts, self.extent) = (level, first, counts, extent);
    }

    /// NaN is left out.
    pub fn add(&mut self, values: &[f64]) {
        self.cover(Extent::of(values.iter().copied()));
        let (width, grain) = (self.width(self.level), self.grain());
        for &value in values.iter().filter(|value| !value.is_nan()) {
            self.counts[(Self::index(value, width) as i64 - self.first) as usize] += 1;
            self.whole = self.whole && (value / grain).fract() == 0.0;
            self.total += 1;
        }
    }

    /// Gives them all the same bins.
    pub fn align(all: &mut [Self]) {
        let extent = all.iter().fold(Extent::default(), |extent, bins| extent.join(bins.extent));
        let whole = all.iter().all(|bins| bins.whole);
        for bins in all {
            bins.cover(extent);
            bins.whole = whole;
        }
    }

    /// At most so many bars of one round width. A bar holds its left edge; one that holds a single
    /// whole number or date is centred on it.
    pub fn bars(&self, most: usize) -> Vec<Bar> {
        let Extent { min, max } = self.extent;
        let (width, grain) = (self.width(self.level), self.grain());
        if self.extent.is_empty() {
            return Vec::new();
        }
        if min == max {
            let half = if self.whole { grain / 2.0 } else { min.abs().min(1.0) / 2.0 };
            return vec![Bar { from: min - half, to: min + half, height: self.total as f64 }];
        }
        let last = self.first + self.counts.len() as i64 - 1;
        let own: &[i64] = match self.level {
            2..=5 if self.scale.is_time() => CLOCK[self.level as usize - 2].1,
            0 if self.scale.is_time() => &[1, 2, 5, 10, 15, 30, 60, 120, 300],
            1 if self.scale.is_time() => &[1, 3, 6, 12, 30, 60, 90, 180, 360],
            _ => &[],
        };
        let suits = |factor: &i64| {
            last.div_euclid(*factor) - self.first.div_euclid(*factor) < most as i64
                && (!self.whole || *factor as f64 * width > grain * 0.999)
        };
        let factor = own.iter().chain(&DECIMAL).copied().find(suits).unwrap_or(10_000);
        let step = factor as f64 * width;
        let shift = if self.whole && step < grain * 1.001 { grain / 2.0 } else { 0.0 };
        let edge = |index: i64| (index as f64 * step - shift).clamp(f64::MIN, f64::MAX);
        let first = self.first.div_euclid(factor);
        let bar = |index| Bar { from: edge(index), to: edge(index + 1), height: 0.0 };
        let mut bars: Vec<Bar> = (first..=last.div_euclid(factor)).map(bar).collect();
        for (index, &count) in (self.first..).zip(&self.counts) {
            bars[(index.div_euclid(factor) - first) as usize].height += count as f64;
        }
        bars
    }
}

/// How many bars suit so many values: Rice's rule, doubled because round widths give fewer.
pub fn bars_for(values: u64, most: usize) -> usize {
    ((4.0 * (values as f64).cbrt()) as usize).clamp(12, most)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bars(scale: Scale, values: &[f64], chunk: usize) -> Vec<Bar> {
        let mut bins = Bins::new(scale);
        values.chunks(chunk).for_each(|values| bins.add(values));
        bins.bars(30)
    }

    #[test]
    fn bars_hold_exactly_their_values_however_those_arrive() {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..200 {
            let scale = if round % 2 == 0 { Scale::Number } else { Scale::Time };
            let (size, middle) = (10f64.powi(random.i32(-6..10)), random.f64() * 4.0 - 2.0);
            let values: Vec<f64> = (0..100).map(|_| (random.f64() + middle) * size).collect();
            let whole = bars(scale.clone(), &values, 100);
            assert_eq!(whole, bars(scale, &values, 7));
            assert!((6..=30).contains(&whole.len()), "{whole:?}");
            for bar in whole {
                let within = values.iter().filter(|value| (bar.from..bar.to).contains(*value));
                assert_eq!(bar.height, within.count() as f64);
            }
        }
    }

    #[test]
    fn a_decimal_on_an_edge_is_in_the_bar_that_starts_there() {
        let values: Vec<f64> = (0..25).map(|tenths| f64::from(tenths) / 10.0).collect();
        let heights: Vec<f64> = bars(Scale::Number, &values, 3).iter().map(|b| b.height).collect();
        assert_eq!(heights, [1.0; 25]);
    }

    #[test]
    fn no_value_is_lost_at_the_ends_of_the_floats() {
        let values = [0.0, 5e-324, f64::NAN, -1e-310, 1.0, f64::MAX, f64::MIN];
        for end in 1..=values.len() {
            let total: f64 = bars(Scale::Number, &values[..end], 1).iter().map(|b| b.height).sum();
            assert_eq!(total, values[..end].iter().filter(|v| !v.is_nan()).count() as f64);
        }
    }
}
