//! Finding a plate's eight channels among a table's columns, and reading them as volts.

use std::borrow::Cow;

use fieldlake_sdk::{Batch, Column, Problem, Result, Values};

use crate::plate::CHANNELS;

/// The channels' names as the batch spells them.
pub fn find(rows: &Batch, named: Option<&[String]>) -> Result<[String; CHANNELS]> {
    let is_channel = |column: &&Column| {
        !column.is_axis() && column.values != Values::Unknown && column.numbers(0).is_some()
    };
    let columns: Vec<&Column> = match named {
        Some(names) => names.iter().map(|name| rows.require(name)).collect::<Result<_>>()?,
        None => rows.columns.iter().filter(is_channel).collect(),
    };
    let names: Vec<String> = columns.iter().map(|column| column.name.clone()).collect();
    distinct(&names)?;
    names.try_into().map_err(|names: Vec<String>| {
        let (count, names) = (names.len(), names.join(", "));
        let message = format!("expected 8 numeric channels, found {count}: [{names}]");
        Problem::new("not-eight-channels", message)
            .hint("set `channels` to the columns of Fx12, Fx34, Fy14, Fy23, Fz1, Fz2, Fz3 and Fz4")
    })
}

pub fn distinct(names: &[String]) -> Result<()> {
    if let Some(twice) =
        (0..names.len().min(CHANNELS)).find(|&nth| names[..nth].contains(&names[nth]))
    {
        return Err(Problem::setting("channels", format!("{:?} is named twice", names[twice])));
    }
    Ok(())
}

/// NaN where a value is missing.
pub fn volts<'a>(rows: &'a Batch, name: &str) -> Result<Cow<'a, [f64]>> {
    let count = rows.rows as usize;
    let Some(column) = rows.column(name) else { return Ok(vec![f64::NAN; count].into()) };
    let problem = |found: &str| {
        Problem::new("not-a-voltage", format!("expected voltages, found {found}"))
            .at(format!("column {name:?}"))
            .hint("`channels` names the columns of the amplifier's outputs, in V or mV")
    };
    let values = column.numbers(count).ok_or_else(|| problem("values that are not numbers"))?;
    match column.unit.as_deref().unwrap_or("V").to_lowercase().trim_end_matches('s') {
        "v" | "volt" => Ok(values),
        "mv" | "millivolt" => Ok(values.iter().map(|value| value / 1000.0).collect()),
        _ => Err(problem(&format!("the unit {:?}", column.unit.as_deref().unwrap_or_default()))),
    }
}
