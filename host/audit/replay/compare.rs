//! Compares a job's replayed rows with its stored ones, value by value.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, make_comparator, new_null_array};
use arrow::compute::{SortOptions, cast};
use arrow::datatypes::{DataType, Float64Type};
use arrow::util::display::array_value_to_string;
use serde::Serialize;

use super::gather::{Gathered, Part, Rows};
use super::jobs::{Holding, Job, Stage, Subject};
use super::stored::Stored;
use crate::lake::Table;
use crate::lake::definition::{Definition, TableColumn};
use crate::lake::ordered::Ordered;
use crate::table::{Column, names};

/// Characters shown of a value.
const SHOWN: usize = 60;

#[derive(Debug, Default, Serialize)]
pub struct Difference {
    pub stored_rows: u64,
    pub replayed_rows: u64,
    pub first: Option<First>,
    /// By their names in the lake.
    pub columns: BTreeMap<String, ColumnChange>,
}

/// The first value that differs.
#[derive(Debug, Serialize)]
pub struct First {
    /// From 1, among the rows of that input or step.
    pub row: u64,
    pub column: String,
    pub stored: String,
    pub replayed: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct ColumnChange {
    /// How many values differ, and by how much at most if they are numbers.
    pub values: u64,
    pub largest: Option<f64>,
    /// Its type and unit as recorded and as replayed, if they differ. `None` is no such column.
    pub kinds: Option<[Option<String>; 2]>,
}

/// The stored rows of one holding, and how far they have been compared.
struct Side {
    rows: Option<Ordered>,
    rest: Option<RecordBatch>,
    difference: Difference,
    /// The table's columns, with the names that this job gave those that it had.
    columns: Vec<(String, Option<String>)>,
}

pub struct Comparer {
    holdings: Arc<[Holding]>,
    /// The source or step.
    owner: String,
    sides: Vec<Side>,
}

impl Comparer {
    pub fn new(stage: &Stage, job: &Job, stored: &Stored) -> Self {
        let side = |holding: &Holding| {
            let table = stage.at.tables.get(&*holding.table);
            let column = |TableColumn { name, .. }: &TableColumn| {
                let emitted = holding.columns.iter().find(|emitted| emitted.name == *name);
                (name.clone(), emitted.map(|emitted| emitted.column.original.clone()))
            };
            let columns = table
                .iter()
                .flat_map(|Table { definition: Definition { columns, .. }, .. }| columns)
                .map(column)
                .collect();
            Side {
                rows: stored.rows(stage.lake, &holding.table, job.input()),
                rest: None,
                difference: Difference::default(),
                columns,
            }
        };
        let owner = match &job.subject {
            Subject::Input(input) => input.source.to_string(),
            Subject::Step { name, .. } => name.clone(),
        };
        Self {
            holdings: job.holdings.clone(),
            owner,
            sides: job.holdings.iter().map(side).collect(),
        }
    }

