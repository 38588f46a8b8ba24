//! One test of one column, or of the columns of one key.

use fieldlake_sdk::{Batch, Column, Problem, Result, Values};
use stages::{Action, Listed, Literal, Seen, Tally, Why, cells};

use crate::{columns, excess, mistyped, numbers, robust, settings};

enum Test {
    Range(Option<Literal>, Option<Literal>),
    Allowed(Listed),
    Required,
    Unique,
    MaxMissing(f64),
    Outliers { limit: f64, by: Vec<String> },
}

pub struct Rule {
    pub columns: Vec<String>,
    test: Test,
    name: String,
    nth: usize,
    action: Action,
}

/// What a rule has seen of a table.
#[derive(Default)]
pub struct Memory {
    seen: Seen,
    rows: u64,
    missing: u64,
}

/// The tests that a rule's keys ask for, with their names.
fn tests(rule: &settings::Rule) -> Vec<(&'static str, Test)> {
    let range = rule.min.is_some() || rule.max.is_some();
    let tests = [
        range.then(|| ("range", Test::Range(rule.min.clone(), rule.max.clone()))),
        rule.allowed.clone().map(|values| ("allowed", Test::Allowed(Listed(values)))),
        rule.required.then_some(("required", Test::Required)),
        rule.unique.first().map(|_| ("unique", Test::Unique)),
        rule.max_missing.map(|share| ("max_missing", Test::MaxMissing(share))),
        rule.outliers.map(|limit| ("outliers", Test::Outliers { limit, by: rule.by.to_vec() })),
    ];
    tests.into_iter().flatten().collect()
}

fn verify(rule: &settings::Rule, nth: usize) -> Result<()> {
    let wrong = |key: &str, message: &str| Problem::setting(format!("rules.{nth}{key}"), message);
    let scale = |key, limit: &Option<Literal>| match limit {
        None => Ok(None),
        Some(limit) => {
            let number = limit.number().filter(|it| !it.is_nan()).map(|number| (false, number));
            let scaled = number.or(limit.time().map(|time| (true, time)));
            scaled
                .map(Some)
                .ok_or_else(|| wrong(key, "expected a number, or a date like 2024-01-31"))
        }
    };
    let tests = tests(rule);
    Err(match (&tests[..], scale(".min", &rule.min)?, scale(".max", &rule.max)?) {
        ([], ..) => wrong("", "the rule has no test")
            .hint("give it min, max, allowed, required, unique, max_missing or outliers"),
        ([(one, _), (other, _), ..], ..) => {
            wrong("", &format!("the rule has two tests, {one} and {other}"))
                .hint("write a rule for each")
        }
        (_, Some(min), Some(max)) if min.0 != max.0 => wrong(".max", "only one limit is a date"),
        (_, Some(min), Some(max)) if min.1 > max.1 => wrong(".max", "it is below `min`"),
        ([(_, Test::Unique)], ..) if !rule.column.is_empty() => {
            wrong(".column", "`unique` names its own columns").hint("write `unique: [cow, date]`")
        }
        _ if rule.column.is_empty() && rule.unique.is_empty() => wrong("", "`column` is missing"),
        _ if !rule.by.is_empty() && rule.outliers.is_none() => {
            wrong(".by", "only `outliers` takes groups")
        }
        ([(_, Test::MaxMissing(_))], ..) if rule.action == Action::Reject => {
            wrong(".action", "a share is no single row's fault")
                .hint("to reject each row that lacks a value, use `required: true`")
        }
        _ => return Ok(()),
    })
}

impl Rule {
    /// One for each column that a rule as written names.
    pub fn each(rule: &settings::Rule, nth: usize) -> Result<Vec<Self>> {
        verify(rule, nth)?;
        let on = |columns: &[String]| {
            let (name, test) = tests(rule).remove(0);
            let name = rule.name.as_deref().unwrap_or(name).into();
            Self { columns: columns.into(), test, name, nth, action: rule.action }
        };
        let key = Some(&*rule.unique).filter(|key| !key.is_empty());
        Ok(rule.column.chunks(1).chain(key).map(on).collect())
    }

    pub fn holds(&self) -> bool {
        matches!(self.test, Test::Outliers { .. })
    }

    fn on<'a>(&'a self, column: &'a str) -> stages::Rule<'a> {
        stages::Rule { name: &self.name, nth: self.nth, column, action: self.action }
    }

