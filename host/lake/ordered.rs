//! Reads a table in its one fixed order, whichever files its rows lie in: inputs by path, source
//! and age, and each input's rows as they were emitted. Batches have a fixed size too, since the
//! last bits of a floating-point sum depend on both.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{AsArray, RecordBatch, RecordBatchOptions, new_null_array};
use arrow::compute::BatchCoalescer;
use arrow::datatypes::{Int64Type, SchemaRef};

use super::definition::INPUT;
use super::files::{Batches, DataFile, InputId, Reader, batch_rows};
use super::provenance::Input;
use super::{Lake, Table};

/// The files being read hold a row group each. Past about this much, all are let go.
const OPEN_BYTES: u64 = 256 << 20;
const ROW_GROUP_BYTES: u64 = 32 << 20;

/// Each input's place in the order.
pub type Ranks = HashMap<InputId, usize>;

pub fn ranks<'a>(inputs: impl Iterator<Item = &'a Input>) -> Ranks {
    let mut inputs: Vec<&Input> = inputs.collect();
    inputs.sort_by_key(|input| (&input.path, &input.source, input.first_version, input.id));
    inputs.into_iter().map(|input| input.id).zip(0..).collect()
}

/// One input's rows that lie together in one file. In a derived table, the input is 0.
#[derive(Clone)]
pub struct Stretch {
    pub input: InputId,
    pub file: usize,
    pub rows: Range<u64>,
}

/// Those of one of a table's files, in order.
pub fn stretches(lake: &Lake, name: &str, table: &Table, file: usize) -> Result<Vec<Stretch>> {
    if table.definition.derived {
        return Ok(vec![Stretch { input: 0, file, rows: 0..table.files[file].rows }]);
    }
    let (mut stretches, mut row) = (Vec::<Stretch>::new(), 0);
    for rows in Reader::open(&lake.store, name, &table.files[file])?.batches(Some(&[INPUT]))? {
        let rows = rows?;
        let inputs =
            rows.columns().first().and_then(|inputs| inputs.as_primitive_opt::<Int64Type>());
        for run in inputs.context("a file has no `_input`")?.values().chunk_by(i64::eq) {
            let start = row;
            row += run.len() as u64;
            match stretches.last_mut() {
                Some(last) if last.input == run[0] => last.rows.end = row,
                _ => stretches.push(Stretch { input: run[0], file, rows: start..row }),
            }
        }
    }
    Ok(stretches)
}

/// A place in one file.
struct Cursor {
    batches: Batches,
    /// The rows that come next, and the number of the first.
    rest: RecordBatch,
    row: u64,
}

pub struct Ordered {
    lake: Lake,
    name: String,
    table: Arc<Table>,
    schema: SchemaRef,
    /// The next is last.
    stretches: Vec<Stretch>,
    cursors: HashMap<usize, Cursor>,
    ready: BatchCoalescer,
}

impl Ordered {
    /// Gives the columns in `schema`.
    pub fn new(
        lake: &Lake,
        name: &str,
        table: Arc<Table>,
        schema: SchemaRef,
        ranks: &Ranks,
    ) -> Result<Self> {
        let mut all = Vec::new();
        for (file, DataFile { rows, .. }) in table.files.iter().enumerate() {
            match schema.fields().is_empty() {
                true => all.push(Stretch { input: 0, file, rows: 0..*rows }),
                false => all.extend(stretches(lake, name, &table, file)?),
            }
        }
        all.sort_by_key(|stretch| ranks.get(&stretch.input));
        Ok(Self::over(lake, name, table, schema, all))
    }

    /// Gives only these rows, in this order.
    pub fn over(
        lake: &Lake,
        name: &str,
        table: Arc<Table>,
        schema: SchemaRef,
        mut stretches: Vec<Stretch>,
    ) -> Self {
        stretches.reverse();
        let rows = batch_rows(&table.files, schema.fields().iter().map(|field| &**field.name()));
        let (cursors, ready) = (HashMap::new(), BatchCoalescer::new(schema.clone(), rows));
        Self { lake: lake.clone(), name: name.into(), table, schema, stretches, cursors, ready }
    }

    /// Some rows of one input, with no regard to the size of a batch.
    pub fn next_part(&mut self) -> Result<Option<(InputId, RecordBatch)>> {
        let Some(mut stretch) = self.stretches.pop() else { return Ok(None) };
        let part = (stretch.input, self.read(&mut stretch)?);
        self.stretches.extend((!stretch.rows.is_empty()).then_some(stretch));
        Ok(Some(part))
    }

    fn open(&mut self, index: usize, row: u64) -> Result<Cursor> {
        let held = |&open: &usize| self.table.files[open].size.min(ROW_GROUP_BYTES);
        if self.cursors.keys().map(held).sum::<u64>() > OPEN_BYTES {
            self.cursors.clear();
        }
        let reader = Reader::open(&self.lake.store, &self.name, &self.table.files[index])?;
        let names: Vec<&str> = self.schema.fields().iter().map(|field| &**field.name()).collect();
        let rest = RecordBatch::new_empty(self.schema.clone());
        Ok(Cursor { batches: reader.batches_from(Some(&names), row)?, rest, row })
    }

    /// Up to a batch from the start of a stretch, which then starts after it.
    fn read(&mut self, Stretch { file, rows, .. }: &mut Stretch) -> Result<RecordBatch> {
        let near = |cursor: &Cursor| (cursor.row..cursor.row + (1 << 20)).contains(&rows.start);
        let cursor = self.cursors.remove(file).filter(near);
        let mut cursor = cursor.map_or_else(|| self.open(*file, rows.start), Ok)?;
        while cursor.row + cursor.rest.num_rows() as u64 <= rows.start {
            cursor.row += cursor.rest.num_rows() as u64;
            cursor.rest = self.fill(&cursor.batches.next().context("a file has too few rows")??)?;
        }
        let skip = (rows.start - cursor.row) as usize;
        let count = (cursor.rest.num_rows() - skip).min((rows.end - rows.start) as usize);
        rows.start += count as u64;
        let part = cursor.rest.slice(skip, count);
        if rows.start < self.table.files[*file].rows {
            self.cursors.insert(*file, cursor);
        }
        Ok(part)
    }

    /// With the columns that its file lacks.
    fn fill(&self, rows: &RecordBatch) -> Result<RecordBatch> {
        let columns = self.schema.fields().iter().map(|field| {
            let stored = rows.column_by_name(field.name()).cloned();
            stored.unwrap_or_else(|| new_null_array(field.data_type(), rows.num_rows()))
        });
        let count = RecordBatchOptions::new().with_row_count(Some(rows.num_rows()));
        Ok(RecordBatch::try_new_with_options(self.schema.clone(), columns.collect(), &count)?)
    }

    fn next_batch(&mut self) -> Result<Option<RecordBatch>> {
        while !self.ready.has_completed_batch() {
            let Some((_, part)) = self.next_part()? else {
                self.ready.finish_buffered_batch()?;
                break;
            };
            self.ready.push_batch(part)?;
        }
        Ok(self.ready.next_completed_batch())
    }
}

impl Iterator for Ordered {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_batch().transpose()
    }
}
