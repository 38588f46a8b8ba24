//! Holds rows for several tables in bounded memory, and writes them out as row groups.

use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::SchemaRef;

use super::receipt::Written;
use super::routing::{Router, Shape};
use crate::lake::definition::{Definition, INPUT, arrow_schema};
use crate::lake::files::{Chunk, InputId, ROW_GROUP_BYTES, Writer};
use crate::lake::store::Uploads;

/// A file is closed at this size. Replacing one input rewrites the file that it shares.
const FILE_BYTES: usize = 256 << 20;

/// Where files go, and the version that their names and types are guessed from.
#[derive(Clone)]
pub struct Destination {
    pub uploads: Uploads,
    pub router: Arc<Router>,
}

/// The schema of a file with these of a shape's columns, whose places in a table are `positions`.
pub fn file_schema(table: &Definition, positions: &[usize], columns: &[usize]) -> SchemaRef {
    let columns = columns.iter().map(|&column| &table.columns[positions[column]]);
    arrow_schema(columns.map(|own| (&*own.name, own.column.kind)))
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
    waiting: Vec<(InputId, Chunk)>,
    bytes: usize,
    open: Option<OpenFile>,
    closed: Vec<Written>,
}

impl Lane {
    fn typed_columns(&self) -> Vec<usize> {
        (0..self.shape.columns.len())
            .filter(|&index| self.shape.columns[index].is_typed())
            .collect()
    }

    fn open(&self, destination: &Destination) -> Result<OpenFile> {
        let (table, definition, positions) =
            destination.router.route(&self.shape).guess(&self.shape);
        let columns = self.typed_columns();
        let schema = file_schema(&definition, &positions, &columns);
        let axes = definition.columns.into_iter().filter(|own| own.column.axis).map(|own| own.name);
        let writer = Writer::new(
            &destination.uploads,
            &table,
            schema.clone(),
            axes.chain([INPUT.into()]).collect(),
        )?;
        Ok(OpenFile { writer, table, schema, columns, inputs: Vec::new() })
    }

    fn start_row_group(&mut self, destination: &Destination) -> Result<()> {
        if self.waiting.is_empty() {
            return Ok(());
        }
        if self.open.as_ref().is_some_and(|open| {
            open.writer.size() >= FILE_BYTES || open.columns != self.typed_columns()
        }) {
            self.close()?;
        }
        let mut open = self.open.take().map_or_else(|| self.open(destination), Ok)?;
        let mut chunks = Vec::with_capacity(self.waiting.len());
        for (input, Chunk { rows, mut arrays }) in self.waiting.drain(..) {
            if open.inputs.last() != Some(&input) {
                open.inputs.push(input);
            }
            let positions = [0].into_iter().chain(open.columns.iter().map(|column| column + 1));
            chunks.push(Chunk {
                rows,
                arrays: positions.map(|position| arrays.get_mut(position)?.take()).collect(),
            });
        }
        self.bytes = 0;
        self.open.insert(open).writer.start_row_group(chunks)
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

    /// Writes the rest. All its files get its final shape.
    pub fn finish(&mut self, destination: &Destination) -> Result<Vec<Written>> {
        self.start_row_group(destination)?;
        self.close()?;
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
    pub destination: Destination,
    pub lanes: Vec<Lane>,
    bytes: usize,
    /// The lane whose row group is being encoded.
    encoding: Option<usize>,
}

impl Spool {
    pub fn new(destination: Destination) -> Self {
        Self { destination, lanes: Vec::new(), bytes: 0, encoding: None }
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

    pub fn push(&mut self, lane: usize, input: InputId, chunk: Chunk) {
        if chunk.rows > 0 {
            let (bytes, lane) = (chunk.bytes(), &mut self.lanes[lane]);
            lane.waiting.push((input, chunk));
            lane.bytes += bytes;
            self.bytes += bytes;
        }
    }

    /// While too much is waiting, starts a row group in the fullest lane.
    pub fn make_room(&mut self) -> Result<()> {
        while self.bytes >= ROW_GROUP_BYTES {
            self.settle()?;
            let (index, lane) = self
                .lanes
                .iter_mut()
                .enumerate()
                .max_by_key(|(_, lane)| lane.bytes)
                .expect("rows lie in a lane");
            self.bytes -= lane.bytes;
            self.encoding = Some(index);
            lane.start_row_group(&self.destination)?;
        }
        Ok(())
    }

    /// Finishes the row group that is being encoded, which frees its rows.
    pub fn settle(&mut self) -> Result<()> {
        let open = self.encoding.take().and_then(|lane| self.lanes[lane].open.as_mut());
        open.map_or(Ok(()), |open| open.writer.settle())
    }
}
