//! Estimates the gyroscope's bias: directly at rest, and from the corrections of tilt in motion.

use crate::algebra::{Matrix, Rotation, Vector, apply, diagonal, dot, each, inverse, minus};
use crate::low_pass::LowPass;

/// The largest bias, and the largest disagreement that counts, in rad/s.
const LARGEST: f64 = 2f64.to_radians();
/// A sensor is at rest once it has stayed this close to its smoothed signals for so many seconds.
const REST_GYR: f64 = 2f64.to_radians();
const REST_ACC: f64 = 0.5;
const REST_SECONDS: f64 = 1.5;
const REST_TAU: f64 = 0.5;

// Variances, in (0.01°/s)²: at the start, and what long motion and long rest lead to.
const AT_START: f64 = 50.0 * 50.0;
const IN_MOTION: f64 = 10.0 * 10.0;
const AT_REST: f64 = 3.0 * 3.0;
/// The variance that a second without news adds.
const FORGETTING: f64 = 1.0;
/// Tilt says nothing of the bias about the vertical, which is drawn to zero with this weight.
const VERTICAL_WEIGHT: f64 = 1e-4;

/// A Kalman filter.
pub struct Bias {
    pub estimate: Vector,
    pub covariance: Matrix,
    /// The smoothed angular velocity.
    pub turning: Vector,
    period: f64,
    /// The variances of a measurement.
    rest_noise: f64,
    motion_noise: f64,
    still_for: f64,
    signals: LowPass<6>,
    /// The rotation matrix, and the horizontal part of the bias, delayed as the tilt is.
    delayed: LowPass<11>,
}

impl Bias {
    pub fn new(tau_acc: f64, period: f64) -> Self {
        let noise = |variance: f64| variance * variance / (FORGETTING * period) + variance;
        Self {
            estimate: [0.0; 3],
            covariance: diagonal(AT_START),
            turning: [0.0; 3],
            period,
            rest_noise: noise(AT_REST),
            motion_noise: noise(IN_MOTION),
            still_for: 0.0,
            signals: LowPass::new(REST_TAU, period),
            delayed: LowPass::new(tau_acc, period),
        }
    }

    fn is_at_rest(&mut self, gyr: Vector, acc: Vector) -> bool {
        let [x, y, z, smooth @ ..] =
            self.signals.step([gyr[0], gyr[1], gyr[2], acc[0], acc[1], acc[2]]);
        self.turning = [x, y, z];
        let within = |deviation: Vector, limit: f64| dot(deviation, deviation) < limit * limit;
        if !within(minus(gyr, self.turning), REST_GYR)
            || self.turning.iter().any(|rate| rate.abs() > LARGEST)
        {
            self.still_for = 0.0;
        }
        self.still_for =
            if within(minus(acc, smooth), REST_ACC) { self.still_for + self.period } else { 0.0 };
        self.still_for >= REST_SECONDS
    }

    /// `up` is where gravity pointed before the correction that gave `attitude`.
    pub fn update(&mut self, gyr: Vector, acc: Vector, attitude: Rotation, up: Vector) {
        let [a, b, c] = attitude.matrix();
        let (x, y) = (dot(a, self.estimate), dot(b, self.estimate));
        let delayed =
            self.delayed.step([a[0], a[1], a[2], b[0], b[1], b[2], c[0], c[1], c[2], x, y]);
        let (model, measured, noise) = if self.is_at_rest(gyr, acc) {
            (diagonal(1.0), self.turning, [self.rest_noise; 3])
        } else {
            let measured =
                [delayed[9] - up[1] / self.period, delayed[10] + up[0] / self.period, 0.0];
            let noise = self.motion_noise;
            (
                each(|i| each(|j| delayed[3 * i + j])),
                measured,
                [noise, noise, noise / VERTICAL_WEIGHT],
            )
        };
        let clip = |rate: f64| rate.clamp(-LARGEST, LARGEST);
        let surprise = minus(measured, apply(&model, self.estimate)).map(clip);

        let p = &mut self.covariance;
        for (i, row) in p.iter_mut().enumerate() {
            row[i] += if row[i] < AT_START { FORGETTING * self.period } else { 0.0 };
        }
        let shared: Matrix = each(|i| apply(&model, p[i]));
        let by_column: Matrix = each(|j| each(|i| shared[i][j]));
        let mut spread: Matrix = each(|j| apply(&model, by_column[j]));
        (0..3).for_each(|i| spread[i][i] += noise[i]);
        let weight = inverse(&spread);
        let gain: Matrix = each(|i| apply(&weight, shared[i]));
        self.estimate = each(|i| clip(self.estimate[i] + dot(gain[i], surprise)));
        // Computed once for each pair, so that it stays symmetric.
        for (i, j) in [(0, 0), (0, 1), (0, 2), (1, 1), (1, 2), (2, 2)] {
            p[i][j] -= dot(gain[i], shared[j]);
            p[j][i] = p[i][j];
        }
    }
}
