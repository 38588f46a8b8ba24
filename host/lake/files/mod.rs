//! The tables' Parquet files: writing, reading and rewriting them.

mod blobs;
mod compress;
mod dictionary;
mod encoder;
mod footer;
mod jobs;
mod numbers;
mod packing;
mod pages;
mod read;
mod stats;
#[cfg(test)]
mod tests;
mod texts;
mod widths;
mod write;

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, AsArray, BooleanArray, RecordBatch};
use arrow::datatypes::{Int64Type, SchemaRef};
use parquet::basic::{Compression, Type, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder};
use parquet::schema::types::SchemaDescriptor;
use serde::{Deserialize, Serialize};

pub use footer::declare_plain_column_orders;
pub use read::{Batches, Reader};
pub use stats::Stats;
pub use widths::{BATCH_ROWS, Widths, batch_rows};
pub use write::{Chunk, Writer};

use super::definition::INPUT;
use super::upload::Uploads;
use crate::digest::Digest;

/// A file is closed at this size. Replacing one input rewrites the file that it shares.
pub const FILE_BYTES: usize = 128 << 20;
const ZSTD_LEVEL: i32 = 1;

fn compression() -> Compression {
    Compression::ZSTD(ZstdLevel::try_new(ZSTD_LEVEL).expect("the level is valid"))
}

/// How the `parquet` crate is to encode columns. It gives no bounds for floats, where they would
/// leave NaN out and let a reader skip one, nor for text, where they cost more than they save.
pub fn properties(layout: &SchemaDescriptor) -> WriterPropertiesBuilder {
    let properties = WriterProperties::builder()
        .set_compression(compression())
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_offset_index_disabled(true)
        .set_write_batch_size(8192)
        .set_data_page_row_count_limit(1 << 17);
    let unbounded = layout.columns().iter().filter(|column| {
        matches!(column.physical_type(), Type::FLOAT | Type::DOUBLE | Type::BYTE_ARRAY)
    });
    unbounded.fold(properties, |properties, column| {
        properties.set_column_statistics_enabled(column.path().clone(), EnabledStatistics::None)
    })
}

/// The number in a row's `_input` column.
pub type InputId = i64;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataFile {
    /// Within its table's folder.
    pub name: String,
    pub size: u64,
    pub rows: u64,
    pub sha256: Digest,
    pub stats: Stats,
    #[serde(default, skip_serializing_if = "Widths::is_empty")]
    pub widths: Widths,
    /// Whether one of its inputs has more rows in the file before or after it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub partial: bool,
}

impl DataFile {
    pub fn path(&self, table: &str) -> String {
        Self::path_of(table, &self.name)
    }

    pub fn path_of(table: &str, name: &str) -> String {
        format!("tables/{table}/{name}")
    }

    /// Whether its bounds leave room for one of these inputs.
    pub fn may_hold(&self, inputs: &HashSet<InputId>) -> bool {
        let [min, max] =
            [&self.stats.min, &self.stats.max].map(|bounds| bounds.get(INPUT)?.as_i64());
        inputs
            .iter()
            .any(|input| (min.unwrap_or(i64::MIN)..=max.unwrap_or(i64::MAX)).contains(input))
    }
}

fn kept(rows: &RecordBatch, without: &HashSet<InputId>) -> BooleanArray {
    // An input's rows lie together, so most rows repeat the answer for the one before.
    let mut last = None;
    BooleanArray::from_unary(rows.column(0).as_primitive::<Int64Type>(), |input| match last {
        Some((same, keep)) if same == input => keep,
        _ => last.insert((input, !without.contains(&input))).1,
    })
}

impl Reader {
    /// How many of the file's rows belong to none of these inputs.
    pub fn rows_without(&self, inputs: &HashSet<InputId>) -> Result<u64> {
        self.batches(Some(&[INPUT]))?.map(|rows| Ok(kept(&rows?, inputs).true_count() as u64)).sum()
    }

    /// Writes the file again into `table`, in the same order, without the rows of some inputs.
    /// Its columns take the names and types at their positions in `schema`.
    pub fn rewrite(
        &self,
        uploads: &Uploads,
        table: &str,
        schema: SchemaRef,
        without: &HashSet<InputId>,
    ) -> Result<DataFile> {
        self.check()?;
        let mut writer = Writer::new(uploads, table, schema)?;
        for rows in self.batches(None)? {
            let rows = rows?;
            let rows = arrow::compute::filter_record_batch(&rows, &kept(&rows, without))?;
            writer.write(Chunk::from(rows))?;
        }
        Ok(DataFile { partial: self.listed.partial, ..writer.finish()? })
    }
}

impl From<RecordBatch> for Chunk {
    fn from(batch: RecordBatch) -> Self {
        let arrays: Vec<Option<ArrayRef>> =
            batch.columns().iter().map(Arc::clone).map(Some).collect();
        Self { rows: batch.num_rows(), arrays }
    }
}
