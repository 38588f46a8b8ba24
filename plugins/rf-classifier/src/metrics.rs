//! The ROC and precision-recall curves of one class, and their areas.
//!
//! linfa's own curve is in `f32`, which merges scores that differ, and has no precision.

/// The counts at each different score, from the highest down.
pub struct Curve {
    pub points: Vec<Point>,
    pub positives: u32,
    pub negatives: u32,
}

/// The rows that score at least `threshold`.
#[derive(Clone, Copy)]
pub struct Point {
    pub threshold: f64,
    pub true_positives: u32,
    pub false_positives: u32,
}

impl Point {
    /// Above every score.
    pub const ORIGIN: Self =
        Self { threshold: f64::INFINITY, true_positives: 0, false_positives: 0 };

    pub fn precision(self) -> f64 {
        f64::from(self.true_positives) / f64::from(self.true_positives + self.false_positives)
    }
}

#[derive(Clone, Copy)]
pub struct Areas {
    pub roc: f64,
    /// Average precision: a sum of steps, since a line between two precisions flatters.
    pub precision: f64,
}

impl Curve {
    /// From each row's probability, and whether the row is of the class.
    pub fn new(rows: impl Iterator<Item = (f64, bool)>) -> Self {
        // Floats that are not negative sort as their bits do, and leave the sign bit spare.
        let mut rows: Vec<u64> =
            rows.map(|(score, positive)| score.to_bits() << 1 | u64::from(positive)).collect();
        rows.sort_unstable();
        let mut last = Point::ORIGIN;
        let mut points = vec![last];
        for tied in rows.chunk_by(|one, other| one >> 1 == other >> 1).rev() {
            let positives = tied.iter().filter(|&row| row & 1 == 1).count() as u32;
            last.threshold = f64::from_bits(tied[0] >> 1);
            last.true_positives += positives;
            last.false_positives += tied.len() as u32 - positives;
            points.push(last);
        }
        Self { points, positives: last.true_positives, negatives: last.false_positives }
    }

    /// `None` unless there are rows both of the class and not of it.
    pub fn areas(&self) -> Option<Areas> {
        let (mut doubled, mut precision) = (0, 0.0);
        for (before, after) in self.points.iter().zip(&self.points[1..]) {
            doubled += u64::from(after.false_positives - before.false_positives)
                * u64::from(after.true_positives + before.true_positives);
            precision +=
                f64::from(after.true_positives - before.true_positives) * after.precision();
        }
        let pairs = u64::from(self.positives) * u64::from(self.negatives);
        (pairs > 0).then(|| Areas {
            roc: doubled as f64 / (2 * pairs) as f64,
            precision: precision / f64::from(self.positives),
        })
    }
}

impl Areas {
    /// `None` if any is.
    pub fn mean(all: impl Iterator<Item = Option<Self>>) -> Option<Self> {
        let all: Vec<Self> = all.collect::<Option<_>>()?;
        let mean = |area: fn(&Self) -> f64| all.iter().map(area).sum::<f64>() / all.len() as f64;
        Some(Self { roc: mean(|areas| areas.roc), precision: mean(|areas| areas.precision) })
    }
}

#[test]
fn the_areas_match_their_definitions_with_ties_and_near_ties() {
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..200 {
        let score = |step: u8| f64::from(step / 2) / 4.0 + f64::from(step % 2) * 1e-15;
        let rows: Vec<_> =
            (0..random.usize(1..30)).map(|_| (score(random.u8(..9)), random.bool())).collect();
        let of = |class| rows.iter().filter(move |row| row.1 == class).map(|row| row.0);
        let (positives, negatives) = (of(true).count() as f64, of(false).count() as f64);
        let Some(areas) = Curve::new(rows.iter().copied()).areas() else {
            assert_eq!(positives * negatives, 0.0);
            continue;
        };
        let win = |one: f64, other: f64| f64::from(one > other) + f64::from(one == other) / 2.0;
        let wins: f64 = of(true).flat_map(|one| of(false).map(move |other| win(one, other))).sum();
        assert_eq!(areas.roc, wins / (positives * negatives));
        let from = |class, least| of(class).filter(|&score| score >= least).count() as f64;
        let precision = |score| from(true, score) / (from(true, score) + from(false, score));
        assert!((areas.precision - of(true).map(precision).sum::<f64>() / positives).abs() < 1e-14);
    }
}
