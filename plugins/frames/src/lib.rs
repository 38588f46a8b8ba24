//! What the transforms of camera frames share. They also hold its tests.
//!
//! This file walks an input's tables, offers each frame to a [`Converter`], and passes on all that
//! is not taken. `frame` reads one row, and `encoding` knows the names of pixel layouts.

mod encoding;
mod frame;

use std::collections::BTreeMap;
use std::ops::Range;

use fieldlake_sdk::{Batch, Column, Output, Problem, Result};

pub use encoding::{Channels, Layout};
pub use frame::{Depth, Frame, Pixels, is_reading};

use crate::frame::FrameColumns;

/// Bytes of frames after which their rows are emitted, so that memory stays flat.
const RUN_BYTES: usize = 16 << 20;

/// Makes new columns from frames.
pub trait Converter {
    /// Adds a row to the new columns, unless the frame is passed or damaged.
    fn convert(&mut self, frame: &Frame) -> std::result::Result<Fate, Fault>;

    /// The new columns, with the rows added since the last call.
    fn take(&mut self) -> Vec<Column>;

    /// The warning for an input of which no frame was taken.
    fn nothing_taken(&self) -> Problem;
}

/// What becomes of a frame's `data`.
#[derive(Clone, Copy, PartialEq)]
pub enum Fate {
    /// The new columns take its place.
    Replaced,
    /// It stays beside the new columns.
    Joined,
    /// The row goes on as it came.
    Passed,
}

/// Why a frame was not converted.
pub enum Fault {
    /// The row goes on as it came, with this warning.
    Skip(Problem),
    /// The input fails.
    Fail(Problem),
}

/// The tables of the present input.
#[derive(Default)]
pub struct Tables {
    tables: BTreeMap<String, Table>,
    has_taken: bool,
}

#[derive(Default)]
struct Table {
    rows: u64,
    is_realsense: bool,
    /// Frame batches with no rows, held because only a row tells which columns a table gets.
    empty: Vec<Batch>,
    /// By code: the first warning, and how many frames it holds for.
    skipped: BTreeMap<String, (Problem, u64)>,
}

impl Tables {
    pub fn push(
        &mut self,
        converter: &mut impl Converter,
        name: &str,
        batch: Batch,
        output: &mut Output,
    ) -> Result<()> {
        let table = self.tables.entry(name.into()).or_default();
        let (before, rows) = (table.rows, batch.rows as usize);
        table.rows += rows as u64;
        table.is_realsense |= frame::is_realsense(&batch);
        let Some(columns) = FrameColumns::of(&batch, table.is_realsense) else {
            output.emit_batch(name, batch);
            return Ok(());
        };
        if rows == 0 {
            table.empty.extend((before == 0).then_some(batch));
            return Ok(());
        }

        let (mut fates, mut bytes) = (Vec::new(), 0);
        for row in 0..rows {
            let place = || match name {
                "" => format!("row {}", before + row as u64 + 1),
                _ => format!("table {name:?}, row {}", before + row as u64 + 1),
            };
            let frame = columns.frame(row);
            bytes += frame.as_ref().map_or(0, |frame| frame.data.len());
            fates.push(match frame.map_or(Ok(Fate::Passed), |frame| converter.convert(&frame)) {
                Ok(fate) => fate,
                Err(Fault::Fail(problem)) => return Err(problem.at(place())),
                Err(Fault::Skip(problem)) => {
                    let entry = table.skipped.entry(problem.code.clone());
                    entry.or_insert_with(|| (problem.at(place()), 0)).1 += 1;
                    Fate::Passed
                }
            });
            let is_last = row + 1 == rows;
            let is_any_taken = || fates.iter().any(|&fate| fate != Fate::Passed);
            if is_last && fates.len() == rows && !is_any_taken() {
                output.emit_batch(name, batch);
                return Ok(());
            }
            if is_last || bytes >= RUN_BYTES {
                self.has_taken |= is_any_taken();
                let (mut made, mut start, mut used) = (converter.take(), row + 1 - fates.len(), 0);
                for run in fates.chunk_by(|one, next| one == next) {
                    let new = match run[0] {
                        Fate::Passed => Vec::new(),
                        _ if run.len() == fates.len() => std::mem::take(&mut made),
                        _ => slice(&made, used..used + run.len()),
                    };
                    used += if run[0] == Fate::Passed { 0 } else { run.len() };
                    let rows = join(&batch, columns.data, start..start + run.len(), run[0], new)?;
                    output.emit_batch(name, rows);
                    start += run.len();
                }
                (fates, bytes) = (Vec::new(), 0);
            }
        }
        Ok(())
    }

    pub fn finish(&mut self, converter: &mut impl Converter, output: &mut Output) -> Result<()> {
        let Self { tables, has_taken } = std::mem::take(self);
        for (name, table) in tables {
            for (mut problem, count) in table.skipped.into_values() {
                problem.message += &format!("; {count} such frame(s) keep their `data`");
                output.warn(problem);
            }
            for batch in table.empty.into_iter().filter(|_| table.rows == 0) {
                // Later steps find the new columns, and never in an empty table beside a full one.
                let rows = match FrameColumns::of(&batch, false).filter(|_| !has_taken) {
                    Some(of) => join(&batch, of.data, 0..0, Fate::Replaced, converter.take())?,
                    None => batch,
                };
                output.emit_batch(&name, rows);
            }
        }
        if !has_taken {
            output.warn(converter.nothing_taken());
        }
        Ok(())
    }
}

fn slice<'a>(columns: impl IntoIterator<Item = &'a Column>, rows: Range<usize>) -> Vec<Column> {
    let rows: Vec<usize> = rows.collect();
    columns.into_iter().map(|column| column.take(&rows)).collect()
}

/// Rows that share a fate, followed by their new columns.
fn join(
    batch: &Batch,
    data: &Column,
    rows: Range<usize>,
    fate: Fate,
    new: Vec<Column>,
) -> Result<Batch> {
    if let Some(column) = new.iter().find(|column| batch.column(&column.name).is_some()) {
        let message = format!("the frames already have a column {:?}", column.name);
        return Err(Problem::new("repeated-column", message).hint("rename it, or leave it out"));
    }
    let is_kept = |column: &&Column| fate != Fate::Replaced || column.name != data.name;
    let mut columns = slice(batch.columns.iter().filter(is_kept), rows.clone());
    columns.extend(new);
    Ok(Batch { rows: rows.len() as u32, columns })
}

/// Checks the setting `unit`, which both transforms have.
pub fn check_unit(unit: Option<f64>) -> Result<()> {
    match unit {
        Some(unit) if !unit.is_normal() || unit < 0.0 => {
            Err(Problem::setting("unit", "must be above 0, such as 0.001 for millimetres"))
        }
        _ => Ok(()),
    }
}
