//! The pages of a column that is encoded here, and how they are joined into a chunk.

use anyhow::Result;
use bytes::Bytes;
use parquet::basic::{Compression, Encoding, PageType};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::statistics::Statistics;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::compress::compress;

/// A page ends after so many rows.
pub const PAGE_ROWS: usize = 1 << 17;

/// `buf` has the definition levels and then the values, which were `size` bytes before compression.
pub fn data(buf: Bytes, size: usize, rows: usize, encoding: Encoding) -> CompressedPage {
    let data = Page::DataPage {
        buf,
        num_values: rows as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    CompressedPage::new(data, size)
}

/// If any of the pages needs one. `plain` has its values.
pub fn put_dictionary_first(
    pages: &mut Vec<CompressedPage>,
    plain: &[u8],
    values: usize,
) -> Result<()> {
    if pages.iter().any(|page| page.encoding() == Encoding::RLE_DICTIONARY) {
        let (buf, num_values) = (compress(plain)?, values as u32);
        let page =
            Page::DictionaryPage { buf, num_values, encoding: Encoding::PLAIN, is_sorted: false };
        pages.insert(0, CompressedPage::new(page, plain.len()));
    }
    Ok(())
}

/// A column's bytes in one row group, and what the file's footer says of them.
pub struct Closed(pub Bytes, pub ColumnCloseResult);

pub fn close(
    column: ColumnDescPtr,
    pages: Vec<CompressedPage>,
    compression: Compression,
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
        .set_compression(compression)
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
