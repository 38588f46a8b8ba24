//! Collects what a chain makes of one input, and keeps it apart until the chain has succeeded.
//!
//! A large table streams into files of its own. A small one waits in memory, and then joins the
//! files that a worker's inputs share.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array};

use super::receipt::{Produced, Written};
use super::recipe::Recipe;
use super::routing::Shape;
use super::spool::{Destination, Lane, Spool};
use crate::lake::files::{Chunk, InputId};
use crate::problem::Problem;
use crate::sandbox::{Sink, Stop};
use crate::table::{Batch, Role, RowDigest, names};

pub struct Delivery {
    input: InputId,
    source: (Arc<str>, bool),
    spool: Spool,
    /// In the order of the spool's lanes.
    tables: Vec<Table>,
    by_name: HashMap<String, usize>,
    pub warnings: Vec<Problem>,
}

#[derive(Default)]
struct Table {
    positions: HashMap<String, usize>,
    digest: RowDigest,
}

impl Sink for Delivery {
    fn rows(&mut self, name: &str, role: Role, batch: Batch) -> Result<(), Stop> {
        let lane = self.lane(name, role);
        let table = &mut self.tables[lane];
        let columns = &mut Arc::make_mut(&mut self.spool.lanes[lane].shape).columns;
        let mut arrays: Vec<Option<ArrayRef>> =
            vec![Some(Arc::new(Int64Array::from_value(self.input, batch.rows)))];
        for emitted in batch.columns {
            let position =
                table.positions.get(&emitted.column.original).copied().unwrap_or_else(|| {
                    table.positions.insert(emitted.column.original.clone(), columns.len());
                    columns.push(emitted.column.clone());
                    columns.len() - 1
                });
            if !columns[position].is_typed() {
                columns[position] = emitted.column;
            } else if emitted.column.is_typed() && columns[position] != emitted.column {
                let (column, before, now) = (
                    &emitted.column.original,
                    columns[position].describe(),
                    emitted.column.describe(),
                );
                let message = format!(
                    "two steps emit table {name:?}, with column {column:?} as {before} and as {now}"
                );
                return Err(Problem::error("malformed-output", message).into());
            }
            arrays.resize(arrays.len().max(position + 2), None);
            arrays[position + 1] = emitted.values;
        }
        table.digest.update(batch.rows, &arrays[1..]);
        Ok(self.spool.hold(lane, self.input, Chunk { rows: batch.rows, arrays })?)
    }

    fn warn(&mut self, problem: Problem) {
        self.warnings.push(problem);
    }
}

impl Delivery {
    pub fn new(recipe: &Recipe, input: InputId, destination: Destination) -> Self {
        let source = (recipe.name.clone(), recipe.source.named);
        Self {
            input,
            source,
            spool: Spool::new(destination),
            tables: Vec::new(),
            by_name: HashMap::new(),
            warnings: Vec::new(),
        }
    }

    fn lane(&mut self, name: &str, role: Role) -> usize {
        if let Some(&lane) = self.by_name.get(name) {
            return lane;
        }
        let (source, named) = self.source.clone();
        let shape = Shape {
            source,
            named,
            original: name.into(),
            has_namesake: false,
            role,
            columns: Vec::new(),
        };
        self.tables.push(Table::default());
        *self.by_name.entry(name.into()).or_insert(self.spool.add_lane(Arc::new(shape)))
    }

    /// After the chain has succeeded.
    pub fn deliver(self, shelf: &mut Shelf) -> Result<Vec<Produced>> {
        let mut spellings = HashMap::<String, usize>::new();
        self.by_name
            .keys()
            .for_each(|name| *spellings.entry(names::loosely(name)).or_default() += 1);
        let mut produced = Vec::with_capacity(self.tables.len());
        for (table, mut lane) in self.tables.into_iter().zip(self.spool.lanes) {
            if spellings[&names::loosely(&lane.shape.original)] > 1 {
                Arc::make_mut(&mut lane.shape).has_namesake = true;
            }
            let shared = shelf.lane(&lane.shape);
            let shape = shelf.spool.lanes[shared].shape.clone();
            if lane.has_files() {
                lane.shape = shape.clone();
                shelf.files.extend(lane.finish()?);
            } else {
                lane.into_waiting()
                    .try_for_each(|chunk| shelf.spool.write(shared, self.input, chunk))?;
            }
            produced.push(Produced {
                rows: table.digest.rows(),
                digest: table.digest.finish(&shape.columns),
                shape,
            });
        }

        shelf.spool.settle()?;
        Ok(produced)
    }

    /// After the chain has failed. Commit deletes the files that it left.
    pub fn discard(self, shelf: &mut Shelf) {
        shelf.files.extend(self.spool.lanes.into_iter().flat_map(Lane::abandon));
    }
}

/// The files that one worker's inputs share: one at a time for each shape.
pub struct Shelf {
    spool: Spool,
    by_shape: HashMap<Arc<Shape>, usize>,
    files: Vec<Written>,
}

impl Shelf {
    pub fn new(destination: Destination) -> Self {
        Self { spool: Spool::new(destination), by_shape: HashMap::new(), files: Vec::new() }
    }

    fn lane(&mut self, shape: &Arc<Shape>) -> usize {
        *self.by_shape.entry(shape.clone()).or_insert_with(|| self.spool.add_lane(shape.clone()))
    }

    pub fn finish(mut self) -> Result<Vec<Written>> {
        for lane in &mut self.spool.lanes {
            self.files.extend(lane.finish()?);
        }
        Ok(self.files)
    }
}
