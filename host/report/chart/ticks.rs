//! Round places along an axis, and their labels.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime, Utc};

use super::{DAY, Scale};
use crate::report::values::Extent;
use crate::report::words::{figure, number};

const HOUR: f64 = 3600.0;
const MONTH: f64 = 30.44 * DAY;
const SECONDS: [f64; 11] = [1., 2., 5., 10., 15., 30., 60., 120., 300., 600., 900.];
const HOURS: [f64; 10] = [0.5, 1., 2., 3., 6., 12., 24., 48., 168., 336.];
/// 5 January 1970, so that weeks start on a Monday.
const MONDAY: f64 = 4.0 * DAY;

pub struct Tick {
    pub at: f64,
    pub label: String,
    /// The larger unit, such as a day's year, where it differs from the tick before.
    pub context: String,
}

fn time(seconds: f64) -> Option<DateTime<Utc>> {
    let micros = Some((seconds * 1e6).round()).filter(|micros| micros.abs() < 8e18)?;
    DateTime::from_timestamp_micros(micros as i64)
}

/// The least of 1, 2 and 5 times a power of ten that is at least so large.
fn round_step(least: f64) -> f64 {
    let power = 10f64.powi(least.log10().floor() as i32);
    let steps = [1.0, 2.0, 5.0].map(|digit| digit * power);
    steps.into_iter().find(|step| *step >= least * 0.999).unwrap_or(10.0 * power)
}

fn multiples(range: Extent, step: f64, origin: f64) -> impl Iterator<Item = f64> {
    let first = ((range.min - origin) / step - 1e-9).ceil();
    let last = ((range.max - origin) / step + 1e-9).floor();
    let all = (0..=(last - first).min(100.0) as i32).map(move |nth| first + f64::from(nth));
    all.map(move |nth| nth * step + origin + 0.0).filter(|at| at.is_finite())
}

fn decimals(step: f64) -> usize {
    (-(step * 1.001).log10().floor()).max(0.0) as usize
}

fn numbers(range: Extent, step: f64, label: impl Fn(f64) -> String) -> Vec<Tick> {
    let tick = |at| Tick { at, label: label(at).replace('-', "−"), context: String::new() };
    multiples(range, step, 0.0).map(tick).collect()
}

fn times(scale: &Scale, range: Extent, least: f64) -> Option<Vec<Tick>> {
    let (start, end) = (time(range.min)?, time(range.max)?);
    let least = least.max(if *scale == Scale::Date { DAY } else { 1e-6 });
    let fixed = SECONDS.into_iter().chain(HOURS.map(|hours| hours * HOUR));
    let fixed = fixed.into_iter().find(|step| *step >= least);
    let (places, formats): (Vec<f64>, _) = match fixed {
        Some(_) if least <= 0.5 => {
            let step = round_step(least);
            let format = if step < 0.000_9 { "%T%.6f" } else { "%T%.3f" };
            (multiples(range, step, 0.0).collect(), [format, "%-d %b %Y"])
        }
        Some(step) => {
            let formats = match step {
                ..60.0 => ["%T", "%-d %b %Y"],
                ..DAY => ["%R", "%-d %b %Y"],
                _ => ["%-d %b", "%Y"],
            };
            (multiples(range, step, MONDAY).collect(), formats)
        }
        None => {
            let months = [1.0, 2.0, 3.0, 6.0].into_iter().find(|months| months * MONTH >= least);
            let step = months.unwrap_or_else(|| 12.0 * round_step(least / MONTH / 12.0).max(1.0));
            let [min, max] =
                [start, end].map(|end| f64::from(end.year() * 12 + end.month0() as i32));
            let starts = multiples(Extent { min, max }, step, 0.0).filter_map(|month| {
                let (year, month) = ((month / 12.0).floor(), month.rem_euclid(12.0));
                let day = NaiveDate::from_ymd_opt(year as i32, month as u32 + 1, 1)?;
                Some(day.and_time(NaiveTime::MIN).and_utc().timestamp() as f64)
            });
            let formats = if months.is_some() { ["%b", "%Y"] } else { ["%Y", ""] };
            (starts.filter(|at| *at >= range.min).collect(), formats)
        }
    };
    let mut before = String::new();
    let tick = |at: f64| {
        let time = time(at)?;
        let [label, context] = formats.map(|format| time.format(format).to_string());
        let new = std::mem::replace(&mut before, context.clone()) != context;
        let context = if new && *scale != Scale::TimeOfDay { context } else { String::new() };
        Some(Tick { at, label, context })
    };
    places.into_iter().map(tick).collect()
}

