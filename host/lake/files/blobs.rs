//! Encodes a binary column, such as a camera's frames, as a Parquet column chunk.
//!
//! Compressing such a column is most of the work of its table, so each page is a job of its own,
//! and the codec is LZ4: on frames, it is about twice as quick as Zstandard, and gives more bytes.

use std::collections::VecDeque;

use anyhow::Result;
use arrow::array::{Array, BinaryArray, NullBufferBuilder};
use lz4::block::CompressionMode::FAST;
use parquet::basic::{Compression, Encoding};
use parquet::column::page::CompressedPage;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;

use super::jobs::Jobs;
use super::packing;
use super::pages::{self, Closed, PAGE_ROWS};

/// A page ends with the value that brings it to this size.
const PAGE_BYTES: usize = 512 << 10;
/// On frames, this takes a fifth less time than 1, for a twelfth more bytes.
const ACCELERATION: i32 = 4;
/// So many pages may wait for a thread before the one that brings more has to help.
const PAGES_IN_FLIGHT: usize = 6;

pub struct Blobs {
    column: ColumnDescPtr,
    /// The open page's values, and how many rows and bytes they are.
    open: (Vec<BinaryArray>, usize, usize),
    busy: VecDeque<Jobs<CompressedPage>>,
    pages: Vec<CompressedPage>,
    rows: u64,
    nulls: u64,
    bytes: usize,
}

impl Blobs {
    pub fn new(column: ColumnDescPtr) -> Self {
        let (open, busy, pages) = Default::default();
        Self { column, open, busy, pages, rows: 0, nulls: 0, bytes: 0 }
    }

    /// The size of its values before compression, since a reader of the row group holds that much.
    pub fn memory(&self) -> usize {
        self.bytes
    }

    pub fn write(&mut self, array: &BinaryArray) -> Result<()> {
        self.rows += array.len() as u64;
        self.nulls += array.null_count() as u64;
        let mut start = 0;
        for (length, end) in array.offsets().lengths().zip(1..) {
            let (parts, rows, bytes) = &mut self.open;
            (*rows, *bytes, self.bytes) = (*rows + 1, *bytes + 4 + length, self.bytes + 4 + length);
            let full = *bytes >= PAGE_BYTES || *rows >= PAGE_ROWS;
            if full || end == array.len() {
                parts.push(array.slice(start, end - start));
                start = end;
            }
            if full {
                self.end_page(PAGES_IN_FLIGHT)?;
            }
        }
        Ok(())
    }

    /// Then helps until at most so many pages are unfinished.
    fn end_page(&mut self, in_flight: usize) -> Result<()> {
        if let (parts, rows @ 1.., bytes) = std::mem::take(&mut self.open) {
            self.busy.push_back(Jobs::start(std::iter::once(move || page(&parts, rows, bytes))));
        }
        let due = self.busy.len().saturating_sub(in_flight);
        for job in self.busy.drain(..due) {
            self.pages.extend(job.finish()?);
        }
        Ok(())
    }

    pub fn close(mut self) -> Result<Closed> {
        self.end_page(0)?;
        let statistics = Statistics::byte_array(None, None, None, Some(self.nulls), false);
        pages::close(self.column, self.pages, Compression::LZ4_RAW, self.rows, statistics)
    }
}

fn page(parts: &[BinaryArray], rows: usize, bytes: usize) -> Result<CompressedPage> {
    let mut present = NullBufferBuilder::new(rows);
    parts.iter().flatten().for_each(|value| present.append(value.is_some()));
    let mut page = Vec::with_capacity(bytes + rows / 8 + 16);
    packing::definition_levels(rows, present.finish().as_ref(), &mut page);
    parts.iter().flatten().flatten().for_each(|value| packing::sized(value, &mut page));
    let mut packed = lz4::block::compress(&page, Some(FAST(ACCELERATION)), false)?;
    packed.shrink_to_fit();
    Ok(pages::data(packed.into(), page.len(), rows, Encoding::PLAIN))
}
