//! Daily, session and hourly tables, and a report's items.
//!
//! `plan` says what each column is, `survey` gathers what the values tell and settles the rest,
//! and `convert` makes the delivered columns.

mod convert;
mod plan;
mod survey;

use std::collections::BTreeMap;

use fieldlake_sdk::{Input, Output, Problem, Result};
use sheets::{About, Header, Sheet};

use crate::units::Unit;
use crate::{Job, rows, vocabulary};
use plan::Plan;
use survey::Survey;

/// A table of up to so many cells is held while it is surveyed. A larger one is read again.
const HELD_CELLS: usize = if cfg!(test) { 512 << 10 } else { 8 << 20 };

pub enum Origin<'a> {
    /// The columns of each table that the workbook's earlier sheets gave.
    Sheet(&'a mut BTreeMap<String, Vec<String>>),
    Report {
        name: String,
        as_of: i64,
        custom: Option<(Unit, &'static str)>,
    },
}

pub fn decode(input: &mut Input, job: &mut Job, output: &mut Output) -> Result<()> {
    let (settings, mut tables, mut refusal) = (job.settings.for_sheets(), BTreeMap::new(), None);
    sheets::each_sheet(input, &settings, &mut |sheet| {
        let name = sheet.name();
        // A workbook may also have sheets of notes.
        let cells = || sheet.head().rows.iter().flat_map(|row| sheet.head().filled(row));
        if sheet.is_one_of_several() && !cells().any(names_cows) {
            let message = format!("left out the sheet {name:?}, which has no column of cows");
            output.warn(Problem::new("other-sheet", message));
            refusal = Some(plan::no_cows());
            return Ok(());
        }
        let header = Header::find(sheet.head(), &settings)?;
        emit(sheet, header, Origin::Sheet(&mut tables), &settings, job, output)
    })?;
    refusal.filter(|_| tables.is_empty()).map_or(Ok(()), Err)
}

fn names_cows(cell: &[u8]) -> bool {
    vocabulary::meaning(&String::from_utf8_lossy(cell), None).is_some_and(|it| it.name == "cow")
}

pub fn emit(
    sheet: &mut dyn Sheet,
    mut header: Header,
    origin: Origin,
    settings: &sheets::Settings,
    job: &mut Job,
    output: &mut Output,
) -> Result<()> {
    let plan = Plan::new(&mut header, job.settings)?;
    let (mut survey, mut held, mut cells) = (Survey::default(), Vec::new(), 0);
    let places = About { place: sheet.about().place.clone(), ..About::default() };
    let findings = sheets::read(sheet, &header, settings, output, &mut |batch, lines, _| {
        survey.add(&plan, &batch, |row| places.at(lines[row]))?;
        cells += batch.rows as usize * batch.columns.len();
        held.push(batch);
        if cells > HELD_CELLS {
            held.clear();
        }
        Ok(())
    })?;
    // Known columns have fixed types, whatever their names suggest.
    findings.layout.into_iter().filter(|it| it.setting != "types").for_each(|it| job.keep(it));
    let settled = survey.settle(&plan, &origin, job)?;

    let (name, new) = match origin {
        Origin::Report { name, .. } => (name, true),
        Origin::Sheet(tables) => {
            // Sheets of one kind share a table only if neither would blank the other's columns.
            let (mut name, columns) = (plan.table().to_owned(), plan.names());
            if tables.get(&name).is_some_and(|earlier| *earlier != columns) {
                name = format!("{name}_{}", vocabulary::snake_case(sheet.name()));
            }
            let new = tables.insert(name.clone(), columns).is_none();
            (name, new)
        }
    };
    if new {
        rows::declare(&name, plan.within_day(), "as_of", output);
    }
    let mut deliver = |batch, _: &[u64], output: &mut Output| {
        output.emit_batch(&name, convert::batch(batch, &plan, &settled));
        Ok(())
    };
    if cells > HELD_CELLS {
        return sheets::read(sheet, &header, settings, output, &mut deliver).map(drop);
    }
    held.into_iter().try_for_each(|batch| deliver(batch, &[], output))
}
