//! From any sheet to a typed table. It is read twice: to survey every value, then to convert it.

mod choice;
mod convert;
pub mod findings;
pub mod header;
mod survey;

use fieldlake_sdk::{Batch, Column, Output, Problem, Result, Values};

use crate::settings::Settings;
use crate::sheet::{Grid, Row, Sheet, quote};
use crate::value::Type;
use crate::value::nulls::Nulls;
use choice::Customs;
use convert::Converter;
use findings::{Finding, Findings};
use header::Header;
use survey::Survey;

/// A batch ends at about so many cells, or bytes of text.
const BATCH_CELLS: usize = 512 << 10;
const BATCH_TEXT: usize = 16 << 20;
const TOTALS: [&str; 4] = ["total", "totals", "grand total", "sum"];

/// Takes a batch, and the line of each of its rows.
pub type Deliver<'a> = dyn FnMut(Batch, &[u64], &mut Output) -> Result<()> + 'a;

/// Delivers the rows below the header, in one batch at least. Only warnings go to `output`.
///
/// Every batch has the same columns, in the sheet's order. One with no values and no declared type
/// is `Values::Unknown`, and is left out if it has no name either.
pub fn read(
    sheet: &mut dyn Sheet,
    header: &Header,
    settings: &Settings,
    output: &mut Output,
    deliver: &mut Deliver,
) -> Result<Findings> {
    let markers = header.fields.iter().map(|field| {
        settings.nulls.iter().flatten().chain(&field.nulls).cloned().collect::<Vec<_>>()
    });
    let markers: Vec<_> = markers.collect();
    let nulls = markers.iter().map(|declared| Nulls { declared, usual: settings.nulls.is_none() });
    let nulls: Vec<_> = nulls.collect();
    let mut body = Body::survey(sheet, header, settings, &nulls, u64::MAX)?;
    let total = body.total.take().filter(|_| settings.total_row);
    if let Some((line, text)) = &total {
        body = Body::survey(sheet, header, settings, &nulls, *line)?;
        let message =
            format!("left out the last row, as one of totals: {}", quote(text.as_bytes()));
        let problem = Problem::new("total-row", message).at(format!("line {line}"));
        output.warn(problem.hint("if it is data, set `total_row` to false"));
    }
    if let Some((line, count)) = body.short {
        let message = format!("{count} of the rows, this one first, end before the last column");
        let problem = Problem::new("short-rows", message).at(format!("line {line}"));
        output.warn(problem.hint("their later values are missing; the file may be cut short"));
    }

    let format = sheet.findings();
    let commas = format.iter().any(|(setting, value)| (*setting, &**value) == ("separator", ","));
    let customs = Customs::new(&body.surveys, commas);
    let mut columns = Vec::new();
    for (place, (field, survey)) in header.fields.iter().zip(&body.surveys).enumerate() {
        if !field.skip && (field.named || survey.filled) {
            let choice = customs.choose(survey, field, output)?;
            columns.push(Converter::new(field, choice, place, nulls[place]));
        }
    }

    let batch_rows = (BATCH_CELLS / columns.len().max(1)).max(1);
    let (mut lines, mut bytes, mut emitted) = (Vec::new(), 0, false);
    sheet.scan(&mut |grid| {
        bytes += grid.text.len();
        for rows in between(grid, header.end, body.end).chunks(batch_rows) {
            columns.iter_mut().try_for_each(|column| column.add(grid, rows))?;
            lines.extend(rows.iter().map(|row| row.line));
            if lines.len() >= batch_rows || bytes >= BATCH_TEXT {
                deliver(batch(&mut columns, header, lines.len()), &lines, output)?;
                lines.clear();
                (bytes, emitted) = (0, true);
            }
        }
        Ok(())
    })?;
    if !lines.is_empty() || !emitted {
        deliver(batch(&mut columns, header, lines.len()), &lines, output)?;
    }
    let layout = format.into_iter().map(|(setting, note)| Finding {
        setting,
        value: None,
        note: Some(note),
    });
    let columns = columns.iter().map(|it| (it.field.name.clone(), it.choice, it.markers));
    Ok(Findings { layout: layout.collect(), columns: columns.collect() })
}