impl Scale {
    /// They cut the range into at most so many parts.
    pub(super) fn ticks(&self, range: Extent, parts: usize) -> Vec<Tick> {
        let least = range.half() / parts as f64 * 2.0;
        let (step, largest) = (round_step(least), range.max.max(-range.min));
        let plain = |at: f64| match (1e-5..1e15).contains(&largest) || at == 0.0 {
            true => format!("{at:.*}", if at == 0.0 { 0 } else { decimals(step) }),
            false => {
                format!("{at:.*e}", decimals(step / 10f64.powi(at.abs().log10().floor() as i32)))
            }
        };
        match self {
            Self::Number if step >= 1e3 && (1e5..1e15).contains(&largest) => {
                let sign = |at: f64| if at < 0.0 { "-" } else { "" };
                numbers(range, step, |at| format!("{}{}", sign(at), number(at.abs() as u64)))
            }
            Self::Number => numbers(range, step, plain),
            Self::Count => numbers(range, step.max(1.0), |at| number(at as u64)),
            Self::Names(names) => {
                let all = names.iter().enumerate().step_by(names.len().div_ceil(parts).max(1));
                let tick = |(nth, name): (usize, &String)| Tick {
                    at: nth as f64,
                    label: name.clone(),
                    context: String::new(),
                };
                all.map(tick).collect()
            }
            _ => times(self, range, least).unwrap_or_else(|| numbers(range, step, plain)),
        }
    }

    /// One value, in full.
    pub fn spell(&self, value: f64) -> String {
        let format = match self {
            Self::Date => "%F",
            Self::Time => "%F %T",
            Self::TimeOfDay => "%T",
            _ => return figure(value),
        };
        time(value).map_or_else(|| figure(value), |time| time.format(format).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(scale: Scale, min: f64, max: f64) -> String {
        let ticks = scale.ticks(Extent { min, max }, 5).into_iter();
        let labels = ticks.map(|tick| format!("{} {}", tick.label, tick.context).trim().to_owned());
        labels.collect::<Vec<_>>().join("|")
    }

    #[test]
    fn ticks_are_round_numbers() {
        assert_eq!(labels(Scale::Number, -0.25, 0.61), "−0.2|0|0.2|0.4|0.6");
        assert_eq!(
            labels(Scale::Number, 1000.01, 1000.035),
            "1000.010|1000.015|1000.020|1000.025|1000.030|1000.035"
        );
        assert_eq!(labels(Scale::Number, 0.0, 2.4e-9), "0|5e−10|1.0e−9|1.5e−9|2.0e−9");
        assert_eq!(labels(Scale::Number, -2e5, 2.4e5), "−200,000|−100,000|0|100,000|200,000");
        assert_eq!(labels(Scale::Count, 0.0, 2.0), "0|1|2");
    }

    #[test]
    fn ticks_of_time_follow_the_calendar() {
        let new_year = 1_767_225_600.0;
        let around = |scale, days: f64| labels(scale, new_year - days * DAY, new_year + days * DAY);
        assert_eq!(
            around(Scale::Time, 0.1),
            "22:00 31 Dec 2025|23:00|00:00 1 Jan 2026|01:00|02:00"
        );
        assert_eq!(around(Scale::Date, 1.0), "31 Dec 2025|1 Jan 2026|2 Jan");
        assert_eq!(around(Scale::Date, 14.0), "22 Dec 2025|29 Dec|5 Jan 2026|12 Jan");
        assert_eq!(around(Scale::Date, 200.0), "Jul 2025|Oct|Jan 2026|Apr|Jul");
        assert_eq!(around(Scale::Date, 1800.0), "2022|2024|2026|2028|2030");
    }
}
