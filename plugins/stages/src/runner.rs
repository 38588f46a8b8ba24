//! Runs a stage as a transform: what it is shown and when, and what is passed on.

use std::mem::{replace, take};

use fieldlake_sdk::{Batch, Column, Heading, Output, Problem, Result, Role, Settings, Values};

use crate::batches::{concatenate, retain};
use crate::tally::{self, Tally};

/// A column that so many rows have come without is taken to be absent.
const MOST_ROWS_AWAITED: usize = 500_000;
/// A table that was held goes on in batches of so many rows.
const BATCH_ROWS: usize = 65_536;

/// A column of a stage's result.
pub enum Slot {
    /// The given column at this position, under this name. Its values are moved, not copied.
    Given(usize, String),
    Made(Column),
}

impl Slot {
    pub fn name(&self) -> &str {
        match self {
            Self::Given(_, name) | Self::Made(Column { name, .. }) => name,
        }
    }

    pub fn column<'a>(&'a self, given: &'a Batch) -> &'a Column {
        match self {
            Self::Given(position, _) => &given.columns[*position],
            Self::Made(column) => column,
        }
    }
}

pub trait Stage: Sized {
    const NAME: &str;
    /// What it does to each table that it takes.
    const EFFECT: &str;
    type Settings: Settings;
    /// What it remembers of a table from one batch to the next.
    type Memory: Default;

    fn new(settings: Self::Settings) -> Result<Self>;

    fn heading(&self, heading: Heading) -> Result<Heading> {
        Ok(heading)
    }

    /// Whether it must see a table's rows all at once.
    fn holds(&self) -> bool {
        false
    }

    /// Whether it needs a column that is not among these, which a later batch may bring.
    fn awaits(&self, columns: &Batch) -> bool;

    /// The result's columns, as long as the given ones, or `None` if they are the same. `rows` has
    /// every column that the table has had so far, in a fixed order.
    fn process(
        &self,
        memory: &mut Self::Memory,
        rows: &Batch,
        tally: &mut Tally,
    ) -> Result<Option<Vec<Slot>>>;

    /// After a table's last rows. `columns` has names and no values.
    fn close(&self, _memory: Self::Memory, _columns: &Batch, _tally: &mut Tally) {}

    /// For an input that brought no table.
    fn nothing(&self) -> Result<()> {
        Ok(())
    }
}

struct Table<S: Stage> {
    /// Every column so far, with no values.
    columns: Batch,
    /// The latest batch always waits here, so that a stage knows which is the last.
    held: Vec<Batch>,
    held_rows: usize,
    memory: S::Memory,
    tally: Tally,
}

impl<S: Stage> Table<S> {
    fn flush(&mut self, stage: &S, last: bool, output: &mut Output) -> Result<Option<Batch>> {
        if self.held.is_empty() {
            return Ok(None);
        }
        let mut rows = concatenate(take(&mut self.held), &self.columns)?;
        self.tally.open(take(&mut self.held_rows), last);
        let slots = stage.process(&mut self.memory, &rows, &mut self.tally)?;
        let kept = self.tally.settle(&rows, output);
        if let Some(slots) = slots {
            let fill = |slot| match slot {
                Slot::Made(column) => column,
                Slot::Given(position, name) => {
                    let given = replace(&mut rows.columns[position], empty(""));
                    Column { name, ..given }
                }
            };
            rows.columns = slots.into_iter().map(fill).collect();
        }
        retain(&mut rows, &kept);
        Ok(Some(rows))
    }

    /// Nothing follows a fault, or a later step's complaint about the same rows would hide it.
    fn pass_on(&self, rows: Option<Batch>, output: &mut Output) {
        let Some(rows) = rows.filter(|_| !self.tally.has_faults()) else { return };
        let count = rows.rows as usize;
        if count <= BATCH_ROWS {
            return output.emit_batch(&self.tally.table, rows);
        }
        for start in (0..count).step_by(BATCH_ROWS) {
            let part: Vec<usize> = (start..count.min(start + BATCH_ROWS)).collect();
            let columns = rows.columns.iter().map(|column| column.take(&part)).collect();
            output.emit_batch(&self.tally.table, Batch { rows: part.len() as u32, columns });
        }
    }
}

