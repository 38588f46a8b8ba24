//! Summarises each input: statistics, time above a threshold, sign changes.
//!
//! This file finds each summary's table and column. `groups` sorts rows into groups, and `tally`
//! keeps a summary's state in each.

mod cell;
mod groups;
mod moments;
mod settings;
mod tally;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::BTreeSet;

use fieldlake_sdk::{
    Batch, Column, Heading, Output, Problem, Result, Transform, Values, same_name,
};

use groups::Groups;
use settings::{Settings, Statistic, Summary};
use tally::{Tally, refuse_lists};
use timeline::Axis;

const TABLE: &str = "features";
/// What is made of each measured column where no summaries are declared.
const USUAL: [(&str, Statistic); 4] = [
    ("mean", Statistic::Mean),
    ("sd", Statistic::Sd),
    ("min", Statistic::Min),
    ("max", Statistic::Max),
];

struct Features {
    settings: Settings,
    declared: Vec<Summary>,
    tables: Vec<Table>,
    /// The tables that `table` rules out.
    ignored: Vec<String>,
    groups: Groups,
    /// One for each summary whose column has been seen.
    tallies: Vec<Tally>,
}
fieldlake_sdk::export_transform!(Features);

#[derive(Default)]
struct Table {
    name: String,
    /// Every column that a batch has had, without its rows.
    columns: Vec<Column>,
    /// The columns that have the usual summaries.
    measured: BTreeSet<String>,
    axis: Axis,
    /// Rows in each group.
    sizes: Vec<i64>,
}

const TABLES: &[(&str, &str)] = &[(
    "features",
    "A row for each input, or for each of its groups: the `by` columns, then the summaries in \
         alphabetical order.",
)];

impl Transform for Features {
    type Settings = Settings;
    const TABLES: &[(&str, &str)] = TABLES;

    fn start(settings: Settings, _: Option<Vec<u8>>) -> Result<Self> {
        let (declared, groups) = (settings.summaries()?, Groups::new(settings.by.len()));
        let (tables, ignored, tallies) = Default::default();
        Ok(Self { settings, declared, tables, ignored, groups, tallies })
    }

    fn begin(&mut self, _: &str, Heading { name, .. }: Heading, _: &mut Output) -> Result<()> {
        match &self.settings.table {
            Some(wanted) if !same_name(wanted, &name) => self.ignored.push(name),
            _ => self.tables.push(Table { name, ..Table::default() }),
        }
        Ok(())
    }

    fn push(&mut self, table: &str, batch: Batch, _: &mut Output) -> Result<()> {
        let Some(nth) = self.tables.iter().position(|known| known.name == table) else {
            return Ok(());
        };
        self.start_tallies(nth, &batch)?;
        let (table, rows) = (&mut self.tables[nth], batch.rows as usize);
        let by = self.settings.by.iter().map(|name| batch.find(name).map(refuse_lists).transpose());
        let runs = self.groups.runs(&by.collect::<Result<Vec<_>>>()?, rows);
        table.sizes.resize(self.groups.count(), 0);
        runs.iter().for_each(|run| table.sizes[run.group] += run.rows.len() as i64);

        let absent = Column::new("", Values::Unknown);
        let mut tallies: Vec<_> = self.tallies.iter_mut().filter(|it| it.table == nth).collect();
        let mut times = Default::default();
        if tallies.iter().any(|tally| tally.summary.statistic.is_timed()) {
            let column = refuse_lists(batch.find(&self.settings.time).unwrap_or(&absent))?;
            times = table.axis.read(column, rows).ok_or_else(|| {
                Problem::new("wrong-type", "a time axis holds numbers, dates or timestamps")
                    .at(format!("column {:?}", column.name))
                    .hint("name another in `time`")
            })?;
        }
        tallies.iter_mut().try_for_each(|tally| {
            let column = batch.column(&tally.summary.column).unwrap_or(&absent);
            tally.add(column, &times, &runs, rows)
        })
    }

