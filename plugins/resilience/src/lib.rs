//! Deviations from a fitted lactation curve, and their variance, autocorrelation and skewness.
//!
//! This file cuts rows into groups. `lactation` assesses one group, with a fit from `curve`.

mod curve;
mod lactation;
mod settings;
mod tables;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use fieldlake_sdk::{
    Batch, Column, Date, Heading, Key, Output, Problem, Result, Shape, Transform, Values,
};

use lactation::Lactation;
use settings::Settings;
use tables::{Placed, Tables};

struct Resilience {
    settings: Settings,
    tables: Tables,
    table: Option<String>,
    /// Every column that a batch has had, without its rows.
    known: Batch,
    open: Option<Group>,
    /// The keys of the groups so far.
    seen: BTreeSet<String>,
    conflicts: usize,
}
fieldlake_sdk::export_transform!(Resilience);

/// The group whose rows are coming.
struct Group {
    /// One row of the `by` columns.
    by: Vec<Column>,
    /// Its first row, if that is in the present batch.
    start: Option<usize>,
    rows: usize,
    readings: Vec<(i32, f64)>,
}

const TABLES: &[(&str, &str)] = &[
    (
        "",
        "A row for each group: the `by` columns, `days`, `pairs`, `rows_left_out`, `mean_yield`, \
         `log_variance`, `autocorrelation`, `skewness`, `reason`.",
    ),
    (
        "daily",
        "If asked for, a row for each day used: the `by` columns, `day`, `observed`, `expected`, \
         `deviation`.",
    ),
];

impl Transform for Resilience {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;

    fn start(settings: Settings, _: Option<Vec<u8>>) -> Result<Self> {
        settings.check()?;
        let (tables, table, open, seen, conflicts) = Default::default();
        Ok(Self { settings, tables, table, known: Batch::new([]), open, seen, conflicts })
    }

    fn begin(&mut self, _: &str, Heading { name, .. }: Heading, _: &mut Output) -> Result<()> {
        let Some(other) = self.table.replace(name.clone()) else { return Ok(()) };
        Err(Problem::new("two-tables", format!("it was given both {other:?} and {name:?}"))
            .hint("choose one table with the step's `on`"))
    }

    fn push(&mut self, _: &str, batch: Batch, output: &mut Output) -> Result<()> {
        for column in &batch.columns {
            if self.known.column(&column.name).is_none() {
                self.known.columns.push(column.take(&[]));
            }
        }
        let by = self.by(&batch)?;
        let (days, yields) = (self.days(&batch)?, self.yields(&batch)?);
        let mut done = Vec::new();
        for (row, (day, amount)) in days.into_iter().zip(yields).enumerate() {
            let goes_on = |group: &Group| {
                group.by.iter().zip(&by).all(|(held, column)| held.key(0) == column.key(row))
            };
            if !self.open.as_ref().is_some_and(goes_on) {
                self.close(&mut done, output);
                self.open = Some(self.group_at(&by, row)?);
            }
            let group = self.open.as_mut().expect("a group was just opened");
            group.rows += 1;
            group.readings.extend(day.zip(amount.is_finite().then_some(amount)));
        }
        self.open.iter_mut().for_each(|group| group.start = None);
        if !done.is_empty() {
            self.emit(&by, &done, output);
        }
        Ok(())
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        // Any batch may leave a column out, so one that is absent shows only at the end.
        let Settings { by, day, amount, .. } = &self.settings;
        let named = by.iter().map(|name| ("by", name)).chain([("day", day), ("yield", amount)]);
        for (key, name) in named.filter(|_| !self.known.columns.is_empty()) {
            self.known.require(name).map_err(|problem| problem.at(format!("setting `{key}`")))?;
        }
        if self.open.is_none() {
            self.emit(&self.by(&self.known)?, &[], output);
        }
        self.close(&mut Vec::new(), output);
        if self.conflicts > 0 {
            let message = format!("days left out for having several yields: {}", self.conflicts);
            let hint = "sum a day's sessions in the query, and put the lactation in `by`";
            output.warn(Problem::new("conflicting-days", message).hint(hint));
        }
        Ok(())
    }
}