fn empty(name: &str) -> Column {
    Column::new(name, Values::Unknown)
}

pub struct Runner<S: Stage> {
    stage: S,
    tables: Vec<Table<S>>,
    declared: bool,
}

impl<S: Stage> Runner<S> {
    pub fn start(settings: S::Settings) -> Result<Self> {
        Ok(Self { stage: S::new(settings)?, tables: Vec::new(), declared: false })
    }

    fn declare_side_tables(&mut self, output: &mut Output) {
        if !replace(&mut self.declared, true) {
            output.declare(Heading::new(tally::REJECTS, Role::Side));
            output.declare(Heading::new(tally::COUNTS, Role::Side));
        }
    }

    pub fn begin(&mut self, heading: Heading, output: &mut Output) -> Result<()> {
        let name = heading.name.clone();
        if [tally::REJECTS, tally::COUNTS].contains(&&*name) {
            let message = format!("table {name:?} has the name of one that this step makes");
            return Err(Problem::new("reserved-table", message)
                .hint("rename it, or leave it out of this step with `on`"));
        }
        output.declare(self.stage.heading(heading)?);
        self.declare_side_tables(output);
        self.tables.push(Table {
            columns: Batch::new([]),
            held: Vec::new(),
            held_rows: 0,
            memory: S::Memory::default(),
            tally: Tally::new(S::NAME, name),
        });
        Ok(())
    }

    pub fn push(&mut self, name: &str, rows: Batch, output: &mut Output) -> Result<()> {
        let table = self.tables.iter_mut().find(|table| table.tally.table == name);
        let table = table.expect("a table begins before its rows");
        let awaits = || table.held_rows < MOST_ROWS_AWAITED && self.stage.awaits(&table.columns);
        if table.held_rows > 0 && !self.stage.holds() && !awaits() {
            let result = table.flush(&self.stage, false, output)?;
            table.pass_on(result, output);
        }
        for column in &rows.columns {
            if table.columns.column(&column.name).is_none() {
                table.columns.columns.push(empty(&column.name));
            }
        }
        table.held_rows += rows.rows as usize;
        table.held.push(rows);
        Ok(())
    }

    pub fn finish(&mut self, output: &mut Output) -> Result<()> {
        if self.tables.is_empty() {
            self.stage.nothing()?;
        }
        self.declare_side_tables(output);
        let (mut tables, mut results) = (take(&mut self.tables), Vec::new());
        for table in &mut tables {
            results.push(table.flush(&self.stage, true, output)?);
            self.stage.close(take(&mut table.memory), &table.columns, &mut table.tally);
        }
        let tallies: Vec<&Tally> = tables.iter().map(|table| &table.tally).collect();
        tally::conclude(&tallies, output)?;
        tables.iter().zip(results).for_each(|(table, result)| table.pass_on(result, output));
        Ok(())
    }
}

/// Makes this crate a transform component, `Plugin`, that runs a [`Stage`].
#[macro_export]
macro_rules! export_stage {
    ($stage:ty) => {
        struct Plugin($crate::Runner<$stage>);
        fieldlake_sdk::export_transform!(Plugin);

        const _: () = {
            use fieldlake_sdk::{Batch, Heading, Output, Result, Transform};

            impl Transform for Plugin {
                type Settings = <$stage as $crate::Stage>::Settings;
                const TABLES: &[(&str, &str)] = &[
                    ("TABLE", <$stage as $crate::Stage>::EFFECT),
                    $crate::SIDE_TABLES[0],
                    $crate::SIDE_TABLES[1],
                ];

                fn start(settings: Self::Settings, _: Option<Vec<u8>>) -> Result<Self> {
                    $crate::Runner::start(settings).map(Self)
                }

                fn begin(&mut self, _: &str, table: Heading, output: &mut Output) -> Result<()> {
                    self.0.begin(table, output)
                }

                fn push(&mut self, table: &str, rows: Batch, output: &mut Output) -> Result<()> {
                    self.0.push(table, rows, output)
                }

                fn finish(&mut self, output: &mut Output) -> Result<()> {
                    self.0.finish(output)
                }
            }
        };
    };
}
