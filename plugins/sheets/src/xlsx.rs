//! The sheets of an Excel workbook, with numbers and dates written so that they read in one way.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::io::{self, Read, Seek};

use calamine::{DataRef, ExcelDateTime, ExcelDateTimeType, Reader, SheetType, SheetVisible, Xlsx};
use chrono::NaiveDate;
use fieldlake_sdk::{Input, Problem, Result};

use crate::format::{Visit, pick};
use crate::placed::{Cells, Facts, Placed};
use crate::settings::Settings;
use crate::sheet::{Form, Span};
use crate::value::time::Clock;

/// A workbook unpacks to at most so many times its size, or to [`ALWAYS_UNPACKED`].
const MAX_RATIO: u64 = 200;
const ALWAYS_UNPACKED: u64 = 2 << 20;
/// The most XML outside the worksheets. Shared strings and styles are held in memory.
const MAX_SHARED: u64 = 256 << 20;
/// Blank cells that are remembered, to see whether they are formulas with no result.
const MAX_BLANKS: usize = 10_000;

type Workbook<'a> = Xlsx<&'a mut Input>;

fn damaged(error: impl Display) -> Problem {
    Problem::new("bad-workbook", format!("this is not a whole xlsx workbook: {error}"))
        .hint("open it in a spreadsheet program, and save it as xlsx or CSV")
}

/// Counts what the parts really unpack to, since the sizes that a zip file states may be false.
fn check_size(input: &mut Input) -> Result<()> {
    let (mut left, mut shared) = (ALWAYS_UNPACKED.max(input.size() * MAX_RATIO), MAX_SHARED);
    let mut archive = zip::ZipArchive::new(&mut *input).map_err(damaged)?;
    for nth in 0..archive.len() {
        let part = archive.by_index(nth).map_err(damaged)?;
        let name = part.name().to_lowercase();
        let size = io::copy(&mut part.take(left + 1), &mut io::sink()).map_err(damaged)?;
        let held = if name.contains("sheets/") || name.contains("media/") { 0 } else { size };
        if size > left || held > shared {
            let message = "the workbook unpacks to more than is safe to read";
            return Err(Problem::new("workbook-too-large", message)
                .at(format!("part {name}"))
                .hint("save its sheets as CSV"));
        }
        (left, shared) = (left - size, shared - held);
    }
    Ok(input.rewind()?)
}

pub fn each_sheet(input: &mut Input, settings: &Settings, visit: &mut Visit) -> Result<()> {
    check_size(input)?;
    let mut book = Xlsx::new(input).map_err(damaged)?;
    let mut sheets = book.sheets_metadata().to_vec();
    sheets.retain(|sheet| sheet.typ == SheetType::WorkSheet);
    let (mut names, mut warnings) = (Vec::new(), Vec::new());
    if let Some(wanted) = &settings.sheet {
        let all: Vec<&str> = sheets.iter().map(|sheet| &*sheet.name).collect();
        names.push(all[pick(&all, wanted)?]);
    } else {
        for sheet in &sheets {
            match (has_values(&mut book, &sheet.name)?, sheet.visible) {
                (false, _) => {}
                (true, SheetVisible::Visible) => names.push(&sheet.name),
                (true, _) => {
                    let message = format!("left out the hidden sheet {:?}", sheet.name);
                    let problem = Problem::new("hidden-sheet", message);
                    warnings.push(problem.hint("to read it, name it in `sheet`"));
                }
            }
        }
    }
    if names.is_empty() {
        return Err(Problem::new("empty", "no visible sheet of the workbook has a value"));
    }
    for &name in &names {
        let (place, mut blanks) = (format!("sheet {name:?}, row"), BTreeSet::new());
        let mut facts = Facts::gather(Form::Workbook, place, settings, &mut |cells| {
            fill(&mut book, name, cells, &mut blanks)
        })?;
        (facts.name, facts.several) = (name.into(), names.len() > 1);
        facts.findings.push(("sheet", name.into()));
        facts.about.warnings.append(&mut warnings);
        if let Some(line) = uncalculated(&mut book, name, &blanks)? {
            let problem = Problem::new("no-results", "no formula of the sheet has a saved result");
            let problem = problem.at(facts.about.at(line));
            facts
                .about
                .warnings
                .push(problem.hint("open the workbook in Excel, and save it again"));
        }
        // Merges are listed after all cells, and matter only if the header is not the first row.
        let head = &facts.head;
        if head.rows.first().is_some_and(|row| head.filled(row).count() < row.width as usize) {
            let merges = book.merge_cells_by_sheet_name(name).map_err(damaged)?;
            facts.about.spans.extend(merges.into_iter().map(|merge| Span {
                line: u64::from(merge.start.0) + 1,
                columns: merge.start.1 as usize..=merge.end.1 as usize,
            }));
        }
        let fill = &mut |cells: &mut Cells| fill(&mut book, name, cells, &mut blanks);
        visit(&mut Placed { facts, fill })?;
    }
    Ok(())
}

