//! Sums, means and spreads that keep their digits on long or offset signals.

/// Values are summed in blocks of this many, wherever batches end.
const BLOCK: usize = 256;

#[derive(Clone, Default)]
pub struct Moments {
    pending: Vec<f64>,
    count: f64,
    sum: f64,
    /// Of squared distances from the mean.
    deviations: f64,
    /// The first value. Spreads are measured from it, so that a large offset costs no digits.
    origin: f64,
    shifted_mean: f64,
}

/// In independent lanes, which the compiler turns into vector instructions.
fn total(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (chunks, rest) = values.as_chunks::<8>();
    let mut lanes = [0.0; 8];
    for chunk in chunks {
        lanes = std::array::from_fn(|lane| lanes[lane] + term(chunk[lane]));
    }
    lanes.into_iter().chain(rest.iter().map(|&value| term(value))).sum()
}

impl Moments {
    /// NaN is left out.
    pub fn add(&mut self, mut values: &[f64]) {
        while !values.is_empty() {
            let now;
            (now, values) = values.split_at(values.len().min(BLOCK - self.pending.len()));
            if now.len() > 8 && !now.iter().fold(false, |gaps, value| gaps | value.is_nan()) {
                self.pending.extend_from_slice(now);
            } else {
                self.pending.extend(now.iter().filter(|value| !value.is_nan()));
            }
            if self.pending.len() == BLOCK {
                self.merge();
            }
        }
    }

    /// Takes in the pending block, by the pairwise update of Chan, Golub and LeVeque.
    fn merge(&mut self) {
        let Some(&first) = self.pending.first() else { return };
        if self.count == 0.0 {
            self.origin = first;
        }
        let (added, origin) = (self.pending.len() as f64, self.origin);
        let mean = total(&self.pending, |value| value - origin) / added;
        let deviations = total(&self.pending, |value| (value - origin - mean).powi(2));
        let (step, count) = (mean - self.shifted_mean, self.count + added);
        self.deviations += deviations + step * step * (self.count * added / count);
        self.shifted_mean += step * (added / count);
        self.sum += total(&self.pending, |value| value);
        self.count = count;
        self.pending.clear();
    }

    pub fn sum(&mut self) -> Option<f64> {
        self.merge();
        (self.count > 0.0).then_some(self.sum)
    }

    pub fn mean(&mut self) -> Option<f64> {
        Some(self.sum()? / self.count)
    }

    pub fn rms(&mut self) -> Option<f64> {
        Some(self.mean()?.hypot((self.deviations / self.count).sqrt()))
    }

    pub fn sd(&mut self) -> Option<f64> {
        self.merge();
        (self.count > 1.0).then(|| (self.deviations / (self.count - 1.0)).sqrt())
    }
}
