//! Collects what a chain makes of one input, and keeps it apart until the chain has succeeded.
//!
//! A large table streams into files of its own. A small one waits in memory, and then joins the
//! files that a worker's inputs share.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::Int64Array;

use super::receipt::{Produced, Written};
use super::recipe::Recipe;
use super::routing::Shape;
use super::shapes::{Shapes, add_captures, add_row_numbers};
use super::spool::{Destination, Lane, Spool};
use crate::lake::files::{Chunk, InputId};
use crate::lake::provenance::Captures;
use crate::problem::Problem;
use crate::sandbox::{Sink, Stop};
use crate::table::{Batch, Role, RowDigest};

pub struct Delivery {
    input: InputId,
    /// Each becomes a column of every table.
    captures: Captures,
    shapes: Shapes,
    spool: Spool,
    /// In the order of the spool's lanes.
    digests: Vec<RowDigest>,
    pub warnings: Vec<Problem>,
}

impl Sink for Delivery {
    fn rows(&mut self, table: &str, role: Role, batch: Batch) -> Result<(), Stop> {
        self.add(table, None, role, batch)
    }

    fn kept(&mut self, table: &str, transform: &str, batch: Batch) -> Result<(), Stop> {
        self.add(table, Some(transform), Role::Data, batch)
    }

    fn warn(&mut self, problem: Problem) {
        self.warnings.push(problem);
    }

    fn key(&mut self, table: &str, columns: &[String], newest_by: Option<&str>) {
        self.shapes.declare(table, columns, newest_by);
    }
}

impl Delivery {
    pub fn new(
        recipe: &Recipe,
        input: InputId,
        size: u64,
        captures: Captures,
        destination: Destination,
    ) -> Self {
        let (shapes, spool) = (Shapes::new(recipe, &captures), Spool::for_input(destination, size));
        Self { input, captures, shapes, spool, digests: Vec::new(), warnings: Vec::new() }
    }

    fn add(
        &mut self,
        table: &str,
        kept_by: Option<&str>,
        role: Role,
        mut batch: Batch,
    ) -> Result<(), Stop> {
        let (lane, new) = self.shapes.index(table, kept_by, role);
        if let Some(shape) = new {
            self.spool.add_lane(Arc::new(shape));
            self.digests.push(RowDigest::default());
        }
        let rows = batch.rows;
        add_captures(&mut batch, &self.captures);
        if self.spool.lanes[lane].shape.key.is_some() {
            add_row_numbers(&mut batch, self.digests[lane].rows());
        }
        let columns = &mut Arc::make_mut(&mut self.spool.lanes[lane].shape).columns;
        let mut arrays = batch.align(table, columns).map_err(Stop::Failed)?;
        self.digests[lane].update(rows, &arrays);
        arrays.insert(0, Some(Arc::new(Int64Array::from_value(self.input, rows))));
        Ok(self.spool.hold(lane, self.input, Chunk { rows, arrays })?)
    }

    /// After the chain has ended well, and before anything is delivered.
    pub fn check_keys(&self) -> Result<(), Stop> {
        self.spool
            .lanes
            .iter()
            .try_for_each(|lane| self.shapes.check_key(&lane.shape).map_err(Stop::Failed))
    }

    /// After the chain has succeeded.
    pub fn deliver(mut self, shelf: &mut Shelf) -> Result<Vec<Produced>> {
        self.shapes.name(self.spool.lanes.iter_mut().map(|lane| Arc::make_mut(&mut lane.shape)));
        let mut produced = Vec::with_capacity(self.digests.len());
        for (digest, mut lane) in self.digests.into_iter().zip(self.spool.lanes) {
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
                rows: digest.rows(),
                digest: digest.finish(&shape.columns),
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