fn is_blank(value: &DataRef) -> bool {
    match value {
        DataRef::String(text) => text.trim().is_empty(),
        DataRef::SharedString(text) => text.trim().is_empty(),
        other => *other == DataRef::Empty,
    }
}

fn has_values(book: &mut Workbook, name: &str) -> Result<bool> {
    let mut reader = book.worksheet_cells_reader(name).map_err(damaged)?;
    while let Some(cell) = reader.next_cell().map_err(damaged)? {
        if !is_blank(cell.get_value()) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The line of the first formula, if all are blank. Programs that write formulas leave them so.
fn uncalculated(
    book: &mut Workbook,
    name: &str,
    blanks: &BTreeSet<(u32, u32)>,
) -> Result<Option<u64>> {
    let Some(&last) = blanks.last() else { return Ok(None) };
    let (mut reader, mut first) = (book.worksheet_cells_reader(name).map_err(damaged)?, None);
    // A formula that cannot be parsed is no reason to refuse its result.
    while let Ok(Some(cell)) = reader.next_formula()
        && cell.get_position() <= last
    {
        if !cell.get_value().is_empty() {
            if !blanks.contains(&cell.get_position()) {
                return Ok(None);
            }
            first.get_or_insert(u64::from(cell.get_position().0) + 1);
        }
    }
    Ok(first)
}

fn fill(
    book: &mut Workbook,
    name: &str,
    cells: &mut Cells,
    blanks: &mut BTreeSet<(u32, u32)>,
) -> Result<()> {
    let (mut reader, mut line) = (book.worksheet_cells_reader(name).map_err(damaged)?, 0);
    while let Some(cell) = reader.next_cell().map_err(|it| damaged(it).at(cells.at(line.max(1))))? {
        let (row, column) = cell.get_position();
        let (next, column) = (u64::from(row) + 1, column as usize);
        if next < line {
            return Err(damaged("its rows are out of order").at(cells.at(next)));
        } else if next > line {
            cells.end_row(std::mem::replace(&mut line, next))?;
        }
        match cell.get_value() {
            value if is_blank(value) => {
                blanks.extend((blanks.len() < MAX_BLANKS).then_some(cell.get_position()));
            }
            DataRef::Empty => {}
            DataRef::Int(value) => cells.number(line, column, value)?,
            // Every number is a float here, tags of 15 digits too.
            &DataRef::Float(value) if value.fract() == 0.0 && value.abs() < 1e18 => {
                cells.number(line, column, value as i64)?;
            }
            DataRef::Float(value) => cells.number(line, column, value)?,
            DataRef::Bool(value) => cells.number(line, column, value)?,
            DataRef::SharedString(text) => cells.text(line, column, text)?,
            DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
                cells.text(line, column, text)?;
            }
            DataRef::Error(error) => cells.text(line, column, &error.to_string())?,
            DataRef::DateTime(time) => match spell(time) {
                Some(text) => cells.text(line, column, &text)?,
                None => cells.number(line, column, time.as_f64())?,
            },
        }
    }
    cells.end_row(line)
}

/// In ISO 8601, to the millisecond as Excel shows it. `None` if it is outside Excel's calendar.
fn spell(time: &ExcelDateTime) -> Option<String> {
    const DAY: i64 = 86_400_000;
    let serial = Some(time.as_f64()).filter(|serial| (0.0..2_958_466.0).contains(serial))?;
    let millis = (serial * DAY as f64).round() as i64;
    let clock = |millis: i64| {
        let seconds = u32::try_from(millis / 1000).ok()?;
        Some(Clock { seconds, nanos: (millis % 1000) as u32 * 1_000_000, certain: true })
    };
    if time.is_duration() || millis < DAY {
        return Some(clock(millis)?.to_string());
    }
    let is_1904 = *time == ExcelDateTime::new(serial, ExcelDateTimeType::DateTime, true);
    let days = match millis / DAY {
        days if is_1904 => days - 24_107,
        // Excel counts a 29 February 1900.
        days @ ..60 => days - 25_568,
        days => days - 25_569,
    };
    let date = NaiveDate::from_epoch_days(days as i32)?;
    Some(match millis % DAY {
        0 => date.to_string(),
        millis => format!("{date} {}", clock(millis)?),
    })
}
