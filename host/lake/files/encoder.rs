//! The encoder of one column in one row group.

use anyhow::Result;
use arrow::array::{ArrayRef, new_null_array};
use arrow::compute::{CastOptions, cast_with_options};
use arrow::datatypes::FieldRef;
use bytes::Bytes;
use parquet::arrow::arrow_writer::{ArrowColumnChunk, ArrowColumnWriter, compute_leaves};
use parquet::column::writer::ColumnCloseResult;
use parquet::file::writer::SerializedRowGroupWriter;

use super::numbers::Numbers;

pub enum Encoder {
    Numbers(Box<Numbers>),
    General(Box<ArrowColumnWriter>),
}

pub enum Encoded {
    Numbers(Bytes, ColumnCloseResult),
    General(ArrowColumnChunk),
}

impl Encoder {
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
            // Lists nest only lists, so there is one leaf.
            Self::General(general) => general.write(&compute_leaves(field, &array)?[0])?,
        }
        Ok(self)
    }

    pub fn memory(&self) -> usize {
        match self {
            Self::Numbers(numbers) => numbers.memory(),
            Self::General(general) => general.memory_size(),
        }
    }

    pub fn close(self) -> Result<Encoded> {
        Ok(match self {
            Self::Numbers(numbers) => {
                numbers.close().map(|(bytes, closed)| Encoded::Numbers(bytes, closed))?
            }
            Self::General(general) => Encoded::General(general.close()?),
        })
    }
}

impl Encoded {
    pub fn append_to(self, row_group: &mut SerializedRowGroupWriter<Vec<u8>>) -> Result<()> {
        Ok(match self {
            Self::Numbers(bytes, closed) => row_group.append_column(&bytes, closed),
            Self::General(chunk) => chunk.append_to_row_group(row_group),
        }?)
    }
}
