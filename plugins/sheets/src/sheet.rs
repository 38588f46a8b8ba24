//! Rows of text cells: what a file format gives, and a table is made from.

use fieldlake_sdk::Result;

pub trait Sheet {
    /// Its name in a workbook; otherwise empty.
    fn name(&self) -> &str {
        ""
    }

    /// The first rows: enough to find the header by.
    fn head(&self) -> &Grid;

    /// Goes through all rows from the first, a few at a time. It can be called again.
    fn scan(&mut self, visit: &mut dyn FnMut(&Grid) -> Result<()>) -> Result<()>;

    /// What was worked out about the format, under the names of the settings that declare it.
    fn findings(&self) -> Vec<(&'static str, String)>;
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