/// The rows after one line and before another.
fn between(grid: &Grid, after: u64, before: u64) -> &[Row] {
    let rows = &grid.rows[grid.rows.partition_point(|row| row.line <= after)..];
    &rows[..rows.partition_point(|row| row.line < before)]
}

fn batch(converters: &mut [Converter], header: &Header, rows: usize) -> Batch {
    let mut columns = Vec::new();
    for converter in converters {
        let (column, exact) = converter.take(rows);
        columns.push(column);
        columns.extend(exact.map(|mut exact| {
            while header.fields.iter().any(|field| field.name == exact.name) {
                exact.name.push_str("_exact");
            }
            exact
        }));
    }
    Batch { rows: rows as u32, columns }
}

/// What one reading of the rows below the header found.
struct Body {
    surveys: Vec<Survey>,
    /// Rows stop before this line.
    end: u64,
    /// The first row that lacks named columns, and how many do.
    short: Option<(u64, u64)>,
    /// The last row's line and text, if it alone is one of totals. Several are a category of data.
    total: Option<(u64, String)>,
}

impl Body {
    fn survey(
        sheet: &mut dyn Sheet,
        header: &Header,
        settings: &Settings,
        nulls: &[Nulls],
        end: u64,
    ) -> Result<Self> {
        let surveys =
            declared(header, settings)?.into_iter().map(|kind| Survey::new(kind, settings));
        let mut body = Self { surveys: surveys.collect(), end, short: None, total: None };
        let width = header.fields.len();
        let named = header.fields.iter().rposition(|field| field.named).map_or(0, |last| last + 1);
        let (mut count, mut totals) = (0, 0);
        sheet.scan(&mut |grid| {
            let rows = between(grid, header.end, end);
            for row in rows {
                if row.width as usize > width && grid.extent(row) > width {
                    return Err(too_wide(grid, row, header));
                }
                totals += u64::from(is_total(grid, row));
                if (row.width as usize) < named {
                    body.short.get_or_insert((row.line, 0)).1 += 1;
                }
            }
            for (column, survey) in body.surveys.iter_mut().enumerate() {
                if !header.fields[column].skip {
                    survey.add(grid, rows, column, nulls[column]);
                }
            }
            count += rows.len();
            if let Some(last) = rows.last() {
                body.total = (count > 1 && totals == 1 && is_total(grid, last))
                    .then(|| (last.line, grid.show(last)));
            }
            Ok(())
        })?;
        body.surveys.iter_mut().for_each(Survey::close);
        Ok(body)
    }
}

fn is_total(grid: &Grid, row: &Row) -> bool {
    let mut cells = grid.filled(row);
    let label =
        cells.next().map(|cell| cell.strip_suffix(b":").unwrap_or(cell)).unwrap_or_default();
    TOTALS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(label))
        && cells.any(crate::value::is_value)
}

fn too_wide(grid: &Grid, row: &Row, header: &Header) -> Problem {
    let (found, width) = (grid.extent(row), header.fields.len());
    let source = match header.line {
        0 => "the first rows have".into(),
        line => format!("the header, on line {line}, has"),
    };
    Problem::new("too-many-fields", format!("this row has {found} fields, and {source} {width}"))
        .at(format!("line {}", row.line))
        .hint("a value that holds the separator needs quotes; or set `separator` or `header_row`")
}

/// Each column's type from the settings.
fn declared(header: &Header, settings: &Settings) -> Result<Vec<Option<Type>>> {
    let names = header.fields.iter().map(|field| Column::new(&*field.name, Values::Unknown));
    let names = Batch::new(names);
    let mut types = header.fields.iter().map(|field| field.kind).collect::<Vec<_>>();
    for (name, &kind) in &settings.types {
        let found = names.require(name).map_err(|it| it.at(format!("setting `types.{name}`")))?;
        if let Some(place) = header.fields.iter().position(|field| field.name == found.name) {
            types[place] = Some(kind);
        }
    }
    Ok(types)
}
