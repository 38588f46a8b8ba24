//! The encoder of one column in one row group.

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::{DataType, FieldRef};
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::file::writer::SerializedRowGroupWriter;

use super::blobs::Blobs;
use super::numbers::Numbers;
use super::pages::Closed;
use super::texts::Texts;

pub enum Encoder {
    Numbers(Box<Numbers>),
    Texts(Box<Texts>),
    Blobs(Box<Blobs>),
    General(Box<ArrowColumnWriter>),
}

pub enum Encoded {
    Own(Closed),
    General(ArrowColumnChunk),
}

impl Encoder {
    /// Whether a type is left to the `parquet` crate.
    pub fn is_general(data_type: &DataType) -> bool {
        !Numbers::can_encode(data_type) && !matches!(data_type, DataType::Binary | DataType::Utf8)
    }

    pub fn starts_jobs(&self) -> bool {
        matches!(self, Self::Blobs(_))
    }

    /// With no array, the rows are missing. An array of a narrower type is widened.
    pub fn write(mut self, field: &FieldRef, rows: usize, array: Option<ArrayRef>) -> Result<Self> {
        let strictly = CastOptions { safe: false, ..CastOptions::default() };
        let array = match array {
            Some(array) if array.data_type() == field.data_type() => array,
            Some(narrower) => cast_with_options(&narrower, field.data_type(), &strictly)?,
            None => new_null_array(field.data_type(), rows),
        };
        match &mut self {
            Self::Numbers(numbers) => numbers.write(&array)?,
            Self::Texts(texts) => texts.write(array.as_string())?,
            Self::Blobs(blobs) => blobs.write(array.as_binary())?,
            // Lists nest only lists, so there is one leaf.
            Self::General(general) => general.write(&compute_leaves(field, &array)?[0])?,
        }
        Ok(self)
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.memory(),
            Self::Texts(texts) => texts.memory(),
            Self::Blobs(blobs) => blobs.memory(),
            Self::General(general) => general.memory_size(),
        }
    }

    pub fn close(self) -> Result<Encoded> {
        Ok(match self {
            Self::Numbers(numbers) => Encoded::Own(numbers.close()?),
            Self::Texts(texts) => Encoded::Own(texts.close()?),
            Self::Blobs(blobs) => Encoded::Own(blobs.close()?),
            Self::General(general) => Encoded::General(general.close()?),
        })
    }
}

impl Encoded {
    pub fn size(&self) -> usize {
        match self {
            Self::Own(Closed(bytes, _)) => bytes.len(),
            Self::General(chunk) => chunk.close().bytes_written as usize,
        }
    }

    pub fn append_to(self, row_group: &mut SerializedRowGroupWriter<Vec<u8>>) -> Result<()> {
        Ok(match self {
            Self::Own(Closed(bytes, closed)) => row_group.append_column(&bytes, closed),
            Self::General(chunk) => chunk.append_to_row_group(row_group),
        }?)
    }
}