    /// For each table, recorded or replayed: the job's name for it, the lake's, and how it differs.
    pub fn finish(self, gathered: &Gathered) -> Vec<(Arc<str>, String, Option<Difference>)> {
        let mut tables = Vec::new();
        for (holding, mut side) in self.holdings.iter().zip(self.sides) {
            while let Some(rows) = side.next(usize::MAX) {
                side.difference.stored_rows += rows.num_rows() as u64;
            }
            let mut difference = side.difference;
            let replayed = gathered.tables.iter().find(|table| table.original == holding.original);
            if let Some(table) = replayed.filter(|table| table.made != holding.made) {
                retyped(holding, &table.columns, &mut difference);
            }
            let differs = difference.stored_rows != difference.replayed_rows
                || !difference.columns.is_empty();
            tables.push((
                holding.original.clone(),
                holding.table.to_string(),
                (differs && side.rows.is_some()).then_some(difference),
            ));
        }
        let known =
            |original: &Arc<str>| self.holdings.iter().any(|holding| holding.original == *original);
        for table in gathered
            .tables
            .iter()
            .filter(|table| !known(&table.original) && !table.columns.is_empty())
        {
            let added = |column: &Column| {
                let kinds = Some([None, Some(column.describe())]);
                (
                    names::identifier(&column.original),
                    ColumnChange { kinds, ..ColumnChange::default() },
                )
            };
            let columns = table.columns.iter().map(added).collect();
            let difference =
                Difference { replayed_rows: table.made.rows, columns, ..Difference::default() };
            tables.push((
                table.original.clone(),
                names::words(&format!("{} {}", self.owner, table.original)),
                Some(difference),
            ));
        }
        tables
    }
}

/// Notes the columns that come, go, or change their type or unit.
fn retyped(holding: &Holding, replayed: &[Column], difference: &mut Difference) {
    let mut kinds = BTreeMap::<&str, (String, [Option<String>; 2])>::new();
    for emitted in &*holding.columns {
        kinds.insert(
            &emitted.column.original,
            (emitted.name.clone(), [Some(emitted.column.describe()), None]),
        );
    }
    for column in replayed {
        let new = || (names::identifier(&column.original), [None, None]);
        kinds.entry(&column.original).or_insert_with(new).1[1] = Some(column.describe());
    }
    for (name, kinds) in kinds.into_values().filter(|(_, [before, now])| before != now) {
        difference.columns.entry(name).or_default().kinds = Some(kinds);
    }
}

impl Side {
    /// Up to so many of the next stored rows.
    fn next(&mut self, most: usize) -> Option<RecordBatch> {
        let rest = self.rest.take().filter(|rest| rest.num_rows() > 0);
        let rest = rest.or_else(|| Some(self.rows.as_mut()?.next_part().ok()??.1))?;
        let count = most.min(rest.num_rows());
        self.rest = Some(rest.slice(count, rest.num_rows() - count));
        Some(rest.slice(0, count))
    }
}

impl Rows for Comparer {
    fn add(&mut self, part: &Part) -> Result<()> {
        let (side, replayed, mut done) = (&mut self.sides[part.holding], part.by_name(), 0);
        side.difference.replayed_rows += part.rows as u64;
        while done < part.rows
            && let Some(stored) = side.next(part.rows - done)
        {
            let count = stored.num_rows();
            let skip = stored.num_columns() - side.columns.len();
            for ((name, original), stored) in side.columns.iter().zip(&stored.columns()[skip..]) {
                let replayed = original.as_deref().and_then(|original| replayed.get(original));
                let replayed = replayed.map_or_else(
                    || new_null_array(stored.data_type(), count),
                    |array| array.slice(done, count),
                );
                side.difference.add(name, stored, &replayed)?;
            }
            side.difference.stored_rows += count as u64;
            done += count;
        }
        Ok(())
    }
}

fn show(array: &ArrayRef, row: usize) -> Result<String> {
    Ok(if array.is_null(row) {
        "missing".into()
    } else {
        format!("{:.SHOWN$}", array_value_to_string(array, row)?)
    })
}

impl Difference {
    /// Compares the next rows of one column.
    fn add(&mut self, column: &str, stored: &ArrayRef, replayed: &ArrayRef) -> Result<()> {
        // The stored column may have been widened. If the replayed one does not fit it, both become
        // float64 or text.
        let widened = cast(replayed, stored.data_type()).ok();
        let fits = |wide: &ArrayRef| {
            cast(wide, replayed.data_type()).is_ok_and(|back| back.to_data() == replayed.to_data())
        };
        let numbers = stored.data_type().is_numeric() && replayed.data_type().is_numeric();
        let both = |to: &DataType| cast(stored, to).ok().zip(cast(replayed, to).ok());
        let pair = widened.filter(fits).map(|wide| (stored.clone(), wide));
        let pair =
            pair.or_else(|| both(if numbers { &DataType::Float64 } else { &DataType::Utf8 }));
        let differing: Vec<usize> = match pair {
            Some((stored, replayed)) if stored.to_data() == replayed.to_data() => return Ok(()),
            Some((stored, replayed)) => {
                let order = make_comparator(&stored, &replayed, SortOptions::default())?;
                (0..stored.len()).filter(|&row| order(row, row).is_ne()).collect()
            }
            None => (0..stored.len()).collect(),
        };
        let Some(&first) = differing.first() else { return Ok(()) };
        let change = self.columns.entry(column.into()).or_default();
        change.values += differing.len() as u64;
        if let Some((stored, replayed)) = both(&DataType::Float64).filter(|_| numbers) {
            let [stored, replayed] = [&stored, &replayed].map(AsArray::as_primitive::<Float64Type>);
            let present =
                differing.iter().filter(|&&row| stored.is_valid(row) && replayed.is_valid(row));
            let gaps = present
                .map(|&row| (stored.value(row) - replayed.value(row)).abs())
                .filter(|gap| gap.is_finite());
            change.largest = gaps.chain(change.largest).reduce(f64::max);
        }
        let row = self.stored_rows + first as u64 + 1;
        if self.first.as_ref().is_none_or(|earlier| row < earlier.row) {
            self.first = Some(First {
                row,
                column: column.into(),
                stored: show(stored, first)?,
                replayed: show(replayed, first)?,
            });
        }
        Ok(())
    }
}
