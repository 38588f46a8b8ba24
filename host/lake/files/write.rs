//! Writes one Parquet file.
//!
//! Rows are encoded as they come, while they are still in the processor's cache. Each column is a
//! job on the thread pool, so one large input keeps every core busy while its plugin goes on.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::ArrayRef;
use arrow::datatypes::{DataType, Schema, SchemaRef};
use bytes::Bytes;
use parquet::arrow::ArrowSchemaConverter;
use parquet::arrow::arrow_writer::ArrowRowGroupWriterFactory;
use parquet::file::writer::SerializedFileWriter;

use super::blobs::Blobs;
use super::encoder::{Encoded, Encoder};
use super::jobs::Jobs;
use super::numbers::Numbers;
use super::texts::Texts;
use super::{DataFile, Stats, Widths, declare_plain_column_orders, properties, widths};
use crate::digest::Hasher;
use crate::lake::upload::{Upload, Uploads};

/// A row group ends at this many rows, or when its encoders hold this many bytes.
const ROW_GROUP_ROWS: usize = 1 << 20;
const ROW_GROUP_BYTES: usize = 32 << 20;

/// A column of floats that never repeat tries a dictionary again after so many row groups.
const RETRY_DICTIONARY: usize = 8;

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
    /// Makes the encoders of the columns that are left to the `parquet` crate.
    general: ArrowRowGroupWriterFactory,
    /// The open row group's encoders, one for each column, unless jobs have them.
    encoders: Vec<Encoder>,
    busy: Option<Jobs<Encoder>>,
    /// For each column, whether the row group before found no use for a dictionary.
    plain: Vec<bool>,
    /// The open row group's rows, and its bytes when they were last counted.
    rows: usize,
    memory: usize,
    /// Hashes the bytes that were put out last.
    hashing: Option<Jobs<Hasher>>,
    widths: Widths,
    upload: Upload,
}

impl Writer {
    pub fn new(uploads: &Uploads, table: &str, schema: SchemaRef) -> Result<Self> {
        let name = format!("{}.parquet", uuid::Uuid::new_v4());
        let open = |schema: &Schema| {
            let layout = ArrowSchemaConverter::new().convert(schema)?;
            let properties = properties(&layout).build();
            SerializedFileWriter::new(Vec::new(), layout.root_schema_ptr(), Arc::new(properties))
        };
        let parquet = open(&schema)?;
        let general = schema.fields().iter().filter(|field| Encoder::is_general(field.data_type()));
        let general = Arc::new(Schema::new(general.cloned().collect::<Vec<_>>()));
        Ok(Self {
            general: ArrowRowGroupWriterFactory::try_new(&open(&general)?, general)?,
            upload: uploads.start(format!("tables/{table}/{name}")),
            name,
            schema,
            parquet,
            encoders: Vec::new(),
            busy: None,
            plain: Vec::new(),
            rows: 0,
            memory: 0,
            hashing: None,
            widths: Widths::new(),
        })
    }

    /// The bytes written so far.
    pub fn size(&self) -> usize {
        self.parquet.bytes_written()
    }

    /// About how many bytes the open row group holds.
    pub fn memory(&self) -> usize {
        self.memory
    }

    /// Starts encoding these rows, once the ones before are done.
    pub fn write(&mut self, Chunk { rows, arrays }: Chunk) -> Result<()> {
        self.settle()?;
        if self.rows >= ROW_GROUP_ROWS || self.memory >= ROW_GROUP_BYTES {
            self.end_row_group()?;
        }
        if rows == 0 {
            return Ok(());
        }
        if self.rows == 0 {
            self.start_row_group()?;
        }
        self.rows += rows;
        for (field, array) in self.schema.fields().iter().zip(&arrays) {
            array.iter().for_each(|array| widths::note(&mut self.widths, field.name(), array));
        }
        let arrays = arrays.into_iter().chain(std::iter::repeat(None));
        let columns = self.encoders.drain(..).zip(self.schema.fields().iter().cloned()).zip(arrays);
        let job = |((encoder, field), array): ((Encoder, _), _)| {
            (encoder.starts_jobs(), move || encoder.write(&field, rows, array))
        };
        self.busy = Some(Jobs::start_or_run(columns.map(job)));
        Ok(())
    }

