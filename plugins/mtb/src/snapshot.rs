//! An Awinda sensor's snapshot of its running integrals, and the motion between two of them.

use crate::xbus::{field, items};

/// The lowest bit of the data id says whether it was retransmitted.
const DATA_ID: u16 = 0xC810;
const BYTES: usize = 46;
const SIGNAL_STRENGTH: u16 = 0xE040;
/// The velocity wraps at 28 bits.
const SPARE_BITS: u32 = 4;
/// The squared sine of half a turn up to which series are exact to 1e-14: 20 rad/s at 100 Hz.
const SMALL: f64 = 0.01;

type Vector = [f64; 3];

#[derive(Clone, Copy)]
pub struct Snapshot {
    pub device: u32,
    pub frame: u32,
    rotation: [i32; 3],
    velocity: [i32; 3],
    mag: [i16; 3],
    flags: u16,
    pub pressure: i32,
    pub rssi: Option<i8>,
    pub retransmitted: bool,
}

impl Snapshot {
    /// The snapshot in an MTData2 payload, if it has one.
    #[inline]
    pub fn find(payload: &[u8]) -> Option<Self> {
        let (mut found, mut rssi) = (None, None);
        for item in items(payload) {
            match item? {
                (id, bytes) if id & !1 == DATA_ID => found = Some((id, bytes.first_chunk()?)),
                (SIGNAL_STRENGTH, &[strength]) => rssi = Some(strength as i8),
                _ => {}
            }
        }
        let (id, bytes): (_, &[u8; BYTES]) = found?;
        let long = |offset| i32::from_be_bytes(field(bytes, offset));
        let short = |offset| i16::from_be_bytes(field(bytes, offset));
        Some(Self {
            device: long(0) as u32,
            frame: long(4) as u32,
            rotation: [long(8), long(12), long(16)],
            velocity: [long(20), long(24), long(28)],
            mag: [short(32), short(34), short(36)],
            pressure: long(38),
            flags: short(42) as u16,
            rssi,
            retransmitted: id & 1 == 1,
        })
    }

    pub fn mag(&self, axis: usize) -> f64 {
        f64::from(self.mag[axis]) * (1.0 / 4096.0)
    }

    /// Its flags, where an MTi's status word has them.
    pub fn status(&self) -> i64 {
        let clipping = i64::from(self.flags & 0x1FF);
        clipping << 8 | i64::from(self.retransmitted) << 18 | i64::from(clipping != 0) << 19
    }

    pub fn same_integrals(&self, other: &Self) -> bool {
        (self.rotation, self.velocity) == (other.rotation, other.velocity)
    }

    /// As w, x, y, z. One component is left out, and the other three follow it in cyclic order.
    #[inline]
    pub fn rotation(&self) -> [f64; 4] {
        let part = |index: usize| f64::from(self.rotation[index]) * (1.0 / 2_147_483_648.0);
        let (a, b, c) = (part(0), part(1), part(2));
        let square = 1.0 - a * a - b * b - c * c;
        let rest = if square > 0.0 { square.sqrt() } else { 0.0 };
        match self.flags >> 11 & 3 {
            0 => [rest, a, b, c],
            1 => [c, rest, a, b],
            2 => [b, c, rest, a],
            _ => [a, b, c, rest],
        }
    }

    /// The steady acceleration and angular velocity, in the sensor's axes, that lead from the
    /// frame before to this one. `rotations` are those of the two frames.
    #[inline]
    pub fn since(&self, before: &Self, rotations: [[f64; 4]; 2], rate: f64) -> [Vector; 2] {
        let [[w0, from @ ..], [w1, to @ ..]] = rotations;
        let twist = cross(from, to);
        let w = w0 * w1 + dot(from, to);
        let u = each(|i| w0 * to[i] - w1 * from[i] - twist[i]);

        let gain = each(|i| {
            f64::from(self.velocity[i].wrapping_sub(before.velocity[i]) << SPARE_BITS >> SPARE_BITS)
        });
        let once = cross(gain, from);
        let twice = cross(once, from);
        let gain = each(|i| gain[i] + 2.0 * (w0 * once[i] + twice[i]));

        let (stretch, coning) = coefficients(dot(u, u), w.abs());
        let turn = each(|i| u[i] * stretch.copysign(w));
        // The sensor turned while it gained that velocity.
        let once = cross(turn, gain);
        let twice = cross(turn, once);
        let scale = rate * (1.0 / 65536.0);
        [each(|i| (gain[i] - 0.5 * once[i] + coning * twice[i]) * scale), each(|i| turn[i] * rate)]
    }
}

/// For a turn by t, from sin²(t/2) and cos(t/2): t / sin(t/2), and (1 - (t/2) / tan(t/2)) / t².
///
/// The sandbox has no trigonometry in hardware, so ordinary turns take power series.
#[inline]
fn coefficients(sine2: f64, cosine: f64) -> (f64, f64) {
    if sine2 < SMALL {
        let tail = 35.0 / 576.0 + sine2 * (63.0 / 1408.0 + sine2 * (231.0 / 6656.0));
        let stretch =
            2.0 + sine2 * (1.0 / 3.0 + sine2 * (3.0 / 20.0 + sine2 * (5.0 / 56.0 + sine2 * tail)));
        let angle2 = sine2 * stretch * stretch;
        let tail = 1.0 / 30_240.0 + angle2 * (1.0 / 1_209_600.0);
        (stretch, 1.0 / 12.0 + angle2 * (1.0 / 720.0 + angle2 * tail))
    } else {
        let sine = sine2.sqrt();
        let angle = 2.0 * sine.atan2(cosine);
        (angle / sine, (1.0 - 0.5 * angle * cosine / sine) / (angle * angle))
    }
}

#[inline(always)]
fn each(part: impl Fn(usize) -> f64) -> Vector {
    [part(0), part(1), part(2)]
}

#[inline(always)]
fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_series_equal_the_functions_that_they_stand_for() {
        for angle in (5..300).map(|step| f64::from(step) / 100.0) {
            let (sine, cosine) = (angle / 2.0).sin_cos();
            let (stretch, coning) = coefficients(sine * sine, cosine);
            assert!((stretch - angle / sine).abs() < 1e-14, "{angle}");
            let expected = 1.0 - angle / 2.0 / (angle / 2.0).tan();
            assert!((coning * angle * angle - expected).abs() < 1e-14, "{angle}");
        }
    }
}
