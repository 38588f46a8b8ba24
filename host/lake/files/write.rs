//! Writes one Parquet file, a row group at a time.
//!
//! A row group's columns are encoded as separate jobs on the thread pool, while the caller goes on
//! to make the next one. Each job holds an encoder only while it runs, so a table of thousands of
//! columns needs no more memory than a narrow one.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};

use anyhow::{Context, Result};
use arrow::array::{ArrayRef, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, FieldRef, SchemaRef};
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::{
    ArrowColumnChunk, ArrowColumnWriter, ArrowRowGroupWriterFactory, compute_leaves,
};
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use parquet::file::writer::SerializedFileWriter;

use super::{DataFile, Stats, stats};
use crate::digest::Hasher;
use crate::lake::store::{Upload, Uploads};

/// The size of a row group's rows in memory.
pub const ROW_GROUP_BYTES: usize = 32 << 20;

/// Rows for a file's columns, by position. A column with no array is missing in them, and a
/// narrower one is widened.
pub struct Chunk {
    pub rows: usize,
    pub arrays: Vec<Option<ArrayRef>>,
}

impl Chunk {
    pub fn bytes(&self) -> usize {
        self.arrays.iter().flatten().map(|array| array.get_array_memory_size()).sum()
    }
}

pub struct Writer {
    name: String,
    schema: SchemaRef,
    parquet: SerializedFileWriter<Vec<u8>>,
    encoders: ArrowRowGroupWriterFactory,
    /// Rows that wait for their row group, and their size.
    waiting: (Vec<Chunk>, usize),
    /// The columns of the row group that is being encoded, as they get done.
    encoding: Option<Receiver<(usize, Result<ArrowColumnChunk>)>>,
    hasher: Hasher,
    upload: Upload,
}

/// Dictionaries suit converter readings and text. Counters and clocks are all different and
/// move in even steps, so `steady` integer columns store their differences instead.
fn properties(schema: &SchemaRef, steady: &[String]) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::try_new(1).expect("1 is a level")))
        // Bounds for each page would have to be withheld for NaN too.
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_write_batch_size(8192)
        .set_data_page_row_count_limit(1 << 17);
    let steady: std::collections::HashSet<&String> = steady.iter().collect();
    for field in schema.fields() {
        let integer = matches!(
            field.data_type(),
            DataType::Int32 | DataType::Int64 | DataType::Timestamp(..)
        );
        if integer && steady.contains(field.name()) {
            properties = properties
                .set_column_dictionary_enabled(field.name().as_str().into(), false)
                .set_column_encoding(field.name().as_str().into(), Encoding::DELTA_BINARY_PACKED);
        }
    }
    properties.build()
}

impl Writer {
    /// `steady` names the columns that move in even steps, such as times and counters.
    pub fn new(
        uploads: &Uploads,
        table: &str,
        schema: SchemaRef,
        steady: Vec<String>,
    ) -> Result<Self> {
        let name = format!("{}.parquet", uuid::Uuid::new_v4());
        let layout = ArrowSchemaConverter::new().convert(&schema)?.root_schema_ptr();
        let parquet =
            SerializedFileWriter::new(Vec::new(), layout, Arc::new(properties(&schema, &steady)))?;
        Ok(Self {
            encoders: ArrowRowGroupWriterFactory::try_new(&parquet, schema.clone())?,
            upload: uploads.start(format!("tables/{table}/{name}")),
            name,
            schema,
            parquet,
            waiting: (Vec::new(), 0),
            encoding: None,
            hasher: Hasher::default(),
        })
    }

    /// The bytes written so far.
    pub fn size(&self) -> usize {
        self.parquet.bytes_written()
    }

    /// Adds rows, and starts a row group when enough are waiting.
    pub fn push(&mut self, chunk: Chunk) -> Result<()> {
        self.waiting.1 += chunk.bytes();
        self.waiting.0.push(chunk);
        if self.waiting.1 >= ROW_GROUP_BYTES {
            self.start_row_group(Vec::new())?;
        }
        Ok(())
    }

    /// Starts encoding the waiting rows and these as one row group.
    pub fn start_row_group(&mut self, more: Vec<Chunk>) -> Result<()> {
        self.settle()?;
        let mut chunks = std::mem::take(&mut self.waiting).0;
        chunks.extend(more);
        chunks.retain(|chunk| chunk.rows > 0);
        if chunks.is_empty() {
            return Ok(());
        }
        let (done, encoding) = channel();
        let encoders =
            self.encoders.create_column_writers(self.parquet.flushed_row_groups().len())?;
        // Lists nest only lists, so each column has one leaf.
        for (index, (encoder, field)) in encoders.into_iter().zip(self.schema.fields()).enumerate()
        {
            let part = |chunk: &mut Chunk| {
                (chunk.rows, chunk.arrays.get_mut(index).and_then(Option::take))
            };
            let (parts, field, done) =
                (chunks.iter_mut().map(part).collect(), field.clone(), done.clone());
            rayon::spawn(move || drop(done.send((index, encode(encoder, &field, parts)))));
        }
        self.encoding = Some(encoding);
        Ok(())
    }

    /// Helps to finish the row group that is being encoded, and writes it.
    pub fn settle(&mut self) -> Result<()> {
        let Some(encoding) = self.encoding.take() else { return Ok(()) };
        let mut columns = Vec::with_capacity(self.schema.fields().len());
        while columns.len() < self.schema.fields().len() {
            match encoding.try_recv() {
                Ok(column) => columns.push(column),
                Err(_) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
                // No job is left to take, so other threads are running the rest.
                Err(_) => columns.push(encoding.recv().context("encoding a column failed")?),
            }
        }
        columns.sort_by_key(|(index, _)| *index);
        let mut row_group = self.parquet.next_row_group()?;
        for (_, column) in columns {
            column?.append_to_row_group(&mut row_group)?;
        }
        row_group.close()?;
        self.send()
    }

    /// Passes on what the Parquet writer has put out.
    fn send(&mut self) -> Result<()> {
        let bytes = std::mem::take(self.parquet.inner_mut());
        self.hasher.update(&bytes);
        self.upload.put(bytes.into())
    }

    /// The file is synced once its [`Uploads`] have been waited for.
    pub fn finish(mut self) -> Result<DataFile> {
        self.start_row_group(Vec::new())?;
        self.settle()?;
        let footer = self.parquet.finish()?;
        self.send()?;
        let (size, rows) = (self.size() as u64, footer.file_metadata().num_rows() as u64);
        self.upload.finish()?;
        let stats = Stats::of(&self.schema, footer.row_groups());
        Ok(DataFile { name: self.name, size, rows, sha256: self.hasher.finish(), stats })
    }
}

fn encode(
    mut encoder: ArrowColumnWriter,
    field: &FieldRef,
    parts: Vec<(usize, Option<ArrayRef>)>,
) -> Result<ArrowColumnChunk> {
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    for (rows, array) in parts {
        let array = match array {
            Some(array) if array.data_type() == field.data_type() => array,
            Some(narrower) => cast_with_options(&narrower, field.data_type(), &strictly)?,
            None => new_null_array(field.data_type(), rows),
        };
        compute_leaves(field, &array)?.iter().try_for_each(|leaf| encoder.write(leaf))?;
    }
    let mut column = encoder.close()?;
    stats::withhold_bounds_that_skip_nan(&mut column.close_mut().metadata)?;
    Ok(column)
}
