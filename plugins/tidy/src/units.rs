//! Units of measure, and the arithmetic between them.

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Mass,
    Volume,
    Length,
    Area,
    Time,
    Temperature,
    Pressure,
    /// Of anything that is not a unit here, above the line of a rate.
    Count,
}

use Quantity::*;

/// A unit's names, and its size among the others of its quantity.
const UNITS: &[(&str, Quantity, f64)] = &[
    ("g|gr|gram|grams", Mass, 1.0),
    ("kg|kgs|kilogram|kilograms", Mass, 1e3),
    ("lb|lbs|pound|pounds", Mass, 453.59237),
    ("mg", Mass, 1e-3),
    ("t|tonne|tonnes", Mass, 1e6),
    ("oz|ounce|ounces", Mass, 28.349523125),
    ("cwt", Mass, 45_359.237),
    ("us ton|us tons|short ton|short tons", Mass, 907_184.74),
    ("s|sec|second|seconds", Time, 1.0),
    ("min|mins|minute|minutes", Time, 60.0),
    ("h|hr|hrs|hour|hours", Time, 3600.0),
    ("d|day|days", Time, 86_400.0),
    ("ms", Time, 1e-3),
    ("ml|millilitres|milliliters", Volume, 1.0),
    ("l|litre|litres|liter|liters", Volume, 1e3),
    ("m3|m³", Volume, 1e6),
    ("fl oz", Volume, 29.5735295625),
    ("qt|quart|quarts", Volume, 946.352946),
    ("gal|gallon|gallons", Volume, 3785.411784),
    ("mm|millimetres|millimeters", Length, 1.0),
    ("cm", Length, 10.0),
    ("m|metre|metres|meter|meters", Length, 1e3),
    ("km", Length, 1e6),
    ("in|inch|inches", Length, 25.4),
    ("ft|foot|feet", Length, 304.8),
    ("yd|yard|yards", Length, 914.4),
    ("mi|mile|miles", Length, 1_609_344.0),
    ("nmi", Length, 1_852_000.0),
    ("m2|m²", Area, 1.0),
    ("ha|hectare|hectares", Area, 1e4),
    ("acre|acres", Area, 4046.8564224),
    ("pa|pascal|pascals", Pressure, 1.0),
    ("hpa|mbar|millibars", Pressure, 100.0),
    ("kpa", Pressure, 1e3),
    ("inhg", Pressure, 3386.388640341),
    ("psi", Pressure, 6894.757293168361),
];

/// Names, the size of a degree in ninths of a kelvin, and the reading at which water freezes.
const TEMPERATURES: [(&str, f64, f64); 3] = [
    ("°c|degc|c|celsius", 9.0, 0.0),
    ("°f|degf|f|fahrenheit", 5.0, 32.0),
    ("k|kelvin", 9.0, 273.15),
];

#[derive(Clone, PartialEq)]
pub struct Unit {
    /// The quantity, the one that it is per, and what is counted.
    measures: (Quantity, Option<Quantity>, String),
    size: f64,
    per: f64,
    zero: f64,
}

fn is_among(names: &str, name: &str) -> bool {
    names.as_bytes().split(|&byte| byte == b'|').any(|it| it.eq_ignore_ascii_case(name.as_bytes()))
}

fn simple(name: &str) -> Option<(Quantity, f64)> {
    // Letter case alone tells a megagram from a milligram, and a millisiemens from a millisecond.
    let unit = UNITS.iter().find(|unit| is_among(unit.0, name) && !["Mg", "mS"].contains(&name))?;
    Some((unit.1, unit.2))
}

pub fn seconds_in(name: &str) -> Option<f64> {
    simple(name).filter(|unit| unit.0 == Time).map(|unit| unit.1)
}

impl Unit {
    pub fn parse(name: &str) -> Result<Self, String> {
        let spelled = match name.trim() {
            name if is_among("mph", name) => "mi/h",
            name if is_among("kn|knot|knots", name) => "nmi/h",
            name => name,
        };
        let unit = |above, below, counted: &str, size, per, zero| {
            Ok(Self { measures: (above, below, counted.into()), size, per, zero })
        };
        if let Some(&(_, size, zero)) = TEMPERATURES.iter().find(|it| is_among(it.0, spelled)) {
            return unit(Temperature, None, "", size, 1.0, zero);
        }
        let unknown = || match is_among("ton|tons", name) {
            true => format!("{name:?} may be a `US ton` or a metric `t`"),
            false => format!("{name:?} is not a known unit, such as kg, lb, L, gal, °F, in or min"),
        };
        let Some((above, below)) = spelled.split_once('/') else {
            let (quantity, size) = simple(spelled).ok_or_else(unknown)?;
            return unit(quantity, None, "", size, 1.0, 0.0);
        };
        let (below, per) = simple(below.trim()).ok_or_else(unknown)?;
        match simple(above.trim()) {
            Some((above, size)) => unit(above, Some(below), "", size, per, 0.0),
            None => unit(Count, Some(below), above.trim(), 1.0, per, 0.0),
        }
    }
}

pub struct Conversion(Unit, Unit);

impl Conversion {
    pub fn new(from: &str, to: &str) -> Result<Self, String> {
        let conversion = Self(Unit::parse(from)?, Unit::parse(to)?);
        if conversion.0.measures != conversion.1.measures {
            return Err(format!("{from} cannot be converted to {to}"));
        }
        Ok(conversion)
    }

    /// Whether the two are one unit.
    pub fn is_none(&self) -> bool {
        self.0 == self.1
    }

    /// It multiplies and then divides, so that 31,234 g is the very number that 31.234 kg is.
    pub fn apply(&self, values: &mut [f64]) {
        let Self(from, to) = self;
        let (times, over) = (from.size * to.per, from.per * to.size);
        values.iter_mut().for_each(|value| *value = (*value - from.zero) * times / over + to.zero);
    }
}
