//! The second-order Butterworth low-pass filter that VQF uses throughout.

use std::f64::consts::SQRT_2;

/// Filters `N` signals side by side.
pub struct LowPass<const N: usize> {
    /// The weights of the input now, a step ago and two steps ago, and of the last two outputs.
    forward: [f64; 3],
    back: [f64; 2],
    state: [[f64; N]; 2],
    /// For one time constant it gives the mean so far, so that no one sample sets its state. This
    /// is the count of samples summed in `state[0]`.
    averaged: Option<f64>,
    period: f64,
    tau: f64,
}

impl<const N: usize> LowPass<N> {
    /// `tau` is the time constant and `period` the time between samples, in seconds.
    pub fn new(tau: f64, period: f64) -> Self {
        let (forward, back) = if tau < period / 2.0 {
            // The cut-off would be about as high as the samples can show, or higher.
            ([1.0, 0.0, 0.0], [0.0; 2])
        } else {
            let c = (period / (SQRT_2 * tau)).tan();
            let d = c * c + SQRT_2 * c + 1.0;
            let b = c * c / d;
            ([b, 2.0 * b, b], [2.0 * (c * c - 1.0) / d, (c * c - SQRT_2 * c + 1.0) / d])
        };
        Self { forward, back, state: [[0.0; N]; 2], averaged: Some(0.0), period, tau }
    }

    /// As if the input had always been this.
    pub fn settle(&mut self, input: [f64; N]) {
        let weights = [1.0 - self.forward[0], self.forward[2] - self.back[1]];
        self.state = weights.map(|weight| input.map(|value| value * weight));
        self.averaged = None;
    }

    #[inline]
    pub fn step(&mut self, mut values: [f64; N]) -> [f64; N] {
        let [near, far] = &mut self.state;
        let Some(count) = &mut self.averaged else {
            let ([b0, b1, b2], [a1, a2]) = (self.forward, self.back);
            for ((value, near), far) in values.iter_mut().zip(near).zip(far) {
                let output = b0 * *value + *near;
                *near = b1 * *value - a1 * output + *far;
                *far = b2 * *value - a2 * output;
                *value = output;
            }
            return values;
        };
        *count += 1.0;
        for (value, sum) in values.iter_mut().zip(near) {
            *sum += *value;
            *value = *sum / *count;
        }
        if *count * self.period >= self.tau {
            self.settle(values);
        }
        values
    }
}
