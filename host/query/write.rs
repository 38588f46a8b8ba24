//! A query's rows as CSV, JSON or Parquet, written as they come.

use std::collections::HashSet;
use std::io::Write;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch, StringArray};
use arrow::compute::cast;
use arrow::datatypes::{DataType, FieldRef, Float64Type, Schema, SchemaRef};
use arrow::error::ArrowError;
use arrow::json::writer::{
    Encoder, EncoderFactory, EncoderOptions, JsonArray, NullableEncoder, make_encoder,
};
use arrow::util::display::{ArrayFormatter, FormatOptions};
use parquet::arrow::{ArrowSchemaConverter, ArrowWriter};

use super::Query;
use crate::lake::files;
use crate::table::names;

/// A join can give two columns one name, and readers of objects and of Parquet keep only one.
pub(super) fn distinct_names(schema: &Schema) -> SchemaRef {
    let mut taken = HashSet::new();
    let fields = schema.fields().iter().map(|field| {
        let name = names::distinct(field.name().clone(), |name| taken.contains(name));
        taken.insert(name.clone());
        field.as_ref().clone().with_name(name)
    });
    Arc::new(Schema::new(fields.collect::<Vec<_>>()))
}

fn renamed(query: Query) -> (SchemaRef, impl Iterator<Item = Result<RecordBatch>>) {
    let schema = distinct_names(&query.schema());
    (
        schema.clone(),
        query.map(move |rows| Ok(RecordBatch::try_new(schema.clone(), rows?.columns().to_vec())?)),
    )
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
fn inert(text: &str) -> std::borrow::Cow<'_, str> {
    let formula = text.starts_with(['=', '+', '-', '@', '\t', '\r']) && text.len() > 1;
    if formula && text.parse::<f64>().is_err() { format!("'{text}").into() } else { text.into() }
}

fn csv_column(array: &ArrayRef) -> Result<ArrayRef> {
    let data_type = array.data_type();
    if !(data_type.is_string()
        || data_type.is_nested()
        || matches!(data_type, DataType::Dictionary(..)))
    {
        return Ok(array.clone());
    }
    let formatter = ArrayFormatter::try_new(array, &FormatOptions::new().with_null("null"))?;
    let nulls = array.logical_nulls();
    let cell = |row| {
        let present = nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
        present.then(|| inert(&formatter.value(row).to_string()).into_owned())
    };
    Ok(Arc::new((0..array.len()).map(cell).collect::<StringArray>()))
}

pub fn csv(query: Query, out: &mut dyn Write) -> Result<()> {
    // Without this empty batch, a result with no rows would have no header.
    let header = RecordBatch::new_empty(query.schema());
    for (index, rows) in [Ok(header)].into_iter().chain(query).enumerate() {
        let rows = rows?;
        let names = rows.schema_ref().fields().iter().map(|field| inert(field.name()));
        let columns = rows.columns().iter().map(csv_column).collect::<Result<Vec<_>>>()?;
        // By way of a buffer, since the CSV writer hides what kind of error its output had.
        let mut writer = arrow::csv::WriterBuilder::new().with_header(index == 0).build(Vec::new());
        writer.write(&RecordBatch::try_from_iter(names.zip(columns))?)?;
        out.write_all(&writer.into_inner())?;
    }
    Ok(())
}

pub fn json(query: Query, out: &mut dyn Write) -> Result<()> {
    let builder = arrow::json::WriterBuilder::new()
        .with_explicit_nulls(true)
        .with_encoder_factory(Arc::new(Floats));
    let mut writer = builder.build::<_, JsonArray>(&mut *out);
    for rows in renamed(query).1 {
        writer.write(&rows?)?;
    }
    writer.finish()?;
    Ok(out.write_all(b"\n")?)
}

/// JSON has no NaN or infinity. They are written as text, since `null` would mean missing.
#[derive(Debug)]
struct Floats;

struct FloatEncoder<'a> {
    finite: NullableEncoder<'a>,
    values: ArrayRef,
}

impl EncoderFactory for Floats {
    fn make_default_encoder<'a>(
        &self,
        field: &'a FieldRef,
        array: &'a dyn Array,
        _: &'a EncoderOptions,
    ) -> Result<Option<NullableEncoder<'a>>, ArrowError> {
        static PLAIN: std::sync::LazyLock<EncoderOptions> =
            std::sync::LazyLock::new(EncoderOptions::default);
        if !array.data_type().is_floating() {
            return Ok(None);
        }
        let encoder = FloatEncoder {
            finite: make_encoder(field, array, &PLAIN)?,
            values: cast(array, &DataType::Float64)?,
        };
        Ok(Some(NullableEncoder::new(Box::new(encoder), array.nulls().cloned())))
    }
}

impl Encoder for FloatEncoder<'_> {
    fn encode(&mut self, row: usize, out: &mut Vec<u8>) {
        match self.values.as_primitive::<Float64Type>().value(row) {
            value if value.is_finite() => self.finite.encode(row, out),
            f64::INFINITY => out.extend(b"\"Infinity\""),
            f64::NEG_INFINITY => out.extend(b"\"-Infinity\""),
            _ => out.extend(b"\"NaN\""),
        }
    }
}

pub fn parquet(query: Query, out: &mut dyn Write) -> Result<()> {
    let (schema, batches) = renamed(query);
    let layout = ArrowSchemaConverter::new().convert(&schema)?;
    let properties = files::properties(&layout).set_max_row_group_bytes(Some(128 << 20));
    let mut writer = ArrowWriter::try_new(Vec::new(), schema, Some(properties.build()))?;
    for rows in batches {
        writer.write(&rows?)?;
        out.write_all(&std::mem::take(writer.inner_mut()))?;
    }
    writer.finish()?;
    files::declare_plain_column_orders(writer.inner_mut(), layout.num_columns())?;
    Ok(out.write_all(writer.inner())?)
}
