//! Between a wall clock and UTC, through the hours that daylight saving skips and repeats.

use chrono::{DateTime, MappedLocalTime, NaiveDateTime, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz, TzOffset};
use fieldlake_sdk::{LocalTime, Problem, Result};
use stages::{Action, DAY, Moment, Rule, Why, cells};

use crate::Work;
use crate::settings::{Repeated, Settings, Skipped};

pub struct Zone {
    zone: Tz,
    skipped: Skipped,
    pub repeated: Repeated,
    pub series: Vec<String>,
}

/// The earlier and the later instant that a row's time may be. As a rule they are one.
type Readings = [i64; 2];

fn naive(micros: i64) -> NaiveDateTime {
    DateTime::from_timestamp_micros(micros).unwrap_or_default().naive_utc()
}

fn ahead(offset: TzOffset) -> i64 {
    i64::from(offset.fix().local_minus_utc()) * 1_000_000
}

impl Zone {
    pub fn new(settings: &Settings) -> Result<Option<Self>> {
        let Some(name) = &settings.time_zone else { return Ok(None) };
        let zone = name.parse().map_err(|_| {
            let city = |name: &str| name.rsplit('/').next().unwrap_or(name).replace(' ', "_");
            let alike = |zone: &&Tz| city(zone.name()).eq_ignore_ascii_case(&city(name));
            let example = TZ_VARIANTS.iter().find(alike).map_or("America/Chicago", |it| it.name());
            Problem::setting("time_zone", format!("{name:?} is not a time zone"))
                .hint(format!("write its IANA name, such as {example}"))
        })?;
        let Settings { skipped, repeated, .. } = *settings;
        Ok(Some(Self { zone, skipped, repeated, series: settings.series.to_vec() }))
    }

    pub fn local(&self, instant: i64) -> i64 {
        instant.saturating_add(ahead(self.zone.offset_from_utc_datetime(&naive(instant))))
    }

