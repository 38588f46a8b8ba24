//! Writes rows for several tables at once, in bounded memory.

use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::SchemaRef;

use super::receipt::Written;
use super::routing::{Router, Shape};
use crate::lake::definition::{Definition, arrow_schema};
use crate::lake::files::{Chunk, FILE_BYTES, InputId, Writer};
use crate::lake::upload::Uploads;

/// What a spool holds, as rows that wait for a file and as open row groups.
const SPOOL_BYTES: usize = 48 << 20;

/// An input larger than the spool would fill it anyway. Its tables get their files at this size, so
/// that encoding starts early.
const EARLY_BYTES: usize = 4 << 20;

/// Where files go, and the version that their names and types are guessed from.
#[derive(Clone)]
pub struct Destination {
    pub uploads: Uploads,
    pub router: Arc<Router>,
}

/// The schema of a file with these of a shape's columns, whose places in a table are `positions`.
pub fn file_schema(table: &Definition, positions: &[usize], columns: &[usize]) -> SchemaRef {
    let columns = columns.iter().map(|&column| &table.columns[positions[column]]);
    arrow_schema(
        table.all_columns().take(1).chain(columns).map(|own| (&*own.name, own.column.kind)),
    )
}

struct OpenFile {
    writer: Writer,
    table: String,
    schema: SchemaRef,
    columns: Vec<usize>,
    inputs: Vec<InputId>,
}

/// The rows of one shape. The first array of each chunk is `_input`; the rest follow the shape.
pub struct Lane {
    /// It may gain columns, and an unknown column a type.
    pub shape: Arc<Shape>,
    /// Rows that came before it had a file.
    waiting: Vec<(InputId, Chunk)>,
    /// Its part of the spool's bytes.
    bytes: usize,
    open: Option<OpenFile>,
    closed: Vec<Written>,
}

impl Lane {
    fn typed_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.shape.columns.len()).filter(|&index| self.shape.columns[index].is_typed())
    }

    fn open(&self, destination: &Destination) -> Result<OpenFile> {
        let (table, definition, positions) =
            destination.router.route(&self.shape).guess(&self.shape);
        let columns: Vec<usize> = self.typed_columns().collect();
        let schema = file_schema(&definition, &positions, &columns);

        let writer = Writer::new(&destination.uploads, &table, schema.clone())?;
        Ok(OpenFile { writer, table, schema, columns, inputs: Vec::new() })
    }

    fn write(
        &mut self,
        destination: &Destination,
        input: InputId,
        Chunk { rows, mut arrays }: Chunk,
    ) -> Result<()> {
        let outgrown = |open: &OpenFile| {
            open.writer.size() >= FILE_BYTES
                || !self.typed_columns().eq(open.columns.iter().copied())
        };
        if self.open.as_ref().is_some_and(outgrown) {
            self.close()?;
        }
        let open = self.open.take().map_or_else(|| self.open(destination), Ok)?;
        let open = self.open.insert(open);
        if open.inputs.last() != Some(&input) {
            open.inputs.push(input);
        }
        let positions = [0].into_iter().chain(open.columns.iter().map(|column| column + 1));
        let arrays = positions.map(|position| arrays.get_mut(position)?.take()).collect();
        open.writer.write(Chunk { rows, arrays })
    }

    fn write_waiting(&mut self, destination: &Destination) -> Result<()> {
        std::mem::take(&mut self.waiting)
            .into_iter()
            .try_for_each(|(input, chunk)| self.write(destination, input, chunk))
    }

    fn close(&mut self) -> Result<()> {
        let Some(OpenFile { writer, table, schema, columns, inputs }) = self.open.take() else {
            return Ok(());
        };
        self.closed.push(Written {
            file: writer.finish()?,
            table,
            schema,
            shape: self.shape.clone(),
            columns,
            inputs,
        });
        Ok(())
    }

    /// Whether any of its rows are in a file yet.
    pub fn has_files(&self) -> bool {
        self.open.is_some()
    }

    pub fn into_waiting(self) -> impl Iterator<Item = Chunk> {
        self.waiting.into_iter().map(|(_, chunk)| chunk)
    }

    /// Its files, which all get its final shape.
    pub fn finish(&mut self) -> Result<Vec<Written>> {
        self.close()?;
        for later in 1..self.closed.len() {
            if self.closed[later - 1].inputs.last() == self.closed[later].inputs.first() {
                self.closed[later - 1..=later]
                    .iter_mut()
                    .for_each(|written| written.file.partial = true);
            }
        }
        Ok(self
            .closed
            .drain(..)
            .map(|file| Written { shape: self.shape.clone(), ..file })
            .collect())
    }

    /// The files that it has closed, as holding no input. Its open one vanishes by itself.
    pub fn abandon(self) -> impl Iterator<Item = Written> {
        self.closed.into_iter().map(|file| Written { inputs: Vec::new(), ..file })
    }
}

