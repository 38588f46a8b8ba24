//! The VQF method of Laidig and Seel (2023), on one unbroken run of samples.
//!
//! The gyroscope is integrated into axes that drift only slowly. There, acceleration averages out
//! to gravity, which gives the tilt; the magnetic field then gives the heading, and only that.

use crate::algebra::{Matrix, Rotation, Vector, apply, dot, each, inverse, minus};
use crate::bias::Bias;
use crate::heading::{Disturbance, Heading, bearing};
use crate::low_pass::LowPass;

#[derive(Clone, Copy)]
pub struct Sample {
    /// Seconds since the sample before.
    pub elapsed: f64,
    /// The mean angular velocity over that time, in rad/s.
    pub gyr: Vector,
    /// In m/s².
    pub acc: Vector,
    pub mag: Option<Vector>,
}

/// Times in seconds.
#[derive(Clone, Copy)]
pub struct Vqf {
    pub tau_acc: f64,
    pub tau_mag: f64,
    /// The mean time between samples, and between those that have a magnetic field.
    pub period: f64,
    pub mag_period: f64,
}

/// The two halves of a sensor's attitude.
struct Attitude {
    /// From the sensor to the drifting axes.
    integral: Rotation,
    /// From those to level ones.
    tilt: Rotation,
}

impl Attitude {
    const START: Self = Self { integral: Rotation::NONE, tilt: Rotation::NONE };

    fn integrate(&mut self, gyr: Vector, elapsed: f64) {
        self.integral = (self.integral * Rotation::by(each(|i| gyr[i] * elapsed))).normalised();
    }

    /// Turns gravity, given in the drifting axes, upright. Gives its direction before that.
    fn level(&mut self, gravity: Vector) -> Vector {
        let up = self.tilt.rotate(gravity);
        let length = dot(up, up).sqrt();
        let up = if length > 0.0 { each(|i| up[i] / length) } else { [0.0, 0.0, 1.0] };
        let w = ((up[2] + 1.0) / 2.0).sqrt();
        let correction = if w > 1e-6 {
            Rotation { w, v: [0.5 * up[1] / w, -0.5 * up[0] / w, 0.0] }
        } else {
            // Upside down, any horizontal axis serves.
            Rotation { w: 0.0, v: [1.0, 0.0, 0.0] }
        };
        self.tilt = (correction * self.tilt).normalised();
        up
    }
}

/// The filter that knows only the past, short of the heading.
struct Causal {
    attitude: Attitude,
    gravity: LowPass<3>,
    bias: Bias,
    disturbance: Disturbance,
}

impl Causal {
    fn new(vqf: &Vqf) -> Self {
        Self {
            attitude: Attitude::START,
            gravity: LowPass::new(vqf.tau_acc, vqf.period),
            bias: Bias::new(vqf.tau_acc, vqf.period),
            disturbance: Disturbance::new(vqf.mag_period),
        }
    }

    /// The rotation to level axes, and whether the sample has a field that is disturbed.
    fn update(&mut self, sample: &Sample) -> (Rotation, bool) {
        self.attitude.integrate(minus(sample.gyr, self.bias.estimate), sample.elapsed);
        let gravity = self.gravity.step(self.attitude.integral.rotate(sample.acc));
        let up = self.attitude.level(gravity);
        let level = self.attitude.tilt * self.attitude.integral;
        self.bias.update(sample.gyr, sample.acc, level, up);
        let is_disturbed = |mag| self.disturbance.update(level.rotate(mag), self.bias.turning);
        (level, sample.mag.is_some_and(is_disturbed))
    }
}

impl Vqf {
    /// Each sample's orientation from the samples up to it.
    pub fn online(&self, samples: &[Sample]) -> Vec<Rotation> {
        let mut filter = Causal::new(self);
        let (levels, disturbed): (Vec<_>, Vec<_>) =
            samples.iter().map(|sample| filter.update(sample)).unzip();
        let mut bearings = bearings(samples, &levels);
        let mut heading = Heading::new(self.tau_mag, self.mag_period, true);
        bearings
            .iter_mut()
            .for_each(|(index, angle)| *angle = heading.update(*angle, disturbed[*index]));
        headed(levels, &bearings, 0.0)
    }

