//! Fitting a lactation curve. Only the deviations from it are wanted, never its coefficients.
//!
//! Days are distinct and rising. Moving day 0 changes neither family of curves, so time is
//! counted from the first day.

/// Wilmink's rate for the rise to peak yield, for each day.
const WILMINK_RATE: f64 = 0.05;
const DEGREE: i32 = 4;
/// A term is a mere mix of the others if less than this share of it is its own.
const INDEPENDENT: f64 = 1e-10;
/// Fits take some tens of steps.
const MAX_STEPS: usize = 1000;

/// One term of a curve, on each day.
type Term = Vec<f64>;

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(a, b)| a * b).sum()
}

fn subtract(from: &mut [f64], times: f64, term: &[f64]) {
    from.iter_mut().zip(term).for_each(|(value, part)| *value -= times * part);
}

/// What orthonormal terms leave unexplained. The second pass removes the first one's rounding.
fn remainder(mut values: Vec<f64>, terms: &[Term]) -> Vec<f64> {
    for term in terms.iter().chain(terms) {
        let share = dot(&values, term);
        subtract(&mut values, share, term);
    }
    values
}

/// By Gram-Schmidt, which unlike the normal equations does not square the rounding error.
fn orthonormal(terms: impl IntoIterator<Item = Term>) -> Option<Vec<Term>> {
    let mut done = Vec::new();
    for term in terms {
        let whole = dot(&term, &term).sqrt();
        let own = remainder(term, &done);
        let length = dot(&own, &own).sqrt();
        if length <= INDEPENDENT * whole {
            return None;
        }
        done.push(own.iter().map(|value| value / length).collect());
    }
    Some(done)
}

/// Deviations from the least-squares Wilmink curve.
pub fn wilmink(days: &[i32], yields: &[f64]) -> Option<Vec<f64>> {
    let first = f64::from(*days.first()?);
    let time: Term = days.iter().map(|&day| f64::from(day) - first).collect();
    let rise = time.iter().map(|time| (-WILMINK_RATE * time).exp()).collect();
    Some(remainder(yields.into(), &orthonormal([vec![1.0; days.len()], time, rise])?))
}

/// Deviations from the polynomial with the least quantile loss.
///
/// Some best curve passes through as many points as it has terms. This is the simplex method
/// over such sets of anchors, with the long steps of Barrodale and Roberts.
pub fn quantile(days: &[i32], yields: &[f64], quantile: f64) -> Option<Vec<f64>> {
    let (first, last) = (f64::from(*days.first()?), f64::from(*days.last()?));
    let time = |&day: &i32| 2.0 * (f64::from(day) - first) / (last - first).max(1.0) - 1.0;
    let powers = (0..=DEGREE).map(|power| days.iter().map(|day| time(day).powi(power)).collect());
    let mut fit =
        Simplex { terms: orthonormal(powers)?, anchors: Vec::new(), gaps: untied(yields) };
    for nth in 0..fit.terms.len() {
        let size = |&day: &usize| fit.terms[nth][day].abs();
        let day = (0..days.len()).max_by(|one, other| size(one).total_cmp(&size(other)))?;
        fit.anchors.push(day);
        fit.anchor(nth, day);
    }
    for _ in 0..MAX_STEPS {
        let Some((nth, direction, slope)) = fit.steepest(quantile) else {
            let mut deviations = yields.to_vec();
            for (term, &day) in fit.terms.iter().zip(&fit.anchors) {
                subtract(&mut deviations, yields[day], term);
            }
            return Some(deviations);
        };
        let day = fit.lowest(nth, direction, slope)?;
        fit.anchor(nth, day);
    }
    None
}

/// Rounded yields often put further points on a curve, where the method would stall. A nudge far
/// below any meter's precision parts them. It only chooses the anchors.
fn untied(yields: &[f64]) -> Vec<f64> {
    let largest = yields.iter().fold(f64::MIN_POSITIVE, |most, value| value.abs().max(most));
    let nudge = |nth: u64| {
        let mixed = nth.wrapping_mul(0x9E37_79B9_7F4A_7C15);
        (mixed ^ (mixed >> 29)).wrapping_mul(0xBF58_476D_1CE4_E5B9) as f64 / u64::MAX as f64
    };
    yields.iter().zip(1..).map(|(value, nth)| value / largest + 1e-9 * nudge(nth)).collect()
}

struct Simplex {
    /// Each is 1 at its own anchor and 0 at the others.
    terms: Vec<Term>,
    anchors: Vec<usize>,
    /// How far each point is above the curve: exactly 0 at an anchor.
    gaps: Vec<f64>,
}

impl Simplex {
    /// Moves the curve along one term until it passes through `day`.
    fn anchor(&mut self, nth: usize, day: usize) {
        let pivot = self.terms[nth][day];
        let term: Term = self.terms[nth].iter().map(|value| value / pivot).collect();
        for values in self.terms.iter_mut().chain([&mut self.gaps]) {
            let times = values[day];
            subtract(values, times, &term);
        }
        (self.terms[nth], self.anchors[nth]) = (term, day);
    }

    /// The anchor to let go, whether upwards (1) or downwards (-1), and the loss's slope that way.
    fn steepest(&self, quantile: f64) -> Option<(usize, f64, f64)> {
        let pull = |&gap: &f64| if gap > 0.0 { quantile } else { quantile - 1.0 };
        let mut pulls: Vec<f64> = self.gaps.iter().map(pull).collect();
        self.anchors.iter().for_each(|&day| pulls[day] = 0.0);
        let ways = self.terms.iter().enumerate().flat_map(|(nth, term)| {
            let pull = dot(&pulls, term);
            [(nth, 1.0, 1.0 - quantile - pull), (nth, -1.0, quantile + pull)]
        });
        ways.filter(|way| way.2 < -1e-9).min_by(|one, other| one.2.total_cmp(&other.2))
    }

    /// The point at which the loss stops falling. Each one that the curve crosses adds to the slope.
    fn lowest(&self, nth: usize, direction: f64, mut slope: f64) -> Option<usize> {
        let term = &self.terms[nth];
        let ahead = |&day: &usize| {
            !self.anchors.contains(&day) && (self.gaps[day] > 0.0) == (direction * term[day] > 0.0)
        };
        let distance = |day: usize| ((self.gaps[day] / term[day]).abs(), day);
        let mut crossings: Vec<_> = (0..term.len()).filter(ahead).map(distance).collect();
        crossings.sort_by(|one, other| one.0.total_cmp(&other.0));
        crossings.into_iter().map(|(_, day)| day).find(|&day| {
            slope += term[day].abs();
            slope >= 0.0
        })
    }
}
