//! Fills missing values from other rows of their group, and marks them.

use fieldlake_sdk::{Batch, Column, Problem, Result, same_name};
use stages::{Slot, Tally, cells};

use crate::settings::{Fill, Method};
use crate::{columns, mistyped, numbers, robust};

pub fn verify(fills: &[Fill]) -> Result<()> {
    let mut filled: Vec<&str> = Vec::new();
    for (nth, fill) in fills.iter().enumerate() {
        for name in fill.column.iter() {
            if filled.iter().any(|other| same_name(other, name)) {
                let message = format!("{name:?} is filled twice");
                return Err(Problem::setting(format!("fill.{nth}.column"), message));
            }
            filled.push(name);
        }
    }
    Ok(())
}

/// The table's columns, with each that is filled followed by its marks.
pub fn all(fills: &[Fill], batch: &Batch, tally: &mut Tally) -> Result<Vec<Slot>> {
    let rows = batch.rows as usize;
    let given = |(position, column): (_, &Column)| Slot::Given(position, column.name.clone());
    let mut slots: Vec<Slot> = batch.columns.iter().enumerate().map(given).collect();
    for fill in fills {
        let places = match &fill.order {
            None => (0..rows).map(|row| row as f64).collect(),
            Some(name) => {
                let column = cells::require(batch, name)?;
                cells::magnitudes(column, rows)
                    .ok_or_else(|| mistyped(column, "numbers or times"))?
            }
        };
        let active = |row: usize| tally.keeps(row) && !places[row].is_nan();
        let mut groups = stages::groups(&columns(batch, &fill.by)?, rows, &active);
        for group in &mut groups {
            group.sort_by(|&one, &other| places[one].total_cmp(&places[other]));
        }
        for column in columns(batch, &fill.column)? {
            let name = format!("{}_filled", column.name);
            if batch.find(&name).is_some() {
                return Err(Problem::new(
                    "name-taken",
                    format!("there is a column {name:?} already"),
                )
                .hint("rename or drop it in a tidy step before this one"));
            }
            let (filled, marks) = one(fill, column, &groups, &places)?;
            tally.filled += marks.iter().filter(|&&mark| mark).count() as u64;
            let position = slots.iter().position(|slot| slot.name() == column.name);
            let position = position.expect("every given column has a slot");
            slots.splice(position..=position, [filled, Column::new(name, marks)].map(Slot::Made));
        }
    }
    Ok(slots)
}

/// A run of rows with no value, and the rows with one on either side.
struct Gap<'a> {
    before: Option<usize>,
    rows: &'a [usize],
    after: Option<usize>,
}

fn gaps<'a>(
    group: &'a [usize],
    known: &'a [bool],
    longest: usize,
) -> impl Iterator<Item = Gap<'a>> {
    let mut end = 0;
    group.chunk_by(|&one, &other| known[one] == known[other]).filter_map(move |rows| {
        let before = group[..end].last().copied();
        end += rows.len();
        let fillable = !known[rows[0]] && rows.len() <= longest;
        fillable.then(|| Gap { before, rows, after: group.get(end).copied() })
    })
}

fn one(
    fill: &Fill,
    column: &Column,
    groups: &[Vec<usize>],
    places: &[f64],
) -> Result<(Column, Vec<bool>)> {
    let rows = places.len();
    let (known, longest) = (cells::complete(&[column], rows), fill.max_gap.unwrap_or(usize::MAX));
    let mut marks = vec![false; rows];
    if fill.method == Method::Previous {
        let mut sources: Vec<usize> = (0..rows).collect();
        for gap in groups.iter().flat_map(|group| gaps(group, &known, longest)) {
            let Some(before) = gap.before else { continue };
            gap.rows.iter().for_each(|&row| (sources[row], marks[row]) = (before, true));
        }
        return Ok((column.take(&sources), marks));
    }
    let mut values = numbers(column, rows)?.into_owned();
    for group in groups {
        let sample = || group.iter().filter(|&&row| known[row]).map(|&row| values[row]);
        let typical = match fill.method {
            Method::Mean => sample().sum::<f64>() / sample().count() as f64,
            Method::Median => robust::median(&sample().collect::<Vec<_>>()),
            _ => f64::NAN,
        };
        for gap in gaps(group, &known, longest) {
            for &row in gap.rows {
                values[row] = match (fill.method, gap.before, gap.after) {
                    (Method::Linear, Some(before), Some(after)) => {
                        let span = places[after] - places[before];
                        let way =
                            if span > 0.0 { (places[row] - places[before]) / span } else { 0.5 };
                        values[before] + (values[after] - values[before]) * way
                    }
                    _ => typical,
                };
                marks[row] = !values[row].is_nan();
            }
        }
    }
    let made = cells::build::<f64>(values.into_iter().map(|it| Some(it).filter(|it| !it.is_nan())));
    let (name, unit, properties) =
        (column.name.clone(), column.unit.clone(), column.properties.clone());
    Ok((Column { name, unit, properties, ..made }, marks))
}
