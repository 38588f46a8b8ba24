//! Exact statistics of the distances in part of a frame, without sorting them.

use std::ops::{Range, RangeInclusive};

use frames::{Depth, Pixels, is_reading};

/// Neighbours often hold the same count. Each has its own lane of a bin, so that it need not wait
/// for the last one's increment.
const LANES: usize = 4;

pub struct Measures {
    pub valid: usize,
    pub in_range: usize,
    pub mean: Option<f64>,
    pub sd: Option<f64>,
    pub percentiles: Vec<Option<f64>>,
}

pub struct Meter {
    limits: RangeInclusive<f64>,
    /// Rising, each with its place in [`Measures::percentiles`].
    percentiles: Vec<(usize, f64)>,
    /// A bin for each count, all zero between frames.
    histogram: Vec<[u32; LANES]>,
}

impl Meter {
    pub fn new(limits: RangeInclusive<f64>, percentiles: impl Iterator<Item = f64>) -> Self {
        let mut percentiles: Vec<_> = percentiles.enumerate().collect();
        percentiles.sort_by(|one, other| one.1.total_cmp(&other.1));
        Self { limits, percentiles, histogram: vec![[0; LANES]; 1 << 16] }
    }

    pub fn measure(
        &mut self,
        pixels: &Pixels,
        depth: Depth,
        across: Range<usize>,
        down: Range<usize>,
    ) -> Measures {
        let rows = |bytes: usize| {
            let rows = pixels.rows().skip(down.start).take(down.len());
            rows.map(move |row| &row[across.start * bytes..across.end * bytes])
        };
        match depth {
            Depth::Counts { per_metre } => self.of_counts(pixels, rows(2), per_metre),
            Depth::Metres => self.of_floats(pixels, rows(4)),
        }
    }

    fn of_counts<'a>(
        &mut self,
        pixels: &Pixels<'a>,
        rows: impl Iterator<Item = &'a [u8]>,
        per_metre: f64,
    ) -> Measures {
        // Its fixed length spares the bounds checks.
        let histogram = &mut self.histogram[..1 << 16];
        let mut greatest = 0;
        for row in rows {
            greatest = pixels.counts(row).fold(greatest, u16::max);
            let mut tally = |group| {
                for (lane, count) in pixels.counts(group).enumerate() {
                    histogram[usize::from(count)][lane % LANES] += 1;
                }
            };
            let (groups, rest) = row.as_chunks::<{ 4 * LANES }>();
            groups.iter().for_each(|group| tally(group));
            tally(rest);
        }

        let (mut valid, mut in_range) = (0, 0);
        let (mut bins, mut ends) = (Vec::new(), Vec::new());
        for (count, lanes) in histogram[..=greatest.into()].iter_mut().enumerate() {
            let times = std::mem::take(lanes).iter().sum::<u32>() as usize;
            if count > 0 && times > 0 {
                valid += times;
                if self.limits.contains(&(count as f64 / per_metre)) {
                    in_range += times;
                    bins.push((count as f64, times as f64));
                    ends.push(in_range);
                }
            }
        }
        let [mean, sd] = moments(bins.iter().copied(), in_range).map(|it| Some(it? / per_metre));
        let nth = |rank| bins[ends.partition_point(|&end| end <= rank)].0 / per_metre;
        Measures { valid, in_range, mean, sd, percentiles: self.percentiles(in_range, nth) }
    }

    fn of_floats<'a>(&self, pixels: &Pixels<'a>, rows: impl Iterator<Item = &'a [u8]>) -> Measures {
        // Rounded as the pixels are, so that a reading of 0.7 is within a limit of 0.7.
        let limits = *self.limits.start() as f32..=*self.limits.end() as f32;
        // The bits of positive floats sort as the numbers do.
        let (mut valid, mut bits) = (0, Vec::new());
        for row in rows {
            let readings = pixels.floats(row).filter(|&metres| is_reading(metres));
            let kept = readings.inspect(|_| valid += 1).filter(|metres| limits.contains(metres));
            bits.extend(kept.map(f32::to_bits));
        }
        let metres = |bits: u32| f64::from(f32::from_bits(bits));
        let in_range = bits.len();
        let [mean, sd] = moments(bits.iter().map(|&bits| (metres(bits), 1.0)), in_range);
        let mut settled = 0;
        let nth = |rank: usize| {
            if rank >= settled {
                bits[settled..].select_nth_unstable(rank - settled);
                settled = rank + 1;
            }
            metres(bits[rank])
        };
        Measures { valid, in_range, mean, sd, percentiles: self.percentiles(in_range, nth) }
    }

    /// Linear between neighbours. Each rank that `nth` is asked for is the highest so far, or has
    /// been asked for before.
    fn percentiles(&self, count: usize, mut nth: impl FnMut(usize) -> f64) -> Vec<Option<f64>> {
        let mut found = vec![None; self.percentiles.len()];
        for &(place, percentile) in self.percentiles.iter().filter(|_| count > 0) {
            let last = (count - 1) as f64;
            let rank = (percentile * last / 100.0).clamp(0.0, last);
            let (below, above) = (nth(rank as usize), nth(rank.ceil() as usize));
            found[place] = Some(below + (above - below) * rank.fract());
        }
        found
    }
}

/// The mean and the sample standard deviation of values, each with how often it occurs.
fn moments(values: impl Iterator<Item = (f64, f64)> + Clone, count: usize) -> [Option<f64>; 2] {
    let mean = values.clone().map(|(value, times)| value * times).sum::<f64>() / count as f64;
    let squares: f64 = values.map(|(value, times)| (value - mean) * (value - mean) * times).sum();
    [(count > 0).then_some(mean), (count > 1).then(|| (squares / (count - 1) as f64).sqrt())]
}
