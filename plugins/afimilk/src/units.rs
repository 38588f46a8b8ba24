//! Units of mass and time, and how to tell one that a header leaves out.

use fieldlake_sdk::{Problem, Result, same_name};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Job;
use crate::vocabulary::Kind;

/// No herd's median cow gives so many kilograms in a day.
const MOST_KG: f64 = 65.0;
/// So many cows' median is a herd's.
const HERD: usize = 20;
/// Values that a median is taken from.
const SAMPLE: usize = 2048;

#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Unit {
    Kg,
    Lb,
    G,
    S,
    Min,
    H,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Mass {
    Kg,
    Lb,
    G,
}

impl Unit {
    pub fn spelled(word: &str) -> Option<Self> {
        Some(match word {
            "kg" | "kgs" | "kilograms" => Self::Kg,
            "lb" | "lbs" | "pounds" => Self::Lb,
            "g" | "gr" | "gram" | "grams" => Self::G,
            "s" | "sec" | "secs" | "second" | "seconds" => Self::S,
            "min" | "mins" | "minute" | "minutes" => Self::Min,
            "h" | "hr" | "hrs" | "hour" | "hours" => Self::H,
            _ => return None,
        })
    }

    pub fn name(self) -> &'static str {
        ["kg", "lb", "g", "s", "min", "h"][self as usize]
    }

    pub fn is_time(self) -> bool {
        matches!(self, Self::S | Self::Min | Self::H)
    }

    /// To kilograms or seconds.
    pub fn convert(self, values: &mut [f64]) {
        let factor = match self {
            Self::Kg | Self::S => return,
            // Dividing gives the float nearest to the decimal, which times 0.001 may not.
            Self::G => return values.iter_mut().for_each(|value| *value /= 1000.0),
            Self::Lb => 0.453_592_37,
            Self::Min => 60.0,
            Self::H => 3600.0,
        };
        values.iter_mut().for_each(|value| *value *= factor);
    }
}

/// A column's first values above zero.
#[derive(Default)]
pub struct Sample(Vec<f64>);

impl Sample {
    pub fn add(&mut self, values: &[f64]) {
        let room = SAMPLE - self.0.len();
        self.0.extend(values.iter().filter(|&&value| value > 0.0).take(room));
    }

    pub fn median(&self) -> Option<f64> {
        let middle = self.0.len().checked_sub(1)? / 2;
        Some(*self.0.clone().select_nth_unstable_by(middle, f64::total_cmp).1)
    }
}

/// What speaks for kilograms or for pounds, in a file that names neither.
#[derive(Clone, Copy, Default)]
pub struct Evidence<'a> {
    /// Whole days' yields.
    pub days: Option<&'a Sample>,
    /// Whether the cows were picked, as they might be for their high yields.
    pub picked: bool,
    /// The unit of all known files of this kind, and the kind.
    pub custom: Option<(Unit, &'static str)>,
}

impl Evidence<'_> {
    fn mass(self, job: &mut Job) -> Option<Unit> {
        let median = self.days.and_then(Sample::median).filter(|&median| median < 300.0);
        let high = median.filter(|&median| median > MOST_KG);
        let herd = !self.picked && self.days.is_some_and(|days| days.0.len() >= HERD);
        match (high, self.custom) {
            (Some(median), _) if herd => {
                let note = format!("no herd gives a median of {median:.1} kg a day");
                job.record("mass_unit", Some("\"lb\"".into()), note);
                Some(Unit::Lb)
            }
            (Some(_), Some((Unit::Kg, _))) | (_, None) => None,
            (_, Some((unit, kind))) => {
                let note = format!("the file names no unit; read as {}, as {kind}", unit.name());
                job.record("mass_unit", None, note);
                Some(unit)
            }
        }
    }
}

/// The unit of a column whose header names none. `None` if it has no values to convert.
pub fn settle(
    header: &str,
    kind: Kind,
    sample: &Sample,
    evidence: Evidence,
    job: &mut Job,
) -> Result<Option<Unit>> {
    let mut declared = job.settings.units.iter();
    if let Some((_, &unit)) = declared.find(|(name, _)| same_name(name, header)) {
        return Ok(Some(unit));
    }
    let Some(median) = sample.median() else { return Ok(None) };
    let unclear = |hint: String| {
        let message = format!("the file names no unit, and a median of {median} does not tell it");
        Problem::new("unknown-unit", message).at(format!("column {header:?}")).hint(hint)
    };
    let proven = match (kind, job.settings.mass_unit) {
        (Kind::Mass(grams) | Kind::Rate(grams), _) if median >= grams => Unit::G,
        (Kind::Mass(_) | Kind::Rate(_), Some(mass)) => {
            return Ok(Some([Unit::Kg, Unit::Lb, Unit::G][mass as usize]));
        }

        (Kind::Mass(_) | Kind::Rate(_), None) => {
            let hint = || unclear("set `mass_unit` to kg or lb".into());
            return evidence.mass(job).map(Some).ok_or_else(hint);
        }
        (Kind::Duration(least, most), _) => {
            let mut fitting = [Unit::S, Unit::Min, Unit::H].into_iter().filter(|unit| {
                let mut seconds = [median];
                unit.convert(&mut seconds);
                (least..=most).contains(&seconds[0])
            });
            let hint = || unclear(format!("set `units` to {{{header}: s}}, or to min or h"));
            fitting.next().filter(|_| fitting.next().is_none()).ok_or_else(hint)?
        }
        _ => return Ok(None),
    };
    let note = format!("{header} is in {}: its values fit no other unit", proven.name());
    job.record("units", None, note);
    Ok(Some(proven))
}