    fn start_row_group(&mut self) -> Result<()> {
        let mut general = self
            .general
            .create_column_writers(self.parquet.flushed_row_groups().len())?
            .into_iter();
        for (field, column) in
            self.schema.fields().iter().zip(self.parquet.schema_descr().columns())
        {
            self.encoders.push(match field.data_type() {
                other if Encoder::is_general(other) => Encoder::General(
                    general.next().expect("each such column has an encoder").into(),
                ),
                DataType::Utf8 => Encoder::Texts(Texts::new(column.clone()).into()),
                DataType::Binary => Encoder::Blobs(Blobs::new(column.clone()).into()),
                _ => Encoder::Numbers(Numbers::new(column.clone()).into()),
            });
        }
        let retry = self.parquet.flushed_row_groups().len().is_multiple_of(RETRY_DICTIONARY);
        for (encoder, plain) in self.encoders.iter_mut().zip(&self.plain) {
            if let (Encoder::Numbers(numbers), true) = (encoder, *plain && !retry) {
                numbers.skip_dictionary();
            }
        }
        Ok(())
    }

    /// Helps until all rows so far are encoded, which frees them.
    pub fn settle(&mut self) -> Result<()> {
        if let Some(jobs) = self.busy.take() {
            self.encoders = jobs.finish()?;
            self.memory = self.encoders.iter().map(Encoder::memory).sum();
        }
        Ok(())
    }

    pub fn end_row_group(&mut self) -> Result<()> {
        self.settle()?;
        if self.rows == 0 {
            return Ok(());
        }
        (self.rows, self.memory) = (0, 0);
        let plain = |encoder: &Encoder| matches!(encoder, Encoder::Numbers(numbers) if numbers.found_dictionary_useless());
        self.plain = self.encoders.iter().map(plain).collect();
        let job = |encoder: Encoder| (encoder.starts_jobs(), || encoder.close());
        let columns = Jobs::start_or_run(self.encoders.drain(..).map(job)).finish()?;
        self.parquet.inner_mut().reserve(columns.iter().map(Encoded::size).sum());
        let mut row_group = self.parquet.next_row_group()?;
        columns.into_iter().try_for_each(|column| column.append_to(&mut row_group))?;
        row_group.close()?;
        self.send()
    }

    /// Passes on what the Parquet writer has put out.
    fn send(&mut self) -> Result<()> {
        let bytes = Bytes::from(std::mem::take(self.parquet.inner_mut()));
        self.upload.put(bytes.clone())?;
        let mut hasher = self.hasher()?;
        self.hashing = Some(Jobs::start(std::iter::once(move || {
            hasher.update(&bytes);
            Ok(hasher)
        })));
        Ok(())
    }

    fn hasher(&mut self) -> Result<Hasher> {
        let done = self.hashing.take().map(Jobs::finish).transpose()?;
        Ok(done.into_iter().flatten().next().unwrap_or_default())
    }

    /// The file is synced once its [`Uploads`] have been waited for.
    pub fn finish(mut self) -> Result<DataFile> {
        self.end_row_group()?;
        let footer = self.parquet.finish()?;
        declare_plain_column_orders(self.parquet.inner_mut(), self.schema.fields().len())?;
        self.send()?;
        let (size, rows) = (self.size() as u64, footer.file_metadata().num_rows() as u64);
        let sha256 = self.hasher()?.finish();
        self.upload.finish()?;
        let stats = Stats::of(&self.schema, footer.row_groups());
        Ok(DataFile {
            name: self.name,
            size,
            rows,
            sha256,
            stats,
            widths: self.widths,
            partial: false,
        })
    }
}
