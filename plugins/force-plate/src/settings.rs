//! What a user can set, and the plate that it describes.

use fieldlake_sdk::{Problem, Result};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::channels::distinct;
use crate::plate::Plate;

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
#[schemars(inline)]
enum Sensitivity {
    Shared(f64),
    Each(Vec<f64>),
}

// The plate's own facts have no default in the schema: the host would fill it in, and an assumed
// value could no longer be told from a given one.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// The columns of Fx12, Fx34, Fy14, Fy23, Fz1, Fz2, Fz3 and Fz4. By default, the eight numeric
    /// columns that are not axes, in order.
    #[schemars(length(equal = 8))]
    pub channels: Option<Vec<String>>,
    /// pC/N along x: one number, or one for each of the 2 channels. If not given, 7.633 with a warning.
    sensitivity_x: Option<Sensitivity>,
    /// pC/N along y: one number, or one for each of the 2 channels. If not given, 7.592 with a warning.
    sensitivity_y: Option<Sensitivity>,
    /// pC/N along z: one number, or one for each of the 4 channels. If not given, 3.865 with a warning.
    sensitivity_z: Option<Sensitivity>,
    /// The amplifier's range for x and y, in pC. If not given, 5000 with a warning.
    #[schemars(extend("exclusiveMinimum" = 0))]
    range_xy: Option<f64>,
    /// The amplifier's range for z, in pC. If not given, 5000 with a warning.
    #[schemars(extend("exclusiveMinimum" = 0))]
    range_z: Option<f64>,
    /// Millimetres from the centre to a sensor along x: Kistler's a. If not given, 120 with a warning.
    #[schemars(extend("exclusiveMinimum" = 0))]
    sensor_x: Option<f64>,
    /// Millimetres from the centre to a sensor along y: Kistler's b. If not given, 200 with a warning.
    #[schemars(extend("exclusiveMinimum" = 0))]
    sensor_y: Option<f64>,
    /// Millimetres from the top surface down to the sensors: Kistler's az0 without its minus sign.
    /// If not given, 45 with a warning.
    #[schemars(range(min = 0))]
    depth: Option<f64>,
    /// Volts at the end of the amplifier's range.
    #[serde(default = "ten_volts")]
    #[schemars(extend("exclusiveMinimum" = 0))]
    pub full_scale: f64,
    /// Newtons of fz up to which nothing is on the plate, so that there is no centre of pressure.
    #[serde(default = "twenty_newtons")]
    #[schemars(range(min = 0))]
    min_load: f64,
    /// How many samples at the start are of an empty plate. Each channel's mean over them is
    /// subtracted from all its values.
    #[serde(default)]
    #[schemars(range(max = 1_000_000))]
    pub tare: usize,
}

fn ten_volts() -> f64 {
    10.0
}

fn twenty_newtons() -> f64 {
    20.0
}

impl Settings {
    /// The plate, and the facts about it that were taken from Schokker et al. (2020).
    pub fn plate(&self) -> Result<(Plate, Vec<String>)> {
        let names = self.channels.as_deref().unwrap_or_default();
        distinct(names)?;
        let mut assumed = Vec::new();
        let mut fact = |key: &str, given: Option<f64>, study: f64| {
            given.unwrap_or_else(|| {
                assumed.push(format!("{key} {study}"));
                study
            })
        };
        let mut sensitivities = Vec::new();
        for (key, given, study, count) in [
            ("sensitivity_x", &self.sensitivity_x, 7.633, 2),
            ("sensitivity_y", &self.sensitivity_y, 7.592, 2),
            ("sensitivity_z", &self.sensitivity_z, 3.865, 4),
        ] {
            let each = match given {
                None => vec![fact(key, None, study); count],
                Some(Sensitivity::Shared(shared)) => vec![*shared; count],
                Some(Sensitivity::Each(each)) => each.clone(),
            };
            if each.len() != count {
                let message =
                    format!("expected 1 number or {count}, found a list of {}", each.len());
                return Err(Problem::setting(key, message));
            }
            if each.iter().any(|&sensitivity| sensitivity <= 0.0) {
                return Err(Problem::setting(key, "a sensitivity must be above 0")
                    .hint("leave out the certificate's minus sign, which the amplifier inverts"));
            }
            sensitivities.extend(each);
        }
        let ranges =
            [fact("range_xy", self.range_xy, 5000.0), fact("range_z", self.range_z, 5000.0)];
        let plate = Plate {
            newtons_per_volt: std::array::from_fn(|channel| {
                ranges[channel / 4] / (self.full_scale * sensitivities[channel])
            }),
            a: fact("sensor_x", self.sensor_x, 120.0),
            b: fact("sensor_y", self.sensor_y, 200.0),
            depth: fact("depth", self.depth, 45.0),
            min_load: self.min_load,
        };
        Ok((plate, assumed))
    }
}
