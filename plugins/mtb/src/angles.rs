//! Works out roll, pitch and yaw from columns of quaternions or of rotation matrices.
//!
//! The sandbox has no trigonometry in hardware and checks every result for NaN, so rows are taken
//! several at a time.

use wide::f64x4;

const LANES: usize = 4;

pub fn from_quaternion<T: Copy + Into<f64>>(angles: &mut [Vec<f64>], quaternion: &[Vec<T>]) {
    fill(angles, quaternion, |[w, x, y, z]| {
        [
            1.0 - 2.0 * (y * y + z * z),
            2.0 * (w * z + x * y),
            2.0 * (z * x - w * y),
            2.0 * (w * x + y * z),
            1.0 - 2.0 * (x * x + y * y),
        ]
    });
}

pub fn from_matrix<T: Copy + Into<f64>>(angles: &mut [Vec<f64>], matrix: &[Vec<T>]) {
    fill(angles, matrix, |m: [_; 9]| [m[0], m[1], m[2], m[5], m[8]]);
}

/// Fills the rows that have none of the three angles. NaN is missing, as is all beyond a column's
/// end. `entries` gives the first column of the rotation matrix, and the rest of its last row.
#[inline(never)]
fn fill<T: Copy + Into<f64>, const N: usize>(
    angles: &mut [Vec<f64>],
    source: &[Vec<T>],
    entries: impl Fn([f64x4; N]) -> [f64x4; 5],
) {
    let [roll, pitch, yaw] = angles else { unreachable!("there are three angles") };
    let rows = source.first().map_or(0, Vec::len).next_multiple_of(LANES);
    for column in [&mut *roll, pitch, yaw] {
        column.resize(rows.max(column.len()), f64::NAN);
    }
    for row in (0..rows).step_by(LANES) {
        let is_missing = |column: &[f64]| lanes(column, row).is_nan();
        let wanted = is_missing(roll)
            & is_missing(pitch)
            & is_missing(yaw)
            & !lanes(&source[0], row).is_nan();
        if wanted.none() {
            continue;
        }
        let [m11, m21, m31, m32, m33] = entries(std::array::from_fn(|i| lanes(&source[i], row)));
        let put = |column: &mut [f64], radians: f64x4, unknown: f64x4| {
            let degrees = (wanted & !unknown).select(radians.to_degrees(), lanes(column, row));
            column[row..][..LANES].copy_from_slice(&degrees.to_array());
        };
        let sine = (-m31).fast_max(-f64x4::ONE).fast_min(f64x4::ONE);
        put(roll, m32.atan2(m33), m32.is_nan() | m33.is_nan());
        put(pitch, sine.asin(), m31.is_nan());
        put(yaw, m21.atan2(m11), m21.is_nan() | m11.is_nan());
    }
}

#[inline(always)]
fn lanes<T: Copy + Into<f64>>(column: &[T], row: usize) -> f64x4 {
    f64x4::from(match column.get(row..).and_then(<[T]>::first_chunk::<LANES>) {
        Some(values) => values.map(T::into),
        None => {
            std::array::from_fn(|i| column.get(row + i).map_or(f64::NAN, |&value| value.into()))
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn angles_equal_those_of_the_standard_functions() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut entry = |_| match random.usize(..10) {
            special @ ..6 => [0.0, -0.0, 1.0, -1.0, 1.001, f64::NAN][special],
            _ => 2.0 * random.f64() - 1.0,
        };
        let m: [Vec<f64>; 9] = std::array::from_fn(|_| (0..2001).map(&mut entry).collect());
        let mut angles = [vec![7.0], vec![], vec![]];
        from_matrix(&mut angles, &m);
        assert!(angles[0][0] == 7.0 && angles[1][0].is_nan());
        for row in (1..2001).filter(|&row| !m[0][row].is_nan()) {
            let m = m.each_ref().map(|column| column[row]);
            let expected = [m[5].atan2(m[8]), (-m[2]).clamp(-1.0, 1.0).asin(), m[1].atan2(m[0])];
            for (column, expected) in angles.iter().zip(expected.map(f64::to_degrees)) {
                let found = column[row];
                let is_near = (found - expected).abs() < 1e-12;
                assert!(is_near || found.is_nan() && expected.is_nan(), "{found} {expected} {m:?}");
            }
        }
    }
}
