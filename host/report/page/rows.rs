//! A few rows of a query, as text and as a table.

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::cast;
use arrow::datatypes::{DataType, Float64Type, Schema};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use maud::{Html, html};

use super::Page;
use super::parts::left_out;
use crate::lake::Table;
use crate::report::values::Sort;
use crate::report::words::{clip, figure};

const CELL_CHARS: usize = 400;
pub const SHOWN_COLUMNS: usize = 16;

/// A name as SQL, whatever it holds.
pub fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

pub fn select<'a>(columns: impl Iterator<Item = &'a str>, table: &str) -> String {
    format!("SELECT {} FROM {}", columns.map(quoted).collect::<Vec<_>>().join(", "), quoted(table))
}

pub fn has_columns(table: &Table, names: &[&str]) -> bool {
    names.iter().all(|name| table.definition.columns.iter().any(|own| own.name == *name))
}

pub struct Rows {
    /// Each column's name, and whether it holds numbers.
    pub columns: Vec<(String, bool)>,
    /// A missing value is empty.
    pub cells: Vec<Vec<String>>,
}

fn cells(column: &ArrayRef) -> Result<Vec<String>> {
    if column.data_type().is_floating() {
        let column = cast(column, &DataType::Float64)?;
        let values = column.as_primitive::<Float64Type>().iter();
        return Ok(values.map(|value| value.map(figure).unwrap_or_default()).collect());
    }
    let format = ArrayFormatter::try_new(column, &FormatOptions::new())?;
    let cell = |row| Ok(clip(&format.value(row).try_to_string()?, CELL_CHARS));
    (0..column.len()).map(cell).collect()
}

impl Rows {
    /// The query has a `LIMIT`.
    pub fn of(page: &Page, sql: &str) -> Result<Self> {
        let query = page.query(sql)?;
        Self::gather(&query.schema(), query)
    }

    pub fn gather(
        schema: &Schema,
        batches: impl Iterator<Item = Result<RecordBatch>>,
    ) -> Result<Self> {
        let columns =
            schema.fields().iter().map(|f| (f.name().clone(), f.data_type().is_numeric()));
        let mut all = Self { columns: columns.collect(), cells: Vec::new() };
        for rows in batches {
            let rows = rows?;
            let columns = rows.columns().iter().map(cells).collect::<Result<Vec<_>>>()?;
            let row = |nth: usize| columns.iter().map(|column| column[nth].clone()).collect();
            all.cells.extend((0..rows.num_rows()).map(row));
        }
        Ok(all)
    }

    pub fn table(&self) -> Html {
        html! {
            div.scroll { table {
                thead { tr { @for (name, number) in &self.columns { th.number[*number] { (clip(name, 60)) } } } }
                tbody {
                    @for row in &self.cells {
                        tr {
                            @for (cell, (_, number)) in row.iter().zip(&self.columns) {
                                td.number[*number].long[cell.len() > 40] { (cell) }
                            }
                        }
                    }
                }
            } }
        }
    }
}

/// A table's first rows, without the columns whose contents are never read.
pub fn first(page: &Page, name: &str, table: &Table, most: u64) -> Result<Html> {
    let all = &table.definition.columns;
    let readable = all.iter().filter(|own| Sort::of(&own.column.kind.arrow()) != Sort::Opaque);
    let shown: Vec<&str> = readable.take(SHOWN_COLUMNS).map(|own| &*own.name).collect();
    let sql = format!("{} LIMIT {most}", select(shown.iter().copied(), name));
    Ok(html! {
        @if !shown.is_empty() { (Rows::of(page, &sql)?.table()) }
        (left_out(table.rows().saturating_sub(most), "row"))
        (left_out((all.len() - shown.len()) as u64, "column"))
    })
}
