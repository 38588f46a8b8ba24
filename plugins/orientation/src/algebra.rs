//! Vectors, 3×3 matrices and rotations.

use std::ops::Mul;

pub type Vector = [f64; 3];
/// Row by row.
pub type Matrix = [Vector; 3];

#[inline(always)]
pub fn each<T>(part: impl Fn(usize) -> T) -> [T; 3] {
    [part(0), part(1), part(2)]
}

#[inline(always)]
pub fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline(always)]
pub fn cross(a: Vector, b: Vector) -> Vector {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

#[inline(always)]
pub fn minus(a: Vector, b: Vector) -> Vector {
    each(|i| a[i] - b[i])
}

#[inline(always)]
pub fn apply(matrix: &Matrix, vector: Vector) -> Vector {
    each(|i| dot(matrix[i], vector))
}

pub fn diagonal(value: f64) -> Matrix {
    each(|i| each(|j| if i == j { value } else { 0.0 }))
}

/// Of a symmetric, positive definite matrix.
#[inline]
pub fn inverse(m: &Matrix) -> Matrix {
    let adjugate = [cross(m[1], m[2]), cross(m[2], m[0]), cross(m[0], m[1])];
    let scale = 1.0 / dot(m[0], adjugate[0]);
    each(|i| each(|j| adjugate[i][j] * scale))
}

/// A unit quaternion.
#[derive(Clone, Copy, Debug)]
pub struct Rotation {
    pub w: f64,
    pub v: Vector,
}

impl Mul for Rotation {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let twist = cross(self.v, other.v);
        Self {
            w: self.w * other.w - dot(self.v, other.v),
            v: each(|i| self.w * other.v[i] + other.w * self.v[i] + twist[i]),
        }
    }
}

impl Rotation {
    pub const NONE: Self = Self { w: 1.0, v: [0.0; 3] };

    /// About a vector, by its length in radians.
    #[inline]
    pub fn by(turn: Vector) -> Self {
        let angle = dot(turn, turn).sqrt();
        if angle == 0.0 {
            return Self::NONE;
        }
        let (sine, w) = (angle / 2.0).sin_cos();
        let scale = sine / angle;
        Self { w, v: each(|i| turn[i] * scale) }
    }

    pub fn about_vertical(angle: f64) -> Self {
        let (sine, w) = (angle / 2.0).sin_cos();
        Self { w, v: [0.0, 0.0, sine] }
    }

    pub fn reversed(self) -> Self {
        Self { w: self.w, v: each(|i| -self.v[i]) }
    }

    /// Rid of the rounding errors that many products gather.
    #[inline]
    pub fn normalised(self) -> Self {
        let scale = 1.0 / (self.w * self.w + dot(self.v, self.v)).sqrt();
        Self { w: self.w * scale, v: each(|i| self.v[i] * scale) }
    }

    #[inline]
    pub fn rotate(self, vector: Vector) -> Vector {
        let once = cross(self.v, vector);
        let twice = cross(self.v, once);
        each(|i| vector[i] + 2.0 * (self.w * once[i] + twice[i]))
    }

    #[inline]
    pub fn matrix(self) -> Matrix {
        let Self { w, v: [x, y, z] } = self;
        [
            [1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y - w * z), 2.0 * (x * z + w * y)],
            [2.0 * (x * y + w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z - w * x)],
            [2.0 * (x * z - w * y), 2.0 * (y * z + w * x), 1.0 - 2.0 * (x * x + y * y)],
        ]
    }

    /// Roll, pitch and yaw in degrees: about x, then the world's y, then the world's z.
    pub fn angles(self) -> Vector {
        let m = self.matrix();
        let pitch = (-m[2][0]).clamp(-1.0, 1.0).asin();
        [m[2][1].atan2(m[2][2]), pitch, m[1][0].atan2(m[0][0])].map(f64::to_degrees)
    }
}
