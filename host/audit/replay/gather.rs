//! Receives a replayed job's rows: digests them as a run does, and shows them to a [`Rows`].

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::ArrayRef;

use super::jobs::{Holding, Job, Subject};
use crate::digest::Digest;
use crate::engine::{add_captures, add_row_numbers, before};
use crate::lake::derivation::Made;
use crate::lake::newest::ROW;
use crate::lake::provenance::Captures;
use crate::problem::Problem;
use crate::sandbox::{Sink, Stop};
use crate::table::{Batch, Column, Role, RowDigest};

/// Some rows of a table that the record knows. The arrays go by the columns' positions.
pub struct Part<'a> {
    /// An index into the job's holdings.
    pub holding: usize,
    pub rows: usize,
    pub columns: &'a [Column],
    pub arrays: &'a [Option<ArrayRef>],
}

impl Part<'_> {
    /// By the plugin's own name for the column.
    pub fn by_name(&self) -> HashMap<&str, &ArrayRef> {
        let pairs = self.columns.iter().zip(self.arrays);
        pairs.filter_map(|(column, array)| Some((&*column.original, array.as_ref()?))).collect()
    }
}

pub trait Rows: Send + 'static {
    fn add(&mut self, part: &Part) -> Result<()>;
}

impl Rows for () {
    fn add(&mut self, _: &Part) -> Result<()> {
        Ok(())
    }
}

pub struct Gather<R> {
    holdings: Arc<[Holding]>,
    captures: Captures,
    /// By name, with the holding that each is.
    tables: HashMap<String, (Option<usize>, Vec<Column>, RowDigest)>,
    rows: R,
}

/// What a job made.
pub struct Gathered {
    pub tables: Vec<Table>,
    pub model: Option<Digest>,
    pub fitted: Option<Vec<u8>>,
}

pub struct Table {
    pub original: Arc<str>,
    pub made: Made,
    /// Left empty where the table is as recorded, since there may be very many.
    pub columns: Vec<Column>,
}

impl Gathered {
    pub fn made(&self, original: &str) -> Option<Made> {
        self.tables.iter().find(|table| *table.original == *original).map(|table| table.made)
    }
}

impl<R: Rows> Gather<R> {
    pub fn new(job: &Job, rows: R) -> Self {
        let captures = if let Subject::Input(input) = &job.subject {
            input.captures.clone()
        } else {
            Captures::new()
        };
        Self { holdings: job.holdings.clone(), captures, tables: HashMap::new(), rows }
    }

    fn holding(&self, original: &str) -> Option<usize> {
        self.holdings.iter().position(|holding| *holding.original == *original)
    }

    pub fn finish(self, fitted: Option<Vec<u8>>) -> (R, Result<Gathered, Box<Problem>>) {
        let table = |(original, (holding, columns, digest)): (
            String,
            (Option<usize>, Vec<Column>, RowDigest),
        )| {
            let made = Made { rows: digest.rows(), digest: digest.finish(&columns) };
            let differs = holding.is_none_or(|index| self.holdings[index].made != made);
            Table {
                original: original.into(),
                made,
                columns: if differs { columns } else { Vec::new() },
            }
        };
        let mut tables: Vec<Table> = self.tables.into_iter().map(table).collect();
        tables.sort_by(|a, b| a.original.cmp(&b.original));
        (self.rows, Ok(Gathered { tables, model: fitted.as_ref().map(Digest::sha256), fitted }))
    }
}

impl<R: Rows> Sink for Gather<R> {
    fn rows(&mut self, table: &str, _: Role, mut batch: Batch) -> Result<(), Stop> {
        if !self.tables.contains_key(table) {
            self.tables
                .insert(table.into(), (self.holding(table), Vec::new(), RowDigest::default()));
        }
        let (holding, columns, digest) = self.tables.get_mut(table).expect("it was just added");
        add_captures(&mut batch, &self.captures);
        if holding
            .is_some_and(|index| self.holdings[index].columns.iter().any(|own| own.name == ROW))
        {
            add_row_numbers(&mut batch, digest.rows());
        }
        let rows = batch.rows;
        let arrays = &batch.align(table, columns).map_err(Stop::Failed)?;
        digest.update(rows, arrays);
        Ok(holding
            .map_or(Ok(()), |holding| self.rows.add(&Part { holding, rows, columns, arrays }))?)
    }

    fn kept(&mut self, table: &str, transform: &str, batch: Batch) -> Result<(), Stop> {
        let apart = before(table, transform);
        self.rows(if self.holding(&apart).is_some() { &apart } else { table }, Role::Data, batch)
    }

    fn warn(&mut self, _: Problem) {}
}
