//! What is particular to DairyComp in a column's values: IDs, months and centuries.

use fieldlake_sdk::{Batch, Builder, Column, Date, Problem, Result, Values};
use sheets::{Stamp, quote};

use crate::items::Names;

/// Days in the hundred years up to any date from 2001 to 2099.
const CENTURY: i32 = 36_525;
/// A birth so long after the animal's event is no slip of the hand.
const DECADES: i32 = CENTURY / 5;

pub fn finish(mut rows: Batch, lines: &[u64], names: &Names, short_years: bool) -> Result<Batch> {
    for column in &mut rows.columns {
        if let Some((_, name)) = names.iter().find(|(header, _)| *header == column.name) {
            column.name.clone_from(name);
        }
        match (&*column.name, &column.values) {
            ("cow" | "pen", Values::Text(_)) => *column = unpadded(column, lines.len()),
            ("month", Values::Text(_)) if is_summary(names) => {
                *column = months(column, lines)?.axis();
            }
            ("date", _) => *column = column.clone().axis(),
            _ => {}
        }
    }
    if short_years {
        put_births_first(&mut rows);
    }
    Ok(rows)
}

fn is_summary(names: &Names) -> bool {
    names.iter().all(|(_, name)| name != "cow")
}

/// Numbers without leading zeros or the `.0` of a trip through floats.
fn unpadded(column: &Column, rows: usize) -> Column {
    let mut plain = Builder::<str>::new(&*column.name);
    for row in 0..rows {
        let text = column.get::<str>(row);
        plain.push_option(text.and_then(|it| str::from_utf8(sheets::unpadded(it.as_bytes())).ok()));
    }
    plain.take()
}

/// `Jan19` as the month's first day. A spreadsheet saves it as `Jan-19`.
fn months(column: &Column, lines: &[u64]) -> Result<Column> {
    let mut months = Builder::<Date>::new("month");
    for (row, line) in lines.iter().enumerate() {
        let month = column.get::<str>(row).map(|text| {
            let day = Stamp::parse(format!("1 {text}").as_bytes()).and_then(|it| it.days[0]);
            day.map(Date).ok_or_else(|| {
                let message =
                    format!("expected a month such as Jan19, found {}", quote(text.as_bytes()));
                Problem::new("wrong-type", message)
                    .at(format!("line {line}, column \"Dates\""))
                    .hint("`tabular` reads summaries by anything but months or days")
            })
        });
        months.push_option(month.transpose()?);
    }
    Ok(months.take())
}

/// Moves a birth date of two digits back by a century, if it is decades after the row's own day.
fn put_births_first(rows: &mut Batch) {
    let later = ["date", "today", "fresh_date"].map(|name| rows.column(name));
    let day = |row| later.iter().flatten().find_map(|column| column.get::<Date>(row));
    let days: Vec<Option<Date>> = (0..rows.rows as usize).map(day).collect();
    let births = rows.columns.iter_mut().find(|column| column.name == "birth_date");
    if let Some(Column { values: Values::Date(births), .. }) = births {
        for (birth, day) in births.iter_mut().zip(days) {
            if day.is_some_and(|Date(day)| *birth > day + DECADES) {
                *birth -= CENTURY;
            }
        }
    }
}