    /// Each sample's orientation from all the samples.
    pub fn offline(&self, samples: &[Sample]) -> Vec<Rotation> {
        let (biases, disturbed) = self.both_ways(samples);
        let mut attitude = Attitude::START;
        let mut filter = LowPass::new(self.tau_acc, self.period);
        let integrate = |(sample, bias): (&Sample, Vector)| {
            attitude.integrate(minus(sample.gyr, bias), sample.elapsed);
            (attitude.integral, filter.step(attitude.integral.rotate(sample.acc)))
        };
        let (mut levels, mut gravity): (Vec<_>, Vec<_>) =
            samples.iter().zip(biases).map(integrate).unzip();
        // Filtering again backwards cancels the delay.
        filter.settle(gravity.last().copied().unwrap_or_default());
        gravity.iter_mut().rev().for_each(|gravity| *gravity = filter.step(*gravity));
        for (level, gravity) in levels.iter_mut().zip(gravity) {
            attitude.level(gravity);
            *level = attitude.tilt * *level;
        }

        let mut bearings = bearings(samples, &levels);
        for _direction in 0..2 {
            let mut heading = Heading::new(self.tau_mag, self.mag_period, false);
            bearings
                .iter_mut()
                .for_each(|(index, angle)| *angle = heading.update(*angle, disturbed[*index]));
            bearings.reverse();
        }
        headed(levels, &bearings, bearings.first().map_or(0.0, |(_, angle)| *angle))
    }

    /// Each sample's bias, from a pass each way weighted by its certainty, and whether both passes
    /// find its field disturbed.
    fn both_ways(&self, samples: &[Sample]) -> (Vec<Vector>, Vec<bool>) {
        let pass = |filter: &mut Causal, sample: &Sample| {
            let (_, disturbed) = filter.update(sample);
            let certainty = inverse(&filter.bias.covariance);
            (certainty, apply(&certainty, filter.bias.estimate), disturbed)
        };
        let mut filter = Causal::new(self);
        let forward: Vec<_> = samples.iter().map(|sample| pass(&mut filter, sample)).collect();
        let mut filter = Causal::new(self);
        let merge =
            |(sample, (certainty, weighted, disturbed)): (&Sample, (Matrix, Vector, bool))| {
                // Back in time the sensor turns the other way, so the bias changes sign too.
                let back = pass(&mut filter, &Sample { gyr: each(|i| -sample.gyr[i]), ..*sample });
                let covariance = inverse(&each(|i| each(|j| certainty[i][j] + back.0[i][j])));
                (apply(&covariance, minus(weighted, back.1)), disturbed && back.2)
            };
        let (mut biases, mut disturbed): (Vec<_>, Vec<_>) =
            samples.iter().zip(forward).rev().map(merge).unzip();
        biases.reverse();
        disturbed.reverse();
        (biases, disturbed)
    }
}

/// The index and bearing of each sample that has a magnetic field.
fn bearings(samples: &[Sample], levels: &[Rotation]) -> Vec<(usize, f64)> {
    let one = |(index, sample): (usize, &Sample)| {
        Some((index, bearing(levels[index].rotate(sample.mag?))))
    };
    samples.iter().enumerate().filter_map(one).collect()
}

/// Turns each rotation by the latest heading, and by `first` until there is one.
fn headed(mut levels: Vec<Rotation>, headings: &[(usize, f64)], first: f64) -> Vec<Rotation> {
    let mut headings = headings.iter().peekable();
    let mut turn = Rotation::about_vertical(first);
    for (index, level) in levels.iter_mut().enumerate() {
        if let Some((_, angle)) = headings.next_if(|(at, _)| *at == index) {
            turn = Rotation::about_vertical(*angle);
        }
        *level = turn * *level;
    }
    levels
}