    /// Makes instants of the times that have no offset.
    pub fn place(&self, column: &str, times: &mut [Option<Moment>], work: &mut Work) -> Result<()> {
        let (mut skipped, mut repeated) = (Vec::new(), Vec::new());
        let read = |(row, time): (usize, &Option<Moment>)| {
            let Moment { micros, offset } = (*time)?;
            let offsets = match offset
                .is_none()
                .then(|| self.zone.offset_from_local_datetime(&naive(micros)))
            {
                None => return Some([micros; 2]),
                Some(MappedLocalTime::Single(only)) => [only; 2],
                Some(MappedLocalTime::Ambiguous(earlier, later)) => {
                    repeated.push(row);
                    [earlier, later]
                }
                Some(MappedLocalTime::None) => {
                    skipped.push(row);
                    [self.zone.offset_from_utc_datetime(&naive(micros - DAY)); 2]
                }
            };
            Some(offsets.map(|offset| micros.saturating_sub(ahead(offset))))
        };
        let mut readings: Vec<Option<Readings>> = times.iter().enumerate().map(read).collect();
        let (mut settled, mut assumed) = (Vec::new(), repeated.clone());
        if self.repeated == Repeated::Order && !repeated.is_empty() {
            let series: Vec<_> =
                self.series.iter().map(|it| work.column(it)).collect::<Result<_>>()?;
            // A time that never was says nothing about order.
            let counts =
                |row: usize| readings[row].is_some() && skipped.binary_search(&row).is_err();
            for group in stages::groups(&series, work.rows, &counts) {
                let mut own: Vec<Readings> =
                    group.iter().filter_map(|&row| readings[row]).collect();
                narrow(&mut own);
                group.into_iter().zip(own).for_each(|(row, own)| readings[row] = Some(own));
            }
            let is_settled = |row: &usize| readings[*row].is_some_and(|[one, other]| one == other);
            (settled, assumed) = repeated.iter().partition(|row| is_settled(row));
        }

        let mut tell = |(name, nth), rows: &[usize], action, fate: &str, hint: &str| {
            let explain = |row: usize| {
                let time = cells::build::<LocalTime>([times[row].map(|it| LocalTime(it.micros))]);
                let what = if name == "skipped-hour" { "is skipped" } else { "comes twice" };
                let reason = format!("{} {what} in {}{fate}", cells::quoted(&time, 0), self.zone);
                Why { value: cells::show(&time, 0), reason, hint: Some(hint.into()) }
            };
            work.tally.breach(Rule { name, nth, column, action }, rows, &explain);
        };
        let hint = "`skipped` may be forward, missing, reject or stop";
        let (action, fate) = match self.skipped {
            Skipped::Forward => {
                (Action::Warn, "; it is read as if the clock had not been changed yet")
            }
            Skipped::Missing => (Action::Warn, "; it is now missing"),
            Skipped::Reject => (Action::Reject, ""),
            Skipped::Stop => (Action::Stop, ""),
        };
        tell(("skipped-hour", 0), &skipped, action, fate, hint);
        let hint = "`repeated` may be order, earlier, later, missing, reject or stop";
        let mut twice =
            |rows, action, fate, hint| tell(("repeated-hour", 0), rows, action, fate, hint);
        match self.repeated {
            Repeated::Order => {
                let fate = "; the rows' order leaves it open, so the earliest that fits is taken";
                let series = "if each animal's rows are in time order, name its column in `series`";
                twice(&assumed, Action::Warn, fate, series);
                let fate = "; the rows' order tells which it is";
                tell(("repeated-hour", 1), &settled, Action::Warn, fate, hint);
            }
            Repeated::Earlier | Repeated::Later => {}
            Repeated::Missing => twice(&repeated, Action::Warn, "; it is now missing", hint),
            Repeated::Reject => twice(&repeated, Action::Reject, "", hint),
            Repeated::Stop => twice(&repeated, Action::Stop, "", hint),
        }

        let choice = usize::from(self.repeated == Repeated::Later);
        for (time, readings) in times.iter_mut().zip(readings) {
            *time = readings.map(|readings| Moment { micros: readings[choice], offset: Some(0) });
        }
        let lost = skipped.iter().filter(|_| self.skipped == Skipped::Missing);
        let lost = lost.chain(repeated.iter().filter(|_| self.repeated == Repeated::Missing));
        lost.for_each(|&row| times[row] = None);
        work.assumed.extend(skipped.into_iter().chain(assumed));
        Ok(())
    }
}

/// Leaves a row one reading where every way of putting the rows in time order agrees on it.
/// Any other row has its likelier reading first: the earliest in an order that fits.
fn narrow(rows: &mut [Readings]) {
    // Rows with one time are two instants if that can be, as in an hourly table.
    for least_step in [1, 0] {
        let fits: Vec<Vec<i64>> = [(false, false), (false, true), (true, false), (true, true)]
            .into_iter()
            .filter_map(|(newest_first, latest)| fit(rows, newest_first, latest, least_step))
            .collect();
        let Some(first) = fits.first() else { continue };
        for (row, readings) in rows.iter_mut().enumerate() {
            let other = fits.iter().map(|fit| fit[row]).find(|&other| other != first[row]);
            *readings = [first[row], other.unwrap_or(first[row])];
        }
        return;
    }
}

/// The earliest or the latest readings that are in order, if any are.
fn fit(rows: &[Readings], newest_first: bool, latest: bool, least_step: i64) -> Option<Vec<i64>> {
    let (mut chosen, mut before) = (vec![0; rows.len()], None::<i64>);
    for step in 0..rows.len() {
        let row = if newest_first == latest { step } else { rows.len() - 1 - step };
        let [earlier, later] = rows[row];
        let (readings, direction) =
            if latest { ([later, earlier], -1) } else { ([earlier, later], 1) };
        let follows = |it: &i64| {
            before.is_none_or(|before| {
                it.saturating_sub(before).saturating_mul(direction) >= least_step
            })
        };
        chosen[row] = readings.into_iter().find(follows)?;
        before = Some(chosen[row]);
    }
    Some(chosen)
}