pub struct Spool {
    destination: Destination,
    pub lanes: Vec<Lane>,
    bytes: usize,
    /// A lane that holds this much starts a file.
    lane_bytes: usize,
    /// The lane whose last rows may still be being encoded.
    busy: Option<usize>,
}

impl Spool {
    pub fn new(destination: Destination) -> Self {
        Self { destination, lanes: Vec::new(), bytes: 0, lane_bytes: SPOOL_BYTES, busy: None }
    }

    pub fn for_input(destination: Destination, size: u64) -> Self {
        let lane_bytes = if size > SPOOL_BYTES as u64 { EARLY_BYTES } else { SPOOL_BYTES };
        Self { lane_bytes, ..Self::new(destination) }
    }

    pub fn add_lane(&mut self, shape: Arc<Shape>) -> usize {
        self.lanes.push(Lane {
            shape,
            waiting: Vec::new(),
            bytes: 0,
            open: None,
            closed: Vec::new(),
        });
        self.lanes.len() - 1
    }

    /// Puts rows in the lane's file, and starts one if it has none.
    pub fn write(&mut self, lane: usize, input: InputId, chunk: Chunk) -> Result<()> {
        if chunk.rows == 0 {
            return Ok(());
        }
        self.settle()?;
        self.make_room()?;
        self.busy = Some(lane);
        self.lanes[lane].write(&self.destination, input, chunk)
    }

    /// Keeps rows in memory, unless the lane has a file or there comes to be no room.
    pub fn hold(&mut self, index: usize, input: InputId, chunk: Chunk) -> Result<()> {
        let lane = &mut self.lanes[index];
        if lane.has_files() || chunk.rows == 0 {
            return self.write(index, input, chunk);
        }
        let bytes = chunk.bytes();
        lane.waiting.push((input, chunk));
        lane.bytes += bytes;
        self.bytes += bytes;
        if lane.bytes >= self.lane_bytes {
            self.relieve(index)?;
        }
        self.make_room()
    }

    fn make_room(&mut self) -> Result<()> {
        while self.bytes >= SPOOL_BYTES {
            self.settle()?;
            let fullest = (0..self.lanes.len()).max_by_key(|&index| self.lanes[index].bytes);
            self.relieve(fullest.expect("rows lie in a lane"))?;
        }
        Ok(())
    }

    /// Has a lane start a file, or end its row group.
    fn relieve(&mut self, index: usize) -> Result<()> {
        self.settle()?;
        let lane = &mut self.lanes[index];
        match &mut lane.open {
            Some(open) => open.writer.end_row_group()?,
            None => lane.write_waiting(&self.destination)?,
        }
        self.busy = Some(index);
        self.settle()
    }

    /// Helps until all rows written so far are encoded, and counts what that leaves in memory.
    pub fn settle(&mut self) -> Result<()> {
        let Some(Lane { open: Some(open), bytes, .. }) =
            self.busy.take().map(|lane| &mut self.lanes[lane])
        else {
            return Ok(());
        };
        open.writer.settle()?;
        self.bytes = self.bytes - *bytes + open.writer.memory();
        *bytes = open.writer.memory();
        Ok(())
    }
}
