//! The columns of the two tables.

use fieldlake_sdk::{Builder, Column, Output, Values};

use crate::lactation::Lactation;

/// Every column but those of `by`.
pub const NAMES: [&str; 12] = [
    "days",
    "pairs",
    "rows_left_out",
    "mean_yield",
    "log_variance",
    "autocorrelation",
    "skewness",
    "reason",
    "day",
    "observed",
    "expected",
    "deviation",
];

/// A lactation, and its row in the `by` columns that are passed with it.
pub type Placed = (usize, Lactation);

/// What the tables take from the columns of days and yields.
#[derive(Default)]
pub struct Tables {
    pub dated: bool,
    pub unit: Option<String>,
}

fn floats(name: &str, values: impl Iterator<Item = Option<f64>>) -> Column {
    let mut column = Builder::<f64>::new(name);
    values.for_each(|value| column.push_option(value));
    column.take()
}

fn keys(by: &[Column], rows: Vec<usize>) -> impl Iterator<Item = Column> {
    by.iter().map(move |column| column.take(&rows).axis())
}

impl Tables {
    fn amounts(&self, name: &str, values: impl Iterator<Item = Option<f64>>) -> Column {
        Column { unit: self.unit.clone(), ..floats(name, values) }
    }

    pub fn indicators(&self, by: &[Column], done: &[Placed], output: &mut Output) {
        let each = || done.iter().map(|(_, lactation)| lactation);
        let count = |name: &str, of: fn(&Lactation) -> usize| {
            Column::new(name, each().map(|it| of(it) as i64).collect::<Vec<_>>())
        };
        let mut reason = Builder::<str>::new("reason");
        each().for_each(|it| reason.push_option(it.reason.as_deref()));
        let columns = [
            count("days", |it| it.days.len()),
            count("pairs", |it| it.pairs),
            count("rows_left_out", |it| it.rows_left_out),
            self.amounts("mean_yield", each().map(Lactation::mean_yield)),
            floats("log_variance", each().map(|it| it.log_variance)),
            floats("autocorrelation", each().map(|it| it.autocorrelation)),
            floats("skewness", each().map(|it| it.skewness)),
            reason.take(),
        ];
        output.emit("", keys(by, done.iter().map(|&(row, _)| row).collect()).chain(columns));
    }

    pub fn daily(&self, by: &[Column], done: &[Placed], output: &mut Output) {
        let each = || {
            done.iter().flat_map(|(_, it)| {
                it.yields.iter().enumerate().map(|(at, &amount)| (amount, it.deviations.get(at)))
            })
        };
        let rows = done.iter().flat_map(|(row, it)| std::iter::repeat_n(*row, it.days.len()));
        let days: Vec<i32> = done.iter().flat_map(|(_, it)| &it.days).copied().collect();
        let columns = [
            Column::new("day", if self.dated { Values::Date(days) } else { days.into() }).axis(),
            self.amounts("observed", each().map(|(amount, _)| Some(amount))),
            self.amounts("expected", each().map(|(amount, gap)| Some(amount - gap?))),
            self.amounts("deviation", each().map(|(_, gap)| gap.copied())),
        ];
        output.emit("daily", keys(by, rows.collect()).chain(columns));
    }
}
