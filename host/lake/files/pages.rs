//! The pages of a column that is encoded here: compressing them, and joining them into a chunk.

use std::cell::RefCell;

use anyhow::Result;
use bytes::Bytes;
use parquet::basic::{Encoding, PageType};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;
use zstd::bulk::Compressor;

use super::{ZSTD_LEVEL, compression};

/// A page ends after so many rows.
pub const PAGE_ROWS: usize = 1 << 17;

/// So much of a page is compressed on trial. If that saves under a tenth, the page gets a level
/// that only looks for long repeats.
const SAMPLE_BYTES: usize = 16 << 10;
const ZSTD_LEVEL_FOR_NOISE: i32 = -20;

pub fn compress(page: &[u8], level: i32) -> Result<Bytes> {
    thread_local! {
        static ZSTD: RefCell<Compressor<'static>> = RefCell::default();
    }
    let at_level = |level, bytes| {
        ZSTD.with_borrow_mut(|zstd| {
            zstd.set_compression_level(level).and_then(|()| zstd.compress(bytes))
        })
    };
    // Computed floats are noise but for their exponents, and are not worth the time.
    let sample = (page.len() >= 16 * SAMPLE_BYTES).then(|| &page[page.len() / 2..][..SAMPLE_BYTES]);
    let sampled = sample.map(|sample| at_level(ZSTD_LEVEL, sample)).transpose()?;
    let noise = sampled.is_some_and(|sampled| 10 * sampled.len() > 9 * SAMPLE_BYTES);
    let packed = at_level(if noise { ZSTD_LEVEL_FOR_NOISE } else { level }, page)?;
    // The compressor's buffer is as large as the page.
    Ok(if 2 * packed.len() > page.len() { packed.into() } else { Bytes::copy_from_slice(&packed) })
}

/// `page` has the definition levels, and then the values.
pub fn data(page: &[u8], rows: usize, encoding: Encoding, level: i32) -> Result<CompressedPage> {
    let data = Page::DataPage {
        buf: compress(page, level)?,
        num_values: rows as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    Ok(CompressedPage::new(data, page.len()))
}

/// A column's bytes in one row group, and what the file's footer says of them.
pub struct Closed(pub Bytes, pub ColumnCloseResult);

pub fn close(
    column: ColumnDescPtr,
    pages: Vec<CompressedPage>,
    rows: u64,
    statistics: Statistics,
) -> Result<Closed> {
    let encodings = pages.iter().map(CompressedPage::encoding).chain([Encoding::RLE]).collect();
    let size = pages.iter().map(|page| page.compressed_size() + 64).sum();
    let mut sink = TrackedWrite::new(Vec::with_capacity(size));
    let mut writer = SerializedPageWriter::new(&mut sink);
    let written =
        pages.into_iter().map(|page| writer.write_page(page)).collect::<Result<Vec<_>, _>>()?;
    let first_data = written.iter().find(|page| page.page_type != PageType::DICTIONARY_PAGE);
    let data_offset = first_data.map_or(0, |page| page.offset as i64);
    let bytes = sink.into_inner()?;
    let metadata = ColumnChunkMetaData::builder(column)
        .set_statistics(statistics)
        .set_encodings(encodings)
        .set_compression(compression())
        .set_num_values(rows as i64)
        .set_total_compressed_size(bytes.len() as i64)
        .set_total_uncompressed_size(written.iter().map(|page| page.uncompressed_size as i64).sum())
        .set_dictionary_page_offset((data_offset > 0).then_some(0))
        .set_data_page_offset(data_offset)
        .build()?;
    let closed = ColumnCloseResult {
        bytes_written: bytes.len() as u64,
        rows_written: rows,
        metadata,
        bloom_filter: None,
        column_index: None,
        offset_index: None,
    };
    Ok(Closed(bytes.into(), closed))
}
