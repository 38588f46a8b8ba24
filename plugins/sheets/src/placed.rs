//! Sheets of formats that give each value its place, and know a number from a text.

use fieldlake_sdk::{Problem, Result};

use crate::csv::split::{is_filler, trim};
use crate::settings::Settings;
use crate::sheet::{About, Form, Grid, Row, Sheet, head_rows};
use crate::text::{MAX_ROW, too_long};
use crate::value::Mark;

/// Bytes of text and cells that are handed on at a time.
const PIECE: usize = 256 << 10;
/// A sheet up to this size is parsed once and kept. A larger one is parsed for each scan.
const KEPT: usize = 64 << 20;
/// As in Excel.
const MAX_COLUMNS: usize = 16_384;
/// Beyond so many cells, one in a thousand must have a value. A small file could otherwise stand
/// for billions of empty cells.
const SPARSE: u64 = 4 << 20;

fn size(grid: &Grid) -> usize {
    grid.text.len() + size_of_val(&grid.cells[..]) + size_of_val(&grid.rows[..])
}

/// Takes values in any order within a row, and hands on whole rows.
pub struct Cells<'a> {
    grid: Grid,
    /// Where the open row starts in the grid's cells, and in its text.
    first: usize,
    start: usize,
    /// Numbers are written with the mark that they will be read with.
    mark: Mark,
    place: &'a str,
    width: usize,
    rows: u64,
    filled: u64,
    visit: &'a mut dyn FnMut(&mut Grid) -> Result<()>,
}

impl Cells<'_> {
    /// Sets a cell of the open row to the UTF-8 that `write` appends.
    #[inline]
    pub fn put(
        &mut self,
        line: u64,
        column: usize,
        write: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        let Grid { text, cells, .. } = &mut self.grid;
        if column >= MAX_COLUMNS {
            let message = format!("there are more than {MAX_COLUMNS} columns");
            return Err(Problem::new("too-many-columns", message).at(self.at(line)));
        }
        let (start, at) = (text.len(), self.first + column);
        write(text);
        if text.len() - self.start > MAX_ROW {
            return Err(too_long(self.at(line)));
        }
        if cells.len() <= at {
            cells.resize(at + 1, [0; 2]);
        }
        cells[at] = trim(text, start, text.len());
        self.filled += 1;
        Ok(())
    }

    pub fn text(&mut self, line: u64, column: usize, text: &str) -> Result<()> {
        self.put(line, column, |into| into.extend_from_slice(text.as_bytes()))
    }

    /// A number or a boolean.
    pub fn number(
        &mut self,
        line: u64,
        column: usize,
        number: impl serde::Serialize,
    ) -> Result<()> {
        let mark = self.mark.byte();
        self.put(line, column, |into| {
            let start = into.len();
            serde_json::to_writer(&mut *into, &number).expect("a vector takes all");
            into[start..].iter_mut().filter(|byte| **byte == b'.').for_each(|byte| *byte = mark);
        })
    }

    pub fn end_row(&mut self, line: u64) -> Result<()> {
        let width = self.grid.cells.len() - self.first;
        let row = Row { line, first: self.first as u32, width: width as u32 };
        if self.grid.cells(&row).all(is_filler) {
            self.grid.cells.truncate(self.first);
            self.grid.text.truncate(self.start);
            return Ok(());
        }
        self.grid.rows.push(row);
        (self.width, self.rows) = (self.width.max(width), self.rows + 1);
        if self.rows * self.width as u64 > SPARSE.max(self.filled * 1000) {
            let message = format!("the table is {} columns wide and nearly empty", self.width);
            return Err(Problem::new("too-many-columns", message)
                .at(self.at(line))
                .hint("look for stray values far to the right, or for keys that are data"));
        }
        if size(&self.grid) > PIECE {
            self.flush()?;
        }
        (self.first, self.start) = (self.grid.cells.len(), self.grid.text.len());
        Ok(())
    }

    pub fn at(&self, line: u64) -> String {
        format!("{} {line}", self.place)
    }

    fn flush(&mut self) -> Result<()> {
        (self.visit)(&mut self.grid)?;
        self.grid.text.clear();
        self.grid.cells.clear();
        self.grid.rows.clear();
        Ok(())
    }
}

/// Gives all of a sheet's values, the same each time.
pub type Fill<'a> = dyn FnMut(&mut Cells) -> Result<()> + 'a;

/// What is known of a sheet beside its values.
#[derive(Default)]
pub struct Facts {
    pub name: String,
    pub several: bool,
    /// Its rows are padded to the sheet's width, as when it is saved as text.
    pub head: Grid,
    pub findings: Vec<(&'static str, String)>,
    pub about: About,
    kept: Option<Vec<Grid>>,
    mark: Option<Mark>,
}

/// Gives the sheet's width.
fn run(
    fill: &mut Fill,
    place: &str,
    mark: Option<Mark>,
    visit: &mut dyn FnMut(&mut Grid) -> Result<()>,
) -> Result<usize> {
    let (grid, mark) = (Grid::default(), mark.unwrap_or(Mark::Point));
    let mut cells =
        Cells { grid, first: 0, start: 0, mark, place, width: 0, rows: 0, filled: 0, visit };
    fill(&mut cells)?;
    cells.flush()?;
    Ok(cells.width)
}

impl Facts {
    /// Goes through the values once. `place` is what messages put before a row's number.
    pub fn gather(form: Form, place: String, settings: &Settings, fill: &mut Fill) -> Result<Self> {
        let (mut head, mut kept, mut total) = (Grid::default(), Some(Vec::new()), 0);
        let width = run(fill, &place, settings.decimal, &mut |grid| {
            for row in grid.rows.iter().take(head_rows(settings) - head.rows.len()) {
                if size(&head) < MAX_ROW {
                    head.push_row(row.line, grid.cells(row));
                }
            }
            total = size(grid).saturating_add(total);
            kept.take_if(|_| total > KEPT);
            kept.iter_mut().for_each(|kept| kept.push(std::mem::take(grid)));
            Ok(())
        })?;
        let mut padded = Grid::default();
        let about = About { form, place: Some(place), ..About::default() };
        for row in &head.rows {
            if size(&padded) < MAX_ROW {
                padded.push_row(row.line, (0..width).map(|column| head.cell(row, column)));
            }
        }
        Ok(Self { head: padded, about, kept, mark: settings.decimal, ..Self::default() })
    }
}

pub struct Placed<'a> {
    pub facts: Facts,
    pub fill: &'a mut Fill<'a>,
}

impl Sheet for Placed<'_> {
    fn name(&self) -> &str {
        &self.facts.name
    }

    fn is_one_of_several(&self) -> bool {
        self.facts.several
    }

    fn head(&self) -> &Grid {
        &self.facts.head
    }

    fn scan(&mut self, visit: &mut dyn FnMut(&Grid) -> Result<()>) -> Result<()> {
        let Facts { kept, about, mark, .. } = &self.facts;
        match kept {
            Some(kept) => kept.iter().try_for_each(visit),
            None => run(self.fill, about.noun(), *mark, &mut |grid| visit(grid)).map(drop),
        }
    }

    fn findings(&self) -> Vec<(&'static str, String)> {
        self.facts.findings.clone()
    }

    fn about(&self) -> &About {
        &self.facts.about
    }
}