fn wrong_type(column: &Column, message: impl Into<String>) -> Problem {
    Problem::new("wrong-type", message).at(format!("column {:?}", column.name))
}

impl Resilience {
    fn by(&self, batch: &Batch) -> Result<Vec<Column>> {
        let column = |name: &String| match batch.find(name) {
            None => Ok(Column::new(name, Values::Unknown)),
            Some(column) if matches!(column.shape, Shape::Lists(_)) => {
                Err(wrong_type(column, "a list cannot name a group"))
            }
            Some(column) => {
                Ok(Column { name: name.clone(), properties: Vec::new(), ..column.clone() })
            }
        };
        self.settings.by.iter().map(column).collect()
    }

    fn days(&mut self, batch: &Batch) -> Result<Vec<Option<i32>>> {
        let rows = batch.rows as usize;
        let Some(column) = batch.find(&self.settings.day) else { return Ok(vec![None; rows]) };
        if matches!(column.values, Values::Date(_)) && !matches!(column.shape, Shape::Lists(_)) {
            self.tables.dated = true;
            return Ok((0..rows).map(|row| Some(column.get::<Date>(row)?.0)).collect());
        }
        let wrong = |found: &str| {
            wrong_type(column, format!("expected whole days or dates, found {found}"))
                .hint("cast it in the query, or name another column in `day`")
        };
        let whole = |&day: &f64| match f64::from(day as i32) == day {
            true => Ok(Some(day as i32)),
            false if day.is_nan() => Ok(None),
            false => Err(wrong(&day.to_string())),
        };
        column.numbers(rows).ok_or_else(|| wrong("another type"))?.iter().map(whole).collect()
    }

    fn yields(&mut self, batch: &Batch) -> Result<Vec<f64>> {
        let rows = batch.rows as usize;
        let Some(column) = batch.find(&self.settings.amount) else {
            return Ok(vec![f64::NAN; rows]);
        };
        self.tables.unit = self.tables.unit.take().or_else(|| column.unit.clone());
        column.numbers(rows).map(Vec::from).ok_or_else(|| {
            wrong_type(column, "expected numbers")
                .hint("cast it in the query, or name another column in `yield`")
        })
    }

    fn group_at(&mut self, by: &[Column], row: usize) -> Result<Group> {
        let keys: Vec<String> = by.iter().map(|it| format!("{:?}", it.key(row))).collect();
        if !self.seen.insert(keys.concat()) {
            let shown: Vec<_> =
                by.iter().map(|it| format!("{} {}", it.name, it.key(row))).collect();
            let message = format!("the rows of {} do not come together", shown.join(", "));
            return Err(Problem::new("not-grouped", message)
                .hint(format!("end the query with ORDER BY {}", self.settings.by.join(", "))));
        }
        let by = by.iter().map(|column| column.take(&[row])).collect();
        Ok(Group { by, start: Some(row), rows: 0, readings: Vec::new() })
    }

    /// Adds the open group to `done`, or emits it by itself if an earlier batch holds its keys.
    fn close(&mut self, done: &mut Vec<Placed>, output: &mut Output) {
        let Some(Group { by, start, rows, readings }) = self.open.take() else { return };
        let mut lactation = Lactation::new(readings, rows);
        self.conflicts += lactation.conflicts;
        lactation.reason = match by.iter().any(|column| column.key(0) == Key::Missing) {
            true => Some("a `by` value is missing".into()),
            false => lactation.assess(&self.settings).err(),
        };
        match start {
            Some(row) => done.push((row, lactation)),
            None => self.emit(&by, &[(0, lactation)], output),
        }
    }

    fn emit(&self, by: &[Column], done: &[Placed], output: &mut Output) {
        self.tables.indicators(by, done, output);
        if self.settings.daily {
            self.tables.daily(by, done, output);
        }
    }
}