    /// Only a fault has one: a warning or a rejection is the rule at work.
    fn hint(&self) -> Option<String> {
        let hint = || format!("correct the file, or change rule {} or its `action`", self.nth + 1);
        (self.action == Action::Stop).then(hint)
    }

    pub fn apply(&self, batch: &Batch, memory: &mut Memory, tally: &mut Tally) -> Result<()> {
        let (all, rows) = (columns(batch, &self.columns)?, batch.rows as usize);
        let column = all[0];
        let breach = |tally: &mut Tally, broken: &[usize], expected: &dyn Fn(usize) -> String| {
            let explain =
                |row| Why { hint: self.hint(), ..Why::expected(expected(row), column, row) };
            tally.breach(self.on(&column.name), broken, &explain);
        };
        match &self.test {
            Test::Range(min, max) => {
                let expected = |_| match (min, max) {
                    (Some(min), Some(max)) => format!("{min} to {max}"),
                    (Some(min), None) => format!("at least {min}"),
                    _ => format!("at most {}", max.as_ref().expect("a range has a limit")),
                };
                breach(tally, &outside(column, rows, min, max)?, &expected);
            }
            Test::Allowed(values) => {
                breach(tally, &values.rows(column, rows, false), &|_| format!("one of {values}"));
            }
            Test::Required => breach(tally, &cells::gaps(column, rows), &|_| "a value".into()),
            Test::Unique => {
                let repeats = memory.seen.repeats(&all, rows, tally);
                let names = self.columns.join(", ");
                tally.repeated(self.on(&names), &all, &repeats, self.hint().as_deref());
            }
            Test::MaxMissing(_) => {
                let kept = |row: &usize| tally.keeps(*row);
                memory.rows += tally.kept();
                memory.missing += cells::gaps(column, rows).into_iter().filter(kept).count() as u64;
            }
            Test::Outliers { limit, by } => {
                let (values, mut found) = (numbers(column, rows)?, Vec::new());
                let active = |row: usize| tally.keeps(row) && !values[row].is_nan();
                for group in stages::groups(&columns(batch, by)?, rows, &active) {
                    let sample = group.iter().map(|&row| values[row]).filter(|it| it.is_finite());
                    let Some((middle, spread)) = robust::middle_and_spread(sample.collect()) else {
                        continue;
                    };
                    let (low, high) = (middle - limit * spread, middle + limit * spread);
                    let wild =
                        group.into_iter().filter(|&row| !(low..=high).contains(&values[row]));
                    found.extend(wild.map(|row| (row, low, high)));
                }
                found.sort_unstable_by_key(|found| found.0);
                let expected = |row| {
                    let (_, low, high) = found[found.partition_point(|found| found.0 < row)];
                    // Three digits of the interval's width.
                    let decimals = (2.0 - (high - low).log10().floor()).clamp(0.0, 15.0) as usize;
                    format!("{low:.decimals$} to {high:.decimals$}, going by the other rows")
                };
                breach(tally, &found.iter().map(|found| found.0).collect::<Vec<_>>(), &expected);
            }
        }
        Ok(())
    }

    pub fn close(&self, memory: &Memory, tally: &mut Tally) {
        if let Test::MaxMissing(limit) = self.test
            && let Some(excess) = excess(memory.missing, memory.rows, limit)
        {
            let hint = format!("if that is in order, raise `max_missing` in rule {}", self.nth + 1);
            let reason = format!("too many values are missing: {excess}");
            tally.breach_whole(self.on(&self.columns[0]), reason, hint);
        }
    }
}

fn outside(
    column: &Column,
    rows: usize,
    min: &Option<Literal>,
    max: &Option<Literal>,
) -> Result<Vec<usize>> {
    if column.values == Values::Unknown {
        return Ok(Vec::new());
    }
    let dated = min.iter().chain(max).any(|limit| limit.number().is_none());
    if !(if dated { cells::is_time(column) } else { cells::is_number(column) }) {
        return Err(mistyped(column, if dated { "dates or times" } else { "numbers" }));
    }
    let edge = |limit: &Option<Literal>| limit.as_ref().and_then(|limit| limit.magnitude(column));
    let (low, high) = (edge(min).unwrap_or(f64::NEG_INFINITY), edge(max).unwrap_or(f64::INFINITY));
    Ok(cells::rows_where(column, rows, |value| (value < low) | (value > high)))
}
