//! What a column of a reply holds, and how the common variables become metric.

use fieldlake_sdk::{Problem, Result, same_name};

/// A unit's spellings, its zero, and its size in the metric unit.
type Unit = (&'static [&'static str], f64, f64);

pub struct Quantity {
    pub unit: &'static str,
    units: &'static [Unit],
}

const TEMPERATURE: Quantity = Quantity {
    unit: "°C",
    units: &[
        (&["Celsius", "C"], 0.0, 1.0),
        (&["Fahrenheit", "F"], 32.0, 5.0 / 9.0),
        (&["Kelvin", "K"], 273.15, 1.0),
    ],
};
const SPEED: Quantity = Quantity {
    unit: "m/s",
    units: &[
        (&["m/s", "mps", "Meters/second"], 0.0, 1.0),
        (&["Miles/hour", "mph"], 0.0, 0.44704),
        (&["knots", "kts"], 0.0, 1852.0 / 3600.0),
        (&["Kilometers/hour", "km/h", "kph"], 0.0, 1.0 / 3.6),
    ],
};
const PRESSURE: Quantity = Quantity {
    unit: "Pa",
    units: &[
        (&["Pascals", "Pa"], 0.0, 1.0),
        (&["Millibars", "mb", "hPa"], 0.0, 100.0),
        (&["INHG"], 0.0, 3386.389),
    ],
};
const DEPTH: Quantity = Quantity {
    unit: "mm",
    units: &[
        (&["Millimeters", "mm"], 0.0, 1.0),
        (&["Centimeters", "cm"], 0.0, 10.0),
        (&["Inches", "in"], 0.0, 25.4),
    ],
};
const SHARE: Quantity = Quantity { unit: "%", units: &[(&["%", "percent"], 0.0, 1.0)] };
const ANGLE: Quantity = Quantity { unit: "°", units: &[(&["Degrees"], 0.0, 1.0)] };
const FLUX: Quantity = Quantity { unit: "W/m²", units: &[(&["W/m**2"], 0.0, 1.0)] };

/// Each one's name in a reply, and its column.
pub const COMMON: [(&str, &str, Quantity); 13] = [
    ("air_temp", "air_temp_c", TEMPERATURE),
    ("relative_humidity", "relative_humidity_pct", SHARE),
    ("dew_point_temperature", "dew_point_c", TEMPERATURE),
    ("wind_speed", "wind_speed_m_s", SPEED),
    ("wind_gust", "wind_gust_m_s", SPEED),
    ("wind_direction", "wind_direction_deg", ANGLE),
    ("pressure", "pressure_pa", PRESSURE),
    ("sea_level_pressure", "sea_level_pressure_pa", PRESSURE),
    ("altimeter", "altimeter_pa", PRESSURE),
    ("solar_radiation", "solar_radiation_w_m2", FLUX),
    ("precip_accum_one_hour", "precip_1h_mm", DEPTH),
    ("precip_accum_24_hour", "precip_24h_mm", DEPTH),
    ("precip_accum", "precip_accum_mm", DEPTH),
];

/// Where a series goes among the common variables.
#[derive(Clone, Copy)]
pub struct Common {
    pub column: usize,
    zero: f64,
    size: f64,
}

impl Common {
    pub fn metric(self, value: f64) -> f64 {
        (value - self.zero) * self.size
    }
}

/// One sensor's values of one variable.
pub struct Series {
    pub variable: String,
    pub sensor: i32,
    pub derived: bool,
    pub unit: Option<String>,
    /// A unit that cannot be converted is an error only once there is a value.
    pub common: Option<Result<Common>>,
}

impl Series {
    /// `name` is like `air_temp_set_1d`. `unit` is asked with the variable's name.
    pub fn new(name: &str, unit: impl FnOnce(&str) -> Option<String>) -> Self {
        let name = name.to_lowercase().replace(' ', "_");
        let numbered = name.rsplit_once("_set_").and_then(|(variable, set)| {
            Some((variable, set.strip_suffix('d').unwrap_or(set).parse().ok()?, set.ends_with('d')))
        });
        let (variable, sensor, derived) = numbered.unwrap_or((&name, 1, false));
        let unit = unit(variable).filter(|unit| !unit.is_empty());
        let column = COMMON.iter().position(|known| known.0 == variable && sensor == 1);
        let common = column.map(|column| conversion(column, unit.as_deref()));
        Self { variable: variable.into(), sensor, derived, unit, common }
    }

    /// What tells series apart, and orders an observation's readings.
    pub fn key(&self) -> (&str, i32, bool) {
        (&self.variable, self.sensor, self.derived)
    }
}

fn conversion(column: usize, unit: Option<&str>) -> Result<Common> {
    let (variable, _, Quantity { units, .. }) = &COMMON[column];
    let fits =
        |(names, ..): &&Unit| names.iter().any(|name| unit.is_some_and(|it| same_name(name, it)));
    let &(_, zero, size) = units.iter().find(fits).ok_or_else(|| {
        let names: Vec<&str> = units.iter().map(|unit| unit.0[0]).collect();
        let message = format!("the unit of {variable} is missing, or not {}", names.join(" or "));
        Problem::new("unknown-unit", message).hint("ask for `units=metric`, and keep the units")
    })?;
    Ok(Common { column, zero, size })
}
