//! The mechanics of a plate on four three-component sensors, in Kistler's axes.

use fieldlake_sdk::Column;

/// Fx12, Fx34, Fy14, Fy23, Fz1, Fz2, Fz3 and Fz4.
pub const CHANNELS: usize = 8;

/// Lengths are in millimetres.
pub struct Plate {
    pub newtons_per_volt: [f64; CHANNELS],
    pub a: f64,
    pub b: f64,
    pub depth: f64,
    pub min_load: f64,
}

impl Plate {
    /// Forces, moments and the centre of pressure, from equally long channels and their offsets.
    pub fn columns(&self, volts: [&[f64]; CHANNELS], zero: [f64; CHANNELS]) -> [Column; 8] {
        let Self { a, b, depth, min_load, .. } = *self;
        let rows = volts[0].len();
        let [x12, x34, y14, y23, z1, z2, z3, z4] = std::array::from_fn(|channel| {
            let (volts, zero) = (&volts[channel][..rows], zero[channel]);
            let gain = self.newtons_per_volt[channel];
            move |row: usize| (volts[row] - zero) * gain
        });
        let fx = each(rows, |row| x12(row) + x34(row));
        let fy = each(rows, |row| y14(row) + y23(row));
        let fz = each(rows, |row| z1(row) + z2(row) + z3(row) + z4(row));
        let mx = each(rows, |row| b * (z1(row) + z2(row) - z3(row) - z4(row)));
        let my = each(rows, |row| a * (z2(row) + z3(row) - z1(row) - z4(row)));
        let mz = each(rows, |row| b * (x34(row) - x12(row)) + a * (y14(row) - y23(row)));
        let load = |row: usize| if fz[row] > min_load { fz[row] } else { f64::NAN };
        let cop_x = each(rows, |row| -(my[row] + depth * fx[row]) / load(row));
        let cop_y = each(rows, |row| (mx[row] - depth * fy[row]) / load(row));
        [
            column("fx", "N", fx),
            column("fy", "N", fy),
            column("fz", "N", fz),
            column("mx", "N·mm", mx),
            column("my", "N·mm", my),
            column("mz", "N·mm", mz),
            column("cop_x", "mm", cop_x),
            column("cop_y", "mm", cop_y),
        ]
    }
}

fn each(rows: usize, value: impl Fn(usize) -> f64) -> Vec<f64> {
    (0..rows).map(value).collect()
}

/// NaN becomes missing.
fn column(name: &str, unit: &str, values: Vec<f64>) -> Column {
    let bits = |values: &[f64]| {
        values.iter().rev().fold(0, |bits, value| bits << 1 | u8::from(!value.is_nan()))
    };
    let gaps = values.iter().fold(false, |gaps, value| gaps | value.is_nan());
    let present = gaps.then(|| values.chunks(8).map(bits).collect());
    Column { present, ..Column::new(name, values).unit(unit) }
}
