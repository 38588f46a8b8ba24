//! An Awinda sensor's snapshot of its running integrals, and the motion between two of them.

use crate::xbus::{field, items};

/// The lowest bit of the data id says whether it was retransmitted.
pub const DATA_ID: u16 = 0xC810;
const BYTES: usize = 46;
const SIGNAL_STRENGTH: u16 = 0xE040;
const ROTATION_STEP: f64 = 1.0 / 2_147_483_648.0;
/// In m/s.
const VELOCITY_STEP: f64 = 1.0 / 65_536.0;
const BLOCK: usize = 256;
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
    pub rssi: i8,
    pub retransmitted: bool,
}

impl Snapshot {
    /// The snapshot in an MTData2 payload, if it has one.
    #[inline]
    pub fn find(payload: &[u8]) -> Option<Self> {
        let (mut found, mut rssi) = (None, 0);
        for item in items(payload) {
            match item? {
                (id, bytes) if id & !1 == DATA_ID => found = Some((id, bytes.first_chunk()?)),
                (SIGNAL_STRENGTH, &[strength]) => rssi = strength as i8,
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
    pub fn status(&self) -> i32 {
        let clipping = i32::from(self.flags & 0x1FF);
        clipping << 8 | i32::from(self.retransmitted) << 18 | i32::from(clipping != 0) << 19
    }

    /// The vendor's packet counter.
    pub fn counter(&self) -> i32 {
        (self.frame as u16).into()
    }

    pub fn follows(&self, before: &Self) -> bool {
        self.frame.wrapping_sub(before.frame) == 1
    }

    pub fn same_integrals(&self, other: &Self) -> bool {
        (self.rotation, self.velocity) == (other.rotation, other.velocity)
    }

    /// As w, x, y, z, in steps. One component is left out, and the other three follow it in cyclic order.
    #[inline]
    fn rotation(&self) -> [f64; 4] {
        // In integers, which the sandbox need not check for NaN.
        let square = |part: i32| i64::from(part).pow(2) as u64;
        let [a, b, c] = self.rotation;
        let rest =
            ((1u64 << 62).saturating_sub(square(a) + square(b) + square(c)) as i64 as f64).sqrt();
        let (a, b, c) = (a.into(), b.into(), c.into());
        match self.flags >> 11 & 3 {
            0 => [rest, a, b, c],
            1 => [c, rest, a, b],
            2 => [b, c, rest, a],
            _ => [a, b, c, rest],
        }
    }
}

/// The columns of acceleration and then angular velocity, with a row for each snapshot that
/// [`Snapshot::follows`] the one before it.
pub fn motion(snapshots: &[&Snapshot], rate: f64) -> [Vec<f64>; 6] {
    let mut columns = std::array::from_fn(|_| Vec::with_capacity(snapshots.len()));
    let mut block = Block { rotations: [[0.0; BLOCK + 1]; 4], gains: [[0.0; BLOCK]; 3] };
    for mut run in snapshots.chunk_by(|before, snapshot| snapshot.follows(before)) {
        while run.len() > 1 {
            let rows = BLOCK.min(run.len() - 1);
            block.fill(&run[..=rows]);
            for (column, values) in columns.iter_mut().zip(&block.motion(rows, rate)) {
                column.extend_from_slice(&values[..rows]);
            }
            run = &run[rows..];
        }
    }
    columns
}

/// Consecutive frames, component by component, so that the processor can take two at a time.
struct Block {
    rotations: [[f64; BLOCK + 1]; 4],
    /// The velocity gained from each frame to the next.
    gains: [[f64; BLOCK]; 3],
}

impl Block {
    fn fill(&mut self, snapshots: &[&Snapshot]) {
        for (row, snapshot) in snapshots.iter().enumerate() {
            self.rotations
                .iter_mut()
                .zip(snapshot.rotation())
                .for_each(|(parts, part)| parts[row] = part);
        }
        self.rotations.iter_mut().for_each(|parts| {
            parts[..snapshots.len()].iter_mut().for_each(|part| *part *= ROTATION_STEP)
        });
        for (row, pair) in snapshots.windows(2).enumerate() {
            for (axis, gains) in self.gains.iter_mut().enumerate() {
                let gain = pair[1].velocity[axis].wrapping_sub(pair[0].velocity[axis]);
                gains[row] = (gain << SPARE_BITS >> SPARE_BITS).into();
            }
        }
    }

    #[inline(never)]
    fn motion(&self, rows: usize, rate: f64) -> [[f64; BLOCK]; 6] {
        let (mut columns, mut sines) = ([[0.0; BLOCK]; 6], [0.0; BLOCK]);
        let mut put = |row: usize, values: [Vector; 2]| {
            columns
                .iter_mut()
                .zip(values.as_flattened())
                .for_each(|(column, value)| column[row] = *value);
        };
        for (row, sine2) in sines.iter_mut().enumerate().take(rows) {
            let by_series = |found, _| {
                *sine2 = found;
                series(found)
            };
            put(row, self.step(row, rate, by_series));
        }
        for row in (0..rows).filter(|&row| sines[row] >= SMALL) {
            put(row, self.step(row, rate, exact));
        }
        columns
    }

    /// The steady acceleration and angular velocity, in the sensor's axes, that lead from one
    /// frame to the next.
    #[inline(always)]
    fn step(
        &self,
        row: usize,
        rate: f64,
        coefficients: impl FnOnce(f64, f64) -> (f64, f64),
    ) -> [Vector; 2] {
        let rotation = |row: usize| (self.rotations[0][row], each(|i| self.rotations[i + 1][row]));
        let ((w0, from), (w1, to)) = (rotation(row), rotation(row + 1));
        let twist = cross(from, to);
        let w = w0 * w1 + dot(from, to);
        let u = each(|i| w0 * to[i] - w1 * from[i] - twist[i]);

        let gain = each(|i| self.gains[i][row]);
        let once = cross(gain, from);
        let twice = cross(once, from);
        let gain = each(|i| gain[i] + 2.0 * (w0 * once[i] + twice[i]));

        let (stretch, coning) = coefficients(dot(u, u), w.abs());
        let turn = each(|i| u[i] * stretch.copysign(w));
        // The sensor turned while it gained that velocity.
        let once = cross(turn, gain);
        let twice = cross(turn, once);
        let scale = rate * VELOCITY_STEP;
        [each(|i| (gain[i] - 0.5 * once[i] + coning * twice[i]) * scale), each(|i| turn[i] * rate)]
    }
}

/// For a turn by t, from sin²(t/2) and cos(t/2): t / sin(t/2), and (1 - (t/2) / tan(t/2)) / t².
fn exact(sine2: f64, cosine: f64) -> (f64, f64) {
    let sine = sine2.sqrt();
    let angle = 2.0 * sine.atan2(cosine);
    (angle / sine, (1.0 - 0.5 * angle * cosine / sine) / (angle * angle))
}

/// The same for a small turn, by power series. The sandbox has no trigonometry in hardware.
#[inline(always)]
fn series(sine2: f64) -> (f64, f64) {
    let tail = 35.0 / 576.0 + sine2 * (63.0 / 1408.0 + sine2 * (231.0 / 6656.0));
    let stretch =
        2.0 + sine2 * (1.0 / 3.0 + sine2 * (3.0 / 20.0 + sine2 * (5.0 / 56.0 + sine2 * tail)));
    let angle2 = sine2 * stretch * stretch;
    let tail = 1.0 / 30_240.0 + angle2 * (1.0 / 1_209_600.0);
    (stretch, 1.0 / 12.0 + angle2 * (1.0 / 720.0 + angle2 * tail))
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
        for sine2 in (1..=100).map(|step| SMALL * f64::from(step) / 100.0) {
            let (found, expected) = (series(sine2), exact(sine2, (1.0 - sine2).sqrt()));
            assert!((found.0 - expected.0).abs() < 1e-14, "{sine2}");
            assert!((found.1 - expected.1).abs() < 1e-11, "{sine2}");
        }
    }
}