    fn finish(&mut self, output: &mut Output) -> Result<()> {
        if self.tables.is_empty() {
            let Some(wanted) = self.settings.table.as_ref().filter(|_| !self.ignored.is_empty())
            else {
                return Ok(());
            };
            return Err(Problem::new("no-such-table", format!("there is no table {wanted:?}"))
                .hint(format!("the tables are {:?}", self.ignored)));
        }
        self.check_columns()?;
        // A table that no summary reads makes no groups of its own.
        let read = (0..self.tables.len()).filter(|&nth| self.reads(nth));
        let read: Vec<&[i64]> = read.map(|nth| &*self.tables[nth].sizes).collect();
        let has_rows =
            |group| read.iter().any(|sizes| sizes.get(group).is_some_and(|&n: &i64| n > 0));
        let (order, mut columns) = self.groups.finish(&self.settings.by, has_rows);
        let groups = self.groups.count();
        self.tables.iter_mut().for_each(|table| table.sizes.resize(groups, 0));
        let (usual, several) = (self.declared.is_empty(), self.tables.len() > 1);
        let prefixed = |table: &Table, name: &str| match usual && several {
            true => format!("{}_{name}", table.name),
            false => name.into(),
        };
        for table in self.tables.iter().filter(|_| usual) {
            let sizes: Vec<i64> = order.iter().map(|&group| table.sizes[group]).collect();
            columns.push(Column::new(prefixed(table, "rows"), sizes));
        }
        if !usual {
            self.tallies.sort_by(|one, other| one.summary.name.cmp(&other.summary.name));
        }
        for tally in self.tallies.drain(..) {
            let table = &self.tables[tally.table];
            let column = tally.finish(&order, &table.sizes, &table.axis);
            columns.push(Column { name: prefixed(table, &column.name), ..column });
        }
        output.emit_batch(TABLE, Batch { rows: order.len() as u32, columns });
        Ok(())
    }
}

impl Features {
    fn reads(&self, table: usize) -> bool {
        self.declared.is_empty() || self.tallies.iter().any(|tally| tally.table == table)
    }

    /// Notes a batch's columns, and starts the summaries of those that are new.
    fn start_tallies(&mut self, nth: usize, batch: &Batch) -> Result<()> {
        let Settings { by, max_gap, .. } = &self.settings;
        let table = &mut self.tables[nth];
        let known: BTreeSet<String> = table.columns.iter().map(|it| it.name.clone()).collect();
        let new = batch.columns.iter().filter(|column| !known.contains(&column.name));
        table.columns.extend(new.map(|column| Column::new(&*column.name, Values::Unknown)));

        for column in batch.columns.iter().filter(|_| self.declared.is_empty()) {
            let measured = !table.measured.contains(&column.name)
                && !column.is_axis()
                && !by.iter().any(|name| same_name(name, &column.name))
                && column.values != Values::Unknown
                && column.numbers(0).is_some();
            if measured {
                table.measured.insert(column.name.clone());
                self.tallies.extend(USUAL.map(|(word, statistic)| {
                    let (name, column) = (format!("{}_{word}", column.name), column.name.clone());
                    Tally::new(Summary { name, column, statistic }, nth, *max_gap)
                }));
            }
        }
        for summary in &self.declared {
            let Some(column) = batch.find(&summary.column) else { continue };
            match self.tallies.iter().find(|tally| tally.summary.name == summary.name) {
                None => {
                    let summary = Summary { column: column.name.clone(), ..summary.clone() };
                    self.tallies.push(Tally::new(summary, nth, *max_gap));
                }
                Some(tally) if tally.table != nth => {
                    let [one, other] = [tally.table, nth].map(|nth| &self.tables[nth].name);
                    let message =
                        format!("tables {one:?} and {other:?} both have {:?}", column.name);
                    return Err(Problem::new("two-tables", message)
                        .hint("choose one with `table`, or with the step's `on`"));
                }
                Some(_) => {}
            }
        }
        Ok(())
    }

    /// Any batch may leave a column out, so one that is absent shows only at the end.
    fn check_columns(&mut self) -> Result<()> {
        let require = |tables: &[Table], name: &str, key: &str| {
            let columns = tables.iter().flat_map(|table| table.columns.clone()).collect();
            let all = Batch { rows: 0, columns };
            match all.require(name) {
                Err(problem) if !all.columns.is_empty() => {
                    Err(problem.at(format!("setting `{key}`")))
                }
                _ => Ok(()),
            }
        };
        for summary in &self.declared {
            if !self.tallies.iter().any(|tally| tally.summary.name == summary.name) {
                require(&self.tables, &summary.column, &format!("summaries.{}", summary.name))?;
                self.tallies.push(Tally::new(summary.clone(), 0, None));
            }
        }
        for nth in (0..self.tables.len()).filter(|&nth| self.reads(nth)) {
            let table = &self.tables[nth..=nth];
            self.settings.by.iter().try_for_each(|name| require(table, name, "by"))?;
            if self.tallies.iter().any(|it| it.table == nth && it.summary.statistic.is_timed()) {
                require(table, &self.settings.time, "time")?;
            }
        }
        Ok(())
    }
}
