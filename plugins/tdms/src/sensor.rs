//! The scales that turn one series into another: the arithmetic ones, and those of sensors.

use crate::its90::Thermocouple;
use crate::property::Properties;

const CURRENT_EXCITATION: f64 = 10134.0;
const VOLTAGE_EXCITATION: f64 = 10322.0;

/// Converts values in place.
pub type Conversion = Box<dyn Fn(&mut [f64])>;

fn each(convert: impl Fn(f64) -> f64 + 'static) -> Conversion {
    Box::new(move |values| values.iter_mut().for_each(|value| *value = convert(*value)))
}

/// Coefficients come constant first.
pub fn polynomial(coefficients: &[f64], x: f64) -> f64 {
    coefficients
        .iter()
        .rev()
        .copied()
        .reduce(|sum, coefficient| sum * x + coefficient)
        .unwrap_or(0.0)
}

/// The properties of one entry of a scale, such as `NI_Scale[1]_Linear_Slope`.
pub struct Entry<'a> {
    pub properties: &'a Properties,
    pub index: u32,
    pub kind: &'a str,
}

impl Entry<'_> {
    fn name(&self, setting: &str) -> String {
        format!("NI_Scale[{}]_{}_{setting}", self.index, self.kind)
    }

    pub fn optional(&self, setting: &str) -> Option<f64> {
        self.properties.number(&self.name(setting))
    }

    fn get(&self, setting: &str) -> Result<f64, String> {
        self.optional(setting).ok_or_else(|| format!("{} is missing", self.name(setting)))
    }

    fn unknown(&self, setting: &str, value: f64) -> String {
        format!("{} has the unknown value {value}", self.name(setting))
    }

    fn list(&self, setting: &str) -> Result<Vec<f64>, String> {
        let item = |index: usize| format!("{setting}[{index}]");
        match self.optional(&format!("{setting}_Size")) {
            Some(size) => (0..size as usize).map(|index| self.get(&item(index))).collect(),
            None => self
                .get(&item(0))
                .map(|_| (0..).map_while(|index| self.optional(&item(index))).collect()),
        }
    }

    /// `cold_junction` tells whether the result goes on to a thermocouple's scale.
    pub fn conversion(&self, cold_junction: bool) -> Result<Conversion, String> {
        match self.kind {
            "Linear" => {
                let (slope, intercept) = (self.get("Slope")?, self.get("Y_Intercept")?);
                Ok(each(move |value| value * slope + intercept))
            }
            "Polynomial" => {
                let coefficients = self.list("Coefficients")?;
                Ok(each(move |value| polynomial(&coefficients, value)))
            }
            "Reciprocal" => Ok(each(f64::recip)),
            "Table" => self.table(cold_junction),
            "RTD" => self.rtd(),
            "Thermistor" => self.thermistor(),
            "Thermocouple" => self.thermocouple(),
            "Strain" => self.strain(),
            other => Err(format!("the scale type {other:?} is unknown")),
        }
    }

    fn table(&self, cold_junction: bool) -> Result<Conversion, String> {
        let (mut from, mut to) = (self.list("Pre_Scaled_Values")?, self.list("Scaled_Values")?);
        // DAQmx writes a cold junction's table the other way round, with the sensor's volts as
        // the scaled values and the temperatures before them.
        let volts = |values: &[f64]| values.iter().all(|value| value.abs() <= 10.0);
        if cold_junction && volts(&to) && !volts(&from) {
            (from, to) = (to, from);
        }
        if from.first() > from.last() {
            from.reverse();
            to.reverse();
        }
        if from.is_empty() || from.len() != to.len() || !from.is_sorted_by(|a, b| a < b) {
            return Err(format!("the table of scale {} is uneven or out of order", self.index));
        }
        Ok(each(move |value| match from.partition_point(|&point| point <= value) {
            _ if value.is_nan() => value,
            0 => to[0],
            after if after == from.len() => to[after - 1],
            after => {
                let share = (value - from[after - 1]) / (from[after] - from[after - 1]);
                to[after - 1] + share * (to[after] - to[after - 1])
            }
        }))
    }

    /// The ohms that the leads add to a measured resistance.
    fn leads(&self, excitation: f64) -> Result<f64, String> {
        let counted = match self.get("Resistance_Configuration")? {
            2.0 if excitation == CURRENT_EXCITATION => 2.0,
            3.0 => 1.0,
            _ => 0.0,
        };
        Ok(counted * self.get("Lead_Wire_Resistance")?)
    }

    /// Inverts Callendar-Van Dusen: R/R0 = 1 + A t + B t², and below 0 °C + C (t - 100) t³.
    fn rtd(&self) -> Result<Conversion, String> {
        let (current, nominal) =
            (self.get("Current_Excitation")?, self.get("R0_Nominal_Resistance")?);
        let (a, b, c) = (self.get("A")?, self.get("B")?, self.get("C")?);
        let leads = self.leads(CURRENT_EXCITATION)?;
        Ok(each(move |volts| {
            let rise = (volts / current - leads) / nominal - 1.0;
            let mut celsius = 2.0 * rise / (a + (a * a + 4.0 * b * rise).sqrt());
            if rise < 0.0 {
                // The quadratic's root is within a few degrees, so Newton's method settles quickly.
                for _ in 0..6 {
                    let error = polynomial(&[-rise, a, b, -100.0 * c, c], celsius);
                    celsius -= error / polynomial(&[a, 2.0 * b, -300.0 * c, 4.0 * c], celsius);
                }
            }
            celsius
        }))
    }

    /// Steinhart-Hart, in kelvin.
    fn thermistor(&self) -> Result<Conversion, String> {
        let (excitation, supply) = (self.get("Excitation_Type")?, self.get("Excitation_Value")?);
        let divider = match excitation {
            CURRENT_EXCITATION => None,
            VOLTAGE_EXCITATION => Some(self.get("R1_Reference_Resistance")?),
            other => return Err(self.unknown("Excitation_Type", other)),
        };
        let coefficients = [self.get("A")?, self.get("B")?, 0.0, self.get("C")?];
        let (leads, offset) = (self.leads(excitation)?, self.get("Temperature_Offset")?);
        Ok(each(move |volts| {
            let ohms = divider.map_or(volts / supply, |r1| r1 * volts / (supply - volts));
            1.0 / polynomial(&coefficients, (ohms - leads).ln()) - offset
        }))
    }

    fn thermocouple(&self) -> Result<Conversion, String> {
        let code = self.get("Thermocouple_Type")?;
        let couple = Thermocouple::from_code(code as u32)
            .ok_or_else(|| self.unknown("Thermocouple_Type", code))?;
        Ok(if self.optional("Scaling_Direction") == Some(1.0) {
            each(move |celsius| couple.millivolts(celsius) * 1000.0)
        } else {
            each(move |microvolts| couple.celsius(microvolts / 1000.0))
        })
    }

    /// With r the bridge's output over its excitation, every bridge has
    /// strain = -k r / (G (p + q r)), for gauge factor G and its own k, p and q.
    fn strain(&self) -> Result<Conversion, String> {
        let poisson = || self.get("Poisson_Ratio");
        let leads = || -> Result<f64, String> {
            Ok(1.0 + self.get("Lead_Wire_Resistance")? / self.get("Gage_Resistance")?)
        };
        let (k, p, q) = match self.get("Configuration")? {
            10183.0 => (1.0, 1.0, 0.0),
            10184.0 => (2.0, 1.0 + poisson()?, 0.0),
            10185.0 => (2.0, 1.0 + poisson()?, 1.0 - poisson()?),
            10188.0 => (4.0 * leads()?, 1.0 + poisson()?, 2.0 * (1.0 - poisson()?)),
            10189.0 => (2.0 * leads()?, 1.0, 0.0),
            10271.0 | 10272.0 => (4.0 * leads()?, 1.0, 2.0),
            other => return Err(self.unknown("Configuration", other)),
        };
        let gain =
            k * self.get("Bridge_Shunt_Calibration_Gain_Adjustment")? / self.get("Gage_Factor")?;
        let (at_rest, supply) =
            (self.get("Initial_Bridge_Voltage")?, self.get("Voltage_Excitation")?);
        Ok(each(move |volts| {
            let ratio = (volts - at_rest) / supply;
            -gain * ratio / (p + q * ratio)
        }))
    }
}
