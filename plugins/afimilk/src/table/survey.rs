//! What only a table's values tell: its dates, its units, and where its sessions start.

use std::collections::{BTreeMap, BTreeSet};

use fieldlake_sdk::{Batch, Column, Problem, Result, Values, same_bytes};

use super::Origin;
use super::plan::Plan;
use crate::Job;
use crate::calendar::{self, Calendar, DAY, Dates};
use crate::units::{self, Evidence, Sample, Unit};
use crate::vocabulary::Kind;

#[derive(Default)]
pub struct Survey {
    dates: Dates,
    /// The different cells of the column `date`.
    days: BTreeSet<Vec<u8>>,
    /// Of the columns that need a unit, by their delivered names.
    samples: BTreeMap<String, Sample>,
    /// The lowest and the highest.
    sessions: Option<(i32, i32)>,
}

pub struct Settled {
    pub calendar: Calendar,
    /// Of a table with no column for it.
    pub date: Option<i64>,
    /// Whether the column `date` also has times of day.
    pub timed: bool,
    /// Of a row that has none of its own.
    pub as_of: Option<i64>,
    /// For each of the plan's known columns.
    pub units: Vec<Option<Unit>>,
    /// What to add to a session's number.
    pub session_shift: i32,
}

/// Each run of rows with one text: its first row, its length, and the text unless it is missing.
pub fn runs(column: &Column) -> Vec<(usize, usize, Option<&[u8]>)> {
    let Values::Text(texts) = &column.values else { return Vec::new() };
    let mut runs: Vec<(usize, usize, Option<&[u8]>)> = Vec::new();
    for row in 0..texts.ends.len() {
        let cell = texts.get(row);
        match runs.last_mut() {
            Some((_, length, text)) if same_bytes(text.unwrap_or_default(), cell) => *length += 1,
            _ => runs.push((row, 1, Some(cell).filter(|cell| !cell.is_empty()))),
        }
    }
    runs
}

impl Survey {
    pub fn add(
        &mut self,
        plan: &Plan,
        batch: &Batch,
        place: impl Fn(usize) -> String,
    ) -> Result<()> {
        for (header, meaning) in &plan.known {
            let Some(column) = batch.column(header) else { continue };
            match (meaning.kind, &column.values) {
                (Kind::Clock, _) => {
                    for (row, _, cell) in runs(column) {
                        let Some(cell) = cell else { continue };
                        self.dates.add(cell, || format!("{}, column {header:?}", place(row)))?;
                        if meaning.name == "date" && !self.days.contains(cell) {
                            self.days.insert(cell.into());
                        }
                    }
                }
                (Kind::Mass(_) | Kind::Rate(_) | Kind::Duration(..), Values::Float64(values))
                    if meaning.unit.is_none() =>
                {
                    self.samples.entry(meaning.name.clone()).or_default().add(values);
                }
                (_, Values::Int32(values)) if meaning.name == "session" => {
                    for (_, &it) in values.iter().enumerate().filter(|it| column.is_present(it.0)) {
                        let (lowest, highest) = self.sessions.unwrap_or((it, it));
                        self.sessions = Some((lowest.min(it), highest.max(it)));
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn settle(mut self, plan: &Plan, origin: &Origin, job: &mut Job) -> Result<Settled> {
        let (updated, custom) = match origin {
            Origin::Report { as_of, custom, .. } => (Some(*as_of), *custom),
            Origin::Sheet(_) => (None, plan.custom),
        };
        let named: BTreeSet<Vec<u8>> = calendar::in_name(job.file_name).collect();
        let by_name = updated.is_none() && plan.find("date").is_none();
        if by_name {
            let (Some(date), 1) = (named.first(), named.len()) else {
                let message =
                    "the table has no column of dates, and the file's name no single date";
                let hint = "put the day in the file's name, as in milk_2026-02-04.csv";
                return Err(Problem::new("no-date", message).hint(hint));
            };
            self.dates.add(date, || "the file's name".into())?;
            self.days.insert(date.clone());
        }
        let calendar = std::mem::take(&mut self.dates).settle(false, job)?;
        let times: BTreeSet<i64> = self.days.iter().map(|cell| calendar.times[cell]).collect();
        let named = named.iter().filter_map(|date| calendar::plain_day(date));
        let latest = named.map(|day| i64::from(day) * DAY).chain(times.last().copied()).max();
        let several_days =
            times.first().zip(times.last()).is_some_and(|(first, last)| last - first >= DAY);

        let yields = ["avg_yield_kg", "yield_kg", "yield_24h_kg"].into_iter();
        let mut yields = yields.filter_map(|name| self.samples.get(name));
        let days = yields.find(|it| plan.within_day().is_none() && it.median().is_some());
        let evidence = Evidence { days, picked: updated.is_some(), custom };
        let units =
            plan.known.iter().map(|(header, meaning)| match self.samples.get(&meaning.name) {
                Some(sample) => units::settle(header, meaning.kind, sample, evidence, job),
                None => Ok(meaning.unit),
            });
        Ok(Settled {
            units: units.collect::<Result<_>>()?,
            session_shift: 1 - self.first_session(several_days, job)?,
            date: updated.or(times.first().copied()),
            timed: times.iter().any(|time| time % DAY != 0),
            as_of: updated.or(latest),
            calendar,
        })
    }

    fn first_session(&self, several_days: bool, job: &mut Job) -> Result<i32> {
        let Some((lowest, highest)) = self.sessions else { return Ok(1) };
        let problem = |message: String| {
            Problem::new("unclear-sessions", message)
                .at("column \"Session\"")
                .hint("set `first_session` to the number of the day's first milking: 0 or 1")
        };
        let (first, why) = match job.settings.first_session {
            Some(first) if lowest < first => {
                return Err(problem(format!("session {lowest} is before the first, {first}")));
            }
            Some(first) => return Ok(first),
            None if lowest == 0 => (0, "there is a session 0"),
            None if lowest > 0 && highest >= 3 => (1, "there is a session 3, and none is 0"),
            None if lowest == 1 && several_days => (1, "in several days, no session is 0"),
            None => {
                let message = format!("sessions {lowest} to {highest} may count from 0 or from 1");
                return Err(problem(message));
            }
        };
        job.record("first_session", Some(first.to_string()), why.into());
        Ok(first)
    }
}
