//! Finds north in the magnetic field, and tells when iron or magnets nearby disturb it.

use std::f64::consts::{PI, TAU};

use crate::algebra::{Vector, dot};
use crate::low_pass::LowPass;

/// A field is the same while its strength stays within this share, and its dip within this angle.
const STRENGTH_TOLERANCE: f64 = 0.1;
const DIP_TOLERANCE: f64 = 10f64.to_radians();
/// Time constants in seconds, of the present field and of those that it is compared with.
const PRESENT_TAU: f64 = 0.05;
const REFERENCE_TAU: f64 = 20.0;
/// Seconds for which a field must agree with the reference to be trusted again.
const CALM_SECONDS: f64 = 0.5;
/// Seconds of turning in a steady field that make it the first reference, or a later one.
const FIRST_SECONDS: f64 = 5.0;
const LATER_SECONDS: f64 = 20.0;
const TURNING: f64 = 20f64.to_radians();
/// Seconds for which a disturbed field is ignored. After that it counts, so many times less.
const LONGEST_REJECTION: f64 = 60.0;
const REJECTION_FACTOR: f64 = 2.0;

fn gain(tau: f64, period: f64) -> f64 {
    1.0 - (-period / tau).exp()
}

#[derive(Clone, Copy)]
struct Field {
    strength: f64,
    dip: f64,
}

impl Field {
    fn admits(&self, other: Field) -> bool {
        (other.strength - self.strength).abs() < STRENGTH_TOLERANCE * self.strength
            && (other.dip - self.dip).abs() < DIP_TOLERANCE
    }

    fn approach(&mut self, other: Field, gain: f64) {
        self.strength += gain * (other.strength - self.strength);
        self.dip += gain * (other.dip - self.dip);
    }
}

pub struct Disturbance {
    period: f64,
    gain: f64,
    present: LowPass<2>,
    reference: Option<Field>,
    candidate: Option<Field>,
    calm_for: f64,
    turned_for: f64,
    disturbed: bool,
}

impl Disturbance {
    pub fn new(period: f64) -> Self {
        Self {
            period,
            gain: gain(REFERENCE_TAU, period),
            present: LowPass::new(PRESENT_TAU, period),
            reference: None,
            candidate: None,
            calm_for: 0.0,
            turned_for: 0.0,
            disturbed: true,
        }
    }

    /// Whether a field, given in level axes, is disturbed. `turning` is the angular velocity.
    pub fn update(&mut self, mag: Vector, turning: Vector) -> bool {
        let strength = dot(mag, mag).sqrt();
        let dip = -(mag[2] / strength).clamp(-1.0, 1.0).asin();
        let [strength, dip] = self.present.step([strength, dip]);
        let field = Field { strength, dip };

        match &mut self.reference {
            Some(reference) if reference.admits(field) => {
                self.calm_for += self.period;
                if self.calm_for >= CALM_SECONDS {
                    self.disturbed = false;
                    reference.approach(field, self.gain);
                }
            }
            _ => (self.calm_for, self.disturbed) = (0.0, true),
        }
        match &mut self.candidate {
            Some(candidate) if candidate.admits(field) => {
                if dot(turning, turning) >= TURNING * TURNING {
                    self.turned_for += self.period;
                }
                candidate.approach(field, self.gain);
                let needed = if self.reference.is_some() { LATER_SECONDS } else { FIRST_SECONDS };
                if self.disturbed && self.turned_for >= needed {
                    self.reference = self.candidate;
                    (self.calm_for, self.disturbed) = (CALM_SECONDS, false);
                }
            }
            _ => (self.candidate, self.turned_for) = (Some(field), 0.0),
        }
        self.disturbed
    }
}

/// The turn about the vertical that would bring a field, given in level axes, to the north.
pub fn bearing(mag: Vector) -> f64 {
    mag[0].atan2(mag[1])
}

/// Smooths bearings.
pub struct Heading {
    angle: f64,
    tau: f64,
    period: f64,
    gain: f64,
    /// The weight that gives the plain mean of the first bearings, and then 0.
    early_gain: f64,
    rejected_for: f64,
}

impl Heading {
    /// With `trusting`, a disturbed field counts from the start, at reduced weight.
    pub fn new(tau: f64, period: f64, trusting: bool) -> Self {
        let rejected_for = if trusting { LONGEST_REJECTION } else { 0.0 };
        Self { angle: 0.0, tau, period, gain: gain(tau, period), early_gain: 1.0, rejected_for }
    }

    pub fn update(&mut self, bearing: f64, disturbed: bool) -> f64 {
        let gain = if !disturbed {
            self.rejected_for = (self.rejected_for - REJECTION_FACTOR * self.period).max(0.0);
            self.gain
        } else if self.rejected_for <= LONGEST_REJECTION {
            self.rejected_for += self.period;
            0.0
        } else {
            self.gain / REJECTION_FACTOR
        };
        self.angle =
            wrapped(self.angle + gain.max(self.early_gain) * wrapped(bearing - self.angle));
        self.early_gain /= self.early_gain + 1.0;
        if self.early_gain * self.tau < self.period {
            self.early_gain = 0.0;
        }
        self.angle
    }
}

/// Into ±π, from within ±3π.
fn wrapped(angle: f64) -> f64 {
    if angle.abs() > PI { angle - TAU.copysign(angle) } else { angle }
}
