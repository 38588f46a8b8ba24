//! Reads one of a table's Parquet files, a batch at a time.

use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use bytes::Bytes;
use futures::future::BoxFuture;
use futures::{FutureExt, StreamExt};
use object_store::ObjectStoreExt;
use object_store::path::Path;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::arrow::async_reader::AsyncFileReader;
use parquet::arrow::{ParquetRecordBatchStreamBuilder, ProjectionMask};

use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use super::{DataFile, batch_rows};
use crate::lake::DAMAGE_HINT;
use crate::lake::store::{Store, block_on};
use crate::problem::refusal;

pub struct Reader {
    file: StoredFile,
    footer: ArrowReaderMetadata,
    pub(super) listed: DataFile,
}

impl Reader {
    pub fn open(store: &Store, table: &str, file: &DataFile) -> Result<Self> {
        let listed = file.clone();
        let mut file =
            StoredFile { store: store.clone(), path: file.path(table).into(), size: file.size };
        let footer =
            block_on(ArrowReaderMetadata::load_async(&mut file, ArrowReaderOptions::new()));
        Ok(Self { footer: footer.with_context(|| file.unreadable())?, file, listed })
    }

    /// Before its rows are written again, which would give any damage a good digest.
    pub fn check(&self) -> Result<()> {
        if self.file.store.sha256(self.file.path.as_ref())? != Some(self.listed.sha256) {
            return Err(refusal(format!("the lake's {} is damaged", self.file.path), DAMAGE_HINT));
        }
        Ok(())
    }

    pub fn schema(&self) -> &SchemaRef {
        self.footer.schema()
    }

    /// The named columns, or all, in the file's order.
    pub fn batches(&self, columns: Option<&[&str]>) -> Result<Batches> {
        self.batches_from(columns, 0)
    }

    /// The same, without so many of the first rows.
    pub fn batches_from(&self, columns: Option<&[&str]>, row: u64) -> Result<Batches> {
        let layout = self.footer.parquet_schema();
        let wanted = columns.map_or(ProjectionMask::all(), |names| {
            ProjectionMask::columns(layout, names.iter().copied())
        });
        let builder = ParquetRecordBatchStreamBuilder::new_with_metadata(
            self.file.clone(),
            self.footer.clone(),
        );
        let builder = if row == 0 { builder } else { builder.with_offset(row as usize) };
        let wide = self.listed.widths.keys().map(String::as_str);
        let wide = wide.filter(|column| columns.is_none_or(|names| names.contains(column)));
        let rows = batch_rows(std::slice::from_ref(&self.listed), wide);
        let mut stream = builder.with_projection(wanted).with_batch_size(rows).build()?;
        let file = self.file.clone();
        Ok(Box::new(std::iter::from_fn(move || {
            Some(block_on(stream.next())?.with_context(|| file.unreadable()))
        })))
    }
}

pub type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

#[derive(Clone)]
struct StoredFile {
    store: Store,
    path: Path,
    size: u64,
}

impl StoredFile {
    fn unreadable(&self) -> String {
        format!("could not read {} in the lake", self.path)
    }
}

fn external(error: object_store::Error) -> ParquetError {
    ParquetError::External(error.into())
}

impl AsyncFileReader for StoredFile {
    fn get_bytes(&mut self, range: Range<u64>) -> BoxFuture<'_, Result<Bytes, ParquetError>> {
        async move { self.store.0.get_range(&self.path, range).await.map_err(external) }.boxed()
    }

    fn get_byte_ranges(
        &mut self,
        ranges: Vec<Range<u64>>,
    ) -> BoxFuture<'_, Result<Vec<Bytes>, ParquetError>> {
        async move { self.store.0.get_ranges(&self.path, &ranges).await.map_err(external) }.boxed()
    }

    fn get_metadata<'a>(
        &'a mut self,
        _: Option<&'a ArrowReaderOptions>,
    ) -> BoxFuture<'a, Result<Arc<ParquetMetaData>, ParquetError>> {
        let (size, reader) =
            (self.size, ParquetMetaDataReader::new().with_prefetch_hint(Some(64 << 10)));
        async move { Ok(Arc::new(reader.load_and_finish(self, size).await?)) }.boxed()
    }
}
