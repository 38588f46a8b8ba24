//! Encodes a column of text as a Parquet column chunk.
//!
//! Most text is a short label that comes again and again, so it is looked up as a number: its own
//! bytes if they fit, and otherwise its hash. Text that outgrows its dictionary is written out.

use anyhow::Result;
use arrow::array::{Array, NullBufferBuilder, StringArray};
use parquet::basic::Encoding;
use parquet::column::page::CompressedPage;
use parquet::file::statistics::Statistics;
use parquet::schema::types::ColumnDescPtr;
use xxhash_rust::xxh3::xxh3_64;

use super::compress::compress;
use super::dictionary::Dictionary;
use super::pages::{self, Closed, PAGE_ROWS};
use super::{compression, packing};

/// Values are taken this many at a time.
const BATCH: usize = 4096;
/// A dictionary, or a page of text that is written out, ends at this size.
const MAX_BYTES: usize = 2 << 20;

pub struct Texts {
    column: ColumnDescPtr,
    /// `None` once it is given up.
    dictionary: Option<Dictionary>,
    /// The dictionary's page, and where each of its values starts there.
    words: Vec<u8>,
    starts: Vec<usize>,
    /// The open page has one or the other.
    indexes: Vec<u32>,
    plain: Vec<u8>,
    present: NullBufferBuilder,
    pages: Vec<CompressedPage>,
    rows: u64,
    nulls: u64,
}

/// Up to seven bytes and their count, or else a hash, which is negative.
#[inline(always)]
fn key(bytes: &[u8], start: usize, end: usize) -> i64 {
    let length = end - start;
    if length > 7 {
        return xxh3_64(&bytes[start..end]) as i64 | i64::MIN;
    }
    let at_the_end = || std::array::from_fn(|at| bytes.get(start + at).copied().unwrap_or(0));
    let word = i64::from_le_bytes(bytes[start..].first_chunk().copied().unwrap_or_else(at_the_end));
    word & ((1 << (8 * length)) - 1) | (length as i64) << 56
}

impl Texts {
    pub fn new(column: ColumnDescPtr) -> Self {
        let (words, starts, indexes, plain, pages) = Default::default();
        let (dictionary, present) = (Some(Dictionary::default()), NullBufferBuilder::new(0));
        Self {
            column,
            dictionary,
            words,
            starts,
            indexes,
            plain,
            present,
            pages,
            rows: 0,
            nulls: 0,
        }
    }

    pub fn memory(&self) -> usize {
        let closed = self.pages.iter().map(CompressedPage::compressed_size).sum::<usize>();
        let open = self.plain.capacity() + 4 * self.indexes.capacity();
        let words = self.words.capacity() + 8 * self.starts.capacity();
        closed + open + words + self.dictionary.as_ref().map_or(0, Dictionary::memory)
    }

    pub fn write(&mut self, array: &StringArray) -> Result<()> {
        for start in (0..array.len()).step_by(BATCH) {
            let batch = array.slice(start, BATCH.min(array.len() - start));
            if self.dictionary.is_some() && !self.look_up(&batch) {
                self.end_page()?;
                self.dictionary = None;
            }
            if self.dictionary.is_none() {
                batch
                    .iter()
                    .flatten()
                    .for_each(|text| packing::sized(text.as_bytes(), &mut self.plain));
            }
            match batch.nulls() {
                Some(nulls) => self.present.append_buffer(nulls),
                None => self.present.append_n_non_nulls(batch.len()),
            }
            self.rows += batch.len() as u64;
            self.nulls += batch.null_count() as u64;
            if self.present.len() >= PAGE_ROWS || self.plain.len() >= MAX_BYTES {
                self.end_page()?;
            }
        }
        Ok(())
    }

    /// Adds the batch's indexes, unless the dictionary is full or two texts have one hash.
    fn look_up(&mut self, batch: &StringArray) -> bool {
        let has_room =
            |dictionary: &&mut Dictionary| !dictionary.is_full() && self.words.len() < MAX_BYTES;
        let Some(dictionary) = self.dictionary.as_mut().filter(has_room) else { return false };
        let (bytes, ends) = (batch.value_data(), batch.value_offsets());
        let of_row = |row: usize| key(bytes, ends[row] as usize, ends[row + 1] as usize);
        let keys: Vec<i64> = match batch.nulls() {
            Some(nulls) => nulls.valid_indices().map(of_row).collect(),
            None => (0..batch.len()).map(of_row).collect(),
        };
        let before = self.indexes.len();
        dictionary.look_up(&keys, &mut self.indexes);
        if dictionary.values.len() == self.starts.len()
            && keys.iter().fold(0, |all, key| all | key) >= 0
        {
            return true;
        }
        for (text, &index) in batch.iter().flatten().zip(&self.indexes[before..]) {
            let Some(&start) = self.starts.get(index as usize) else {
                self.starts.push(self.words.len());
                packing::sized(text.as_bytes(), &mut self.words);
                continue;
            };
            let end = self.starts.get(index as usize + 1).copied().unwrap_or(self.words.len());
            if self.words[start + 4..end] != *text.as_bytes() {
                self.indexes.truncate(before);
                return false;
            }
        }
        true
    }

    fn end_page(&mut self) -> Result<()> {
        let (rows, mut page) = (self.present.len(), Vec::new());
        if rows == 0 {
            return Ok(());
        }
        packing::definition_levels(rows, self.present.finish().as_ref(), &mut page);
        let encoding = if self.dictionary.is_some() {
            packing::indexes(&self.indexes, self.starts.len(), &mut page);
            self.indexes.clear();
            Encoding::RLE_DICTIONARY
        } else {
            page.append(&mut self.plain);
            Encoding::PLAIN
        };
        self.pages.push(pages::data(compress(&page)?, page.len(), rows, encoding));
        Ok(())
    }

    /// It has no bounds, which for text cost more than they save.
    pub fn close(mut self) -> Result<Closed> {
        self.end_page()?;
        pages::put_dictionary_first(&mut self.pages, &self.words, self.starts.len())?;
        let statistics = Statistics::byte_array(None, None, None, Some(self.nulls), false);
        pages::close(self.column, self.pages, compression(), self.rows, statistics)
    }
}
