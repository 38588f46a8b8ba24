//! Tables written as text, and a way to run a stage on one that also tests its batching.

use fieldlake_sdk::testing::{Recording, transform};
use fieldlake_sdk::{Batch, Column, Date, Instant, LocalTime, Result, Transform};

use crate::cells::{self, build};
use crate::{DAY, Moment};

/// Values are parted by `|`, and `_` is missing. The name ends in the type: `:i`, `:f`, `:date`,
/// `:local` or `:instant`; with none it is text.
pub fn column(name: &str, values: &str) -> Column {
    let (name, kind) = name.split_once(':').unwrap_or((name, ""));
    let values = values.split('|').map(|value| Some(value).filter(|value| *value != "_"));
    let micros = |text: &str| Moment::plain(text.as_bytes()).expect("a time").micros;
    let column = match kind {
        "i" => build::<i32>(values.map(|it| Some(it?.parse().expect("an integer")))),
        "f" => build::<f64>(values.map(|it| Some(it?.parse().expect("a number")))),
        "date" => build::<Date>(values.map(|it| Some(Date((micros(it?) / DAY) as i32)))),
        "local" => build::<LocalTime>(values.map(|it| Some(LocalTime(micros(it?))))),
        "instant" => build::<Instant>(values.map(|it| Some(Instant(micros(it?))))),
        _ => build::<str>(values),
    };
    Column { name: name.into(), ..column }
}

pub fn table(columns: &[(&str, &str)]) -> Batch {
    Batch::new(columns.iter().map(|(name, values)| column(name, values)))
}

/// A column of the result, written as for [`column`].
pub fn shown(output: &Recording, table: &str, name: &str) -> String {
    let mut values = Vec::new();
    for (_, batch) in output.batches.iter().filter(|(of, _)| of == table) {
        let value = |row| batch.column(name).and_then(|column| cells::show(column, row));
        values.extend((0..batch.rows as usize).map(|row| value(row).unwrap_or("_".into())));
    }
    values.join("|")
}

/// Everything that a user would see.
fn outcome(result: &Result<Recording>) -> String {
    let output = match result {
        Ok(output) => output,
        Err(problem) => return format!("{problem:?}"),
    };
    let mut seen = format!("{:?}", output.warnings);
    for table in ["", "rejects", "counts"] {
        let batches = output.batches.iter().filter(|(of, _)| of == table);
        for (batch, row) in batches.flat_map(|(_, it)| (0..it.rows).map(move |row| (it, row))) {
            let record = cells::record(batch, row as usize);
            seen += &format!("\n{record}");
        }
    }
    seen
}

/// Runs a stage on a table.
///
/// # Panics
/// If the counts do not match the rows, or smaller batches give another result.
pub fn run<T: Transform>(rows: &Batch, settings: &str) -> Result<Recording> {
    let whole = transform::<T>("", vec![rows.clone()], settings);
    let all: Vec<usize> = (0..rows.rows as usize).collect();
    for size in [1, 3, 11] {
        let part = |part: &[usize]| {
            let columns = rows.columns.iter().map(|column| column.take(part));
            // After the first, a batch leaves out the columns in which it has no values.
            let columns = columns.filter(|it| {
                part.first().is_none_or(|&first| first == 0)
                    || cells::single(it).is_err()
                    || cells::gaps(it, part.len()).len() < part.len()
            });
            Batch { rows: part.len() as u32, columns: columns.collect() }
        };
        let batches = all.chunks(size).chain([&[][..]]).map(part).collect();
        let cut = transform::<T>("", batches, settings);
        assert_eq!(outcome(&cut), outcome(&whole), "in batches of {size}");
    }
    if let Ok(output) = &whole {
        let count = |name| output.column::<i64>("counts", name)[0].expect("a count");
        let length = |table: &str| -> i64 {
            let batches = output.batches.iter().filter(|(of, _)| of == table);
            batches.map(|(_, batch)| i64::from(batch.rows)).sum()
        };
        assert_eq!([count("rows_out"), count("rejected")], [length(""), length("rejects")]);
        assert_eq!(length("") + length("rejects") + count("duplicates"), i64::from(rows.rows));
        assert_eq!(output.columns("rejects").len(), 8);
    }
    whole
}

/// A problem as one line.
pub fn told(problem: &fieldlake_sdk::Problem) -> String {
    let parts = [problem.place.as_deref(), Some(&problem.message), problem.hint.as_deref()];
    parts.into_iter().flatten().collect::<Vec<_>>().join(": ")
}
