//! Rows of text cells: what a file format gives, and a table is made from.

use std::ops::RangeInclusive;

use fieldlake_sdk::{Problem, Result};

use crate::settings::Settings;

/// How many rows a head has, beyond comments.
pub fn head_rows(settings: &Settings) -> usize {
    (settings.header_row.unwrap_or(0) as usize).saturating_add(200)
}

pub trait Sheet {
    /// Its name in a workbook, or its keys in a JSON document; otherwise empty.
    fn name(&self) -> &str {
        ""
    }

    /// Whether other sheets of the input are visited too.
    fn is_one_of_several(&self) -> bool {
        false
    }

    /// The first rows: enough to find the header by.
    fn head(&self) -> &Grid;

    /// Goes through all rows from the first, a few at a time. It can be called again.
    fn scan(&mut self, visit: &mut dyn FnMut(&Grid) -> Result<()>) -> Result<()>;

    /// What was worked out about the format, under the names of the settings that declare it.
    fn findings(&self) -> Vec<(&'static str, String)>;

    fn about(&self) -> &About {
        &DELIMITED
    }
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Form {
    #[default]
    Delimited,
    Workbook,
    /// JSON. The head starts with a row of the keys, on line 0, which a scan leaves out.
    Records,
}

/// What a format tells of a sheet, beside its cells.
#[derive(Default)]
pub struct About {
    pub form: Form,
    pub spans: Vec<Span>,
    /// What messages put before a row's number, if not `line`.
    pub place: Option<String>,
    /// What a JSON document has beside its records.
    pub title: String,
    /// For [`read`](crate::read) to pass on.
    pub warnings: Vec<Problem>,
}

pub static DELIMITED: About = About {
    form: Form::Delimited,
    spans: Vec::new(),
    place: None,
    title: String::new(),
    warnings: Vec::new(),
};

impl About {
    pub(crate) fn noun(&self) -> &str {
        self.place.as_deref().unwrap_or("line")
    }

    /// A row's place, for a message.
    pub fn at(&self, line: u64) -> String {
        format!("{} {line}", self.noun())
    }
}

/// Cells that are merged into the first.
pub struct Span {
    pub line: u64,
    pub columns: RangeInclusive<usize>,
}

/// Cells are UTF-8, with no padding. No row is wholly empty.
#[derive(Default)]
pub struct Grid {
    pub text: Vec<u8>,
    /// Where each cell starts and ends in `text`.
    pub cells: Vec<[u32; 2]>,
    pub rows: Vec<Row>,
}

#[derive(Clone, Copy)]
pub struct Row {
    /// From 1.
    pub line: u64,
    /// Its first cell's place in the grid.
    pub first: u32,
    pub width: u32,
}

impl Grid {
    /// Empty beyond the row's end.
    #[inline(always)]
    pub fn cell(&self, row: &Row, column: usize) -> &[u8] {
        if column >= row.width as usize {
            return &[];
        }
        let [start, end] = self.cells[row.first as usize + column];
        &self.text[start as usize..end as usize]
    }

    /// The `N` bytes of text that end with a cell, and its length, if that is from 1 to `N`.
    /// One load of a fixed size is several times as quick as a loop over the cell.
    #[inline(always)]
    pub(crate) fn ending<const N: usize>(
        &self,
        row: &Row,
        column: usize,
    ) -> Option<([u8; N], u32)> {
        let &[start, end] = self.cells.get(row.first as usize + column)?;
        let length = end.wrapping_sub(start);
        if column >= row.width as usize || length.wrapping_sub(1) >= N as u32 {
            return None;
        }
        Some((*self.text.get(..end as usize)?.last_chunk()?, length))
    }

    /// Like [`Self::ending`], for the bytes that start with a cell.
    #[inline(always)]
    pub(crate) fn starting<const N: usize>(
        &self,
        row: &Row,
        column: usize,
    ) -> Option<([u8; N], usize)> {
        let &[start, end] = self.cells.get(row.first as usize + column)?;
        let length = end.wrapping_sub(start) as usize;
        if column >= row.width as usize || length.wrapping_sub(1) >= N {
            return None;
        }
        Some((*self.text.get(start as usize..)?.first_chunk()?, length))
    }

    pub fn cells(&self, row: &Row) -> impl DoubleEndedIterator<Item = &[u8]> + ExactSizeIterator {
        (0..row.width as usize).map(move |column| self.cell(row, column))
    }

    /// The cells that are not empty.
    pub fn filled(&self, row: &Row) -> impl Iterator<Item = &[u8]> {
        self.cells(row).filter(|cell| !cell.is_empty())
    }

    /// How many cells there are up to the last that is not empty.
    pub fn extent(&self, row: &Row) -> usize {
        self.cells(row).rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    #[cfg(any(feature = "json", feature = "xlsx"))]
    pub(crate) fn push_row<'a>(&mut self, line: u64, cells: impl Iterator<Item = &'a [u8]>) {
        let first = self.cells.len() as u32;
        for cell in cells {
            let start = self.text.len() as u32;
            self.text.extend_from_slice(cell);
            self.cells.push([start, self.text.len() as u32]);
        }
        self.rows.push(Row { line, first, width: self.cells.len() as u32 - first });
    }

    /// A copy of so many rows and the comments among them, of a grid whose text is in order.
    pub(crate) fn first_rows(&self, count: usize) -> Self {
        let mut others = (0..self.rows.len()).filter(|&nth| !self.is_comment(&self.rows[nth]));
        let rows = &self.rows[..others.nth(count).unwrap_or(self.rows.len())];
        let cells = &self.cells[..rows.last().map_or(0, |row| row.first + row.width) as usize];
        let text = &self.text[..cells.last().map_or(0, |cell| cell[1]) as usize];
        Self { text: text.into(), cells: cells.into(), rows: rows.into() }
    }

    pub fn is_comment(&self, row: &Row) -> bool {
        self.cell(row, 0).starts_with(b"#")
    }

    /// The row as one text, to show or record.
    pub fn show(&self, row: &Row) -> String {
        self.filled(row).map(String::from_utf8_lossy).collect::<Vec<_>>().join(" | ")
    }
}

/// A cell in quotes, short enough for a message.
pub fn quote(cell: &[u8]) -> String {
    format!("{:?}", format!("{:.60}", String::from_utf8_lossy(cell)))
}
