//! From any sheet to a typed table. It is scanned twice: to survey every value, then to convert it.

mod choice;
mod convert;
pub mod findings;
mod groups;
pub mod header;
pub mod identifiers;
mod markers;
mod survey;
mod totals;

use std::borrow::Cow;

use fieldlake_sdk::{Batch, Column, Output, Problem, Result, Values};

use crate::settings::Settings;
use crate::sheet::{Form, Grid, Row, Sheet, quote};
use crate::value::Type;
use crate::value::nulls::Nulls;
use choice::Customs;
use convert::Converter;
use findings::Findings;
use header::Header;
use survey::Survey;
use totals::{Total, Totals};

/// A batch ends at about so many cells, or bytes of text.
const BATCH_CELLS: usize = 512 << 10;
const BATCH_TEXT: usize = 16 << 20;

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
    let (form, noun) = (sheet.about().form, sheet.about().noun().to_owned());
    let table = Table { header, settings, nulls: &nulls, form, noun: &noun };
    let body = table.survey(sheet)?;
    sheet
        .about()
        .warnings
        .iter()
        .cloned()
        .chain(table.warnings(&body))
        .for_each(|it| output.warn(it));

    let format = sheet.findings();
    let separator = format.iter().find(|(setting, _)| *setting == "separator");
    let customs = Customs::new(&body.surveys, &table, separator.map(|(_, name)| &**name));
    let mut columns = Vec::new();
    for (place, (field, survey)) in header.fields.iter().zip(&body.surveys).enumerate() {
        if !field.skip && (field.named || survey.filled) {
            let choice = customs.choose(survey, field, output)?;
            columns.push(Converter::new(field, choice, place, nulls[place], &noun));
        }
    }

    let batch_rows = (BATCH_CELLS / columns.len().max(1)).max(1);
    let (mut lines, mut bytes, mut emitted) = (Vec::new(), 0, false);
    sheet.scan(&mut |grid| {
        bytes += grid.text.len();
        for rows in without(table.rows(grid), &body.totals.found).chunks(batch_rows) {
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
    Ok(Findings::new(&table, format, &body.totals.found, &columns))
}

fn without<'a>(rows: &'a [Row], totals: &[Total]) -> Cow<'a, [Row]> {
    let is_data = |row: &Row| totals.binary_search_by_key(&row.line, |it| it.line).is_err();
    match totals {
        [] => rows.into(),
        _ => rows.iter().copied().filter(is_data).collect(),
    }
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

/// What is known before the rows below the header are read.
struct Table<'a> {
    header: &'a Header,
    settings: &'a Settings,
    /// For each column.
    nulls: &'a [Nulls<'a>],
    form: Form,
    /// What messages put before a row's number.
    noun: &'a str,
}

/// What one reading of those rows found.
struct Body {
    surveys: Vec<Survey>,
    /// The first row that lacks named columns, and how many do.
    short: Option<(u64, u64)>,
    /// The rows that the surveys leave out.
    totals: Totals,
}

impl Table<'_> {
    fn rows<'a>(&self, grid: &'a Grid) -> &'a [Row] {
        &grid.rows[grid.rows.partition_point(|row| row.line <= self.header.end)..]
    }

    fn at(&self, line: u64) -> String {
        format!("{} {line}", self.noun)
    }

    /// Rows that look like totals are left out. If some turn out to be data, it starts again.
    fn survey(&self, sheet: &mut dyn Sheet) -> Result<Body> {
        let look = self.settings.total_row != Some(false) && self.form != Form::Records;
        let mut body = self.survey_without(sheet, Totals::default(), look)?;
        let suspected = body.totals.found.len();
        body.totals.settle(&body.surveys);
        if body.totals.found.len() == suspected {
            return Ok(body);
        }
        self.survey_without(sheet, body.totals, false)
    }

    fn survey_without(&self, sheet: &mut dyn Sheet, totals: Totals, look: bool) -> Result<Body> {
        let fields = &self.header.fields;
        let surveys = self.declared()?.into_iter().map(|kind| Survey::new(kind, self.settings));
        let mut body = Body { surveys: surveys.collect(), short: None, totals };
        let named = fields.iter().rposition(|field| field.named).map_or(0, |last| last + 1);
        sheet.scan(&mut |grid| {
            if look {
                body.totals.look_at(grid, self.rows(grid));
            }
            let rows = without(self.rows(grid), &body.totals.found);
            for row in rows.iter() {
                if row.width as usize > fields.len() && grid.extent(row) > fields.len() {
                    return Err(self.too_wide(grid, row));
                }
                if (row.width as usize) < named && self.form == Form::Delimited {
                    body.short.get_or_insert((row.line, 0)).1 += 1;
                }
            }
            for (column, survey) in body.surveys.iter_mut().enumerate() {
                if !fields[column].skip {
                    survey.add(grid, &rows, column, self.nulls[column]);
                }
            }
            Ok(())
        })?;
        body.surveys.iter_mut().for_each(Survey::close);
        Ok(body)
    }

    fn warnings(&self, body: &Body) -> impl Iterator<Item = Problem> {
        let unexpected = body.totals.found.first().filter(|_| self.settings.total_row.is_none());
        let totals = unexpected.map(|first| {
            let text = quote(first.text.as_bytes());
            let message = match body.totals.found.len() {
                1 => format!("left out a row of totals: {text}"),
                count => format!("left out {count} rows of totals, this one first: {text}"),
            };
            let problem = Problem::new("total-row", message).at(self.at(first.line));
            problem.hint(
                "set `total_row` to true if such rows are expected, or to false if they are data",
            )
        });
        let short = body.short.map(|(line, count)| {
            let message =
                format!("{count} of the rows, this one first, end before the last column");
            let problem = Problem::new("short-rows", message).at(self.at(line));
            problem.hint("their later values are missing; the file may be cut short")
        });
        totals.into_iter().chain(short)
    }

    fn too_wide(&self, grid: &Grid, row: &Row) -> Problem {
        let (found, width) = (grid.extent(row), self.header.fields.len());
        let source = match self.header.line {
            0 => "the first rows have".into(),
            line => format!("the header, on line {line}, has"),
        };
        let message = format!("this row has {found} fields, and {source} {width}");
        Problem::new("too-many-fields", message).at(self.at(row.line)).hint(
            "a value that holds the separator needs quotes; or set `separator` or `header_row`",
        )
    }

    /// Each column's type, from the settings or else from its field.
    fn declared(&self) -> Result<Vec<Option<Type>>> {
        let fields = &self.header.fields;
        let names = Batch::new(fields.iter().map(|it| Column::new(&*it.name, Values::Unknown)));
        let mut types: Vec<_> = fields.iter().map(|field| field.kind).collect();
        // A list with no records has no keys either.
        for (name, &kind) in self.settings.types.iter().filter(|_| !fields.is_empty()) {
            let found =
                names.require(name).map_err(|it| it.at(format!("setting `types.{name}`")))?;
            if let Some(place) = fields.iter().position(|field| field.name == found.name) {
                types[place] = Some(kind);
            }
        }
        Ok(types)
    }
}
