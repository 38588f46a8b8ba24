//! Runs a plugin natively, for unit tests and profiling.

use crate::export::settings;
use crate::{Batch, Column, Decoder, Heading, Input, Model, Output};
use crate::{Problem, Result, Role, Transform, Value};

/// Everything that a plugin sent to its output.
#[derive(Debug, Default)]
pub struct Recording {
    pub headings: Vec<Heading>,
    pub batches: Vec<(String, Batch)>,
    pub warnings: Vec<Problem>,
}

impl Recording {
    /// The names of the tables, in the order of their first batches.
    pub fn tables(&self) -> Vec<&str> {
        distinct(self.batches.iter().map(|(name, _)| name.as_str()))
    }

    /// The names of a table's columns.
    pub fn columns(&self, table: &str) -> Vec<&str> {
        distinct(self.of(table).flat_map(|batch| &batch.columns).map(|column| &*column.name))
    }

    /// A column as it first appears, for its unit and type.
    ///
    /// # Panics
    /// If the table has no such column.
    pub fn first(&self, table: &str, column: &str) -> &Column {
        let found = self.of(table).find_map(|batch| batch.column(column));
        found.unwrap_or_else(|| panic!("{table:?} has {:?}, not {column:?}", self.columns(table)))
    }

    /// All of a column's values, across batches.
    ///
    /// # Panics
    /// If the table has no such column.
    pub fn column<T: Value + ?Sized>(&self, table: &str, name: &str) -> Vec<Option<T::Item<'_>>> {
        self.first(table, name);
        let mut values = Vec::new();
        for batch in self.of(table) {
            let column = batch.column(name);
            values.extend((0..batch.rows as usize).map(|row| column?.get::<T>(row)));
        }
        values
    }

    fn of(&self, table: &str) -> impl Iterator<Item = &Batch> + use<'_> {
        let table = table.to_owned();
        self.batches.iter().filter(move |(name, _)| *name == table).map(|(_, batch)| batch)
    }
}

fn distinct<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    let mut seen = std::collections::BTreeSet::new();
    names.filter(|&name| seen.insert(name)).collect()
}

fn record<T>(run: impl FnOnce(&mut Output) -> Result<T>) -> Result<(T, Recording)> {
    let mut output = Output(Some(Recording::default()));
    Ok((run(&mut output)?, output.0.unwrap_or_default()))
}

/// Decodes a file's bytes, with settings given as JSON.
pub fn decode<D: Decoder>(name: &str, bytes: &[u8], json: &str) -> Result<Recording> {
    let mut input = Input::memory(name, bytes.to_vec());
    Ok(record(|output| D::decode(settings(json)?, &mut input, output))?.1)
}

/// Sends one input's table through a transform.
pub fn transform<T: Transform>(table: &str, rows: Vec<Batch>, json: &str) -> Result<Recording> {
    let mut plugin = T::start(settings(json)?, None)?;
    let run = |output: &mut Output| {
        plugin.begin("input", Heading::new(table, Role::Data), output)?;
        rows.into_iter().try_for_each(|batch| plugin.push(table, batch, output))?;
        plugin.finish(output)
    };
    Ok(record(run)?.1)
}

/// Trains a model, reloads it and predicts: the evaluation, then the predictions.
pub fn model<M: Model>(train: Vec<Batch>, predict: Batch, json: &str) -> Result<[Recording; 2]> {
    let (fitted, evaluation) = record(|output| M::train(settings(json)?, train, output))?;
    let ((), predictions) = record(|output| M::load(&fitted)?.predict(predict, output))?;
    Ok([evaluation, predictions])
}
