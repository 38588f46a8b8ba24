//! What the lake adds to the tables that a chain emits for one input: names, keys, and columns
//! for the captures and the row numbers.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Int64Array, StringArray};

use super::recipe::Recipe;
use super::routing::Shape;
use crate::lake::newest::{Key, ROW_ORIGINAL};
use crate::lake::provenance::Captures;
use crate::problem::{Problem, choices};
use crate::table::{Batch, BatchColumn, Column, Role, Scalar, names};

/// The name of a kept table, where another has its own.
pub fn before(table: &str, transform: &str) -> String {
    format!("{table} before {transform}").trim_start().into()
}

/// Puts a column for each capture first.
pub fn add_captures(batch: &mut Batch, captures: &Captures) {
    let rows = batch.rows;
    // The braces keep it apart from a column of the same name in the file.
    let captured = captures.iter().map(|(name, text)| BatchColumn {
        column: Column {
            original: format!("{{{name}}}"),
            kind: Scalar::Text.into(),
            unit: None,
            axis: false,
        },
        values: Some(Arc::new(StringArray::new_repeated(text, rows))),
        properties: Vec::new(),
    });
    batch.columns.splice(..0, captured);
}

/// Puts last the column that numbers the rows of a table with a key, after so many `before`.
pub fn add_row_numbers(batch: &mut Batch, before: u64) {
    let numbers = Int64Array::from_iter_values((before as i64 + 1..).take(batch.rows));
    batch.columns.retain(|own| own.column.original != ROW_ORIGINAL);
    batch.columns.push(BatchColumn {
        column: Column {
            original: ROW_ORIGINAL.into(),
            kind: Scalar::Int64.into(),
            unit: None,
            axis: true,
        },
        values: Some(Arc::new(numbers)),
        properties: Vec::new(),
    });
}

/// Tells one input's tables apart, and numbers them as they come.
#[derive(Default)]
pub struct Shapes {
    source: Arc<str>,
    named: bool,
    /// The source's own word on its data tables.
    key: Option<Vec<String>>,
    newest_by: Option<String>,
    captures: Vec<String>,
    /// The keys that plugins gave.
    declared: HashMap<String, Key>,
    /// Each table's name, and the transform that it was kept by.
    numbers: HashMap<(String, Option<String>), usize>,
}

impl Shapes {
    pub fn new(recipe: &Recipe, captures: &Captures) -> Self {
        Self {
            source: recipe.name.clone(),
            named: recipe.source.named,
            key: recipe.source.key.clone(),
            newest_by: recipe.source.newest_by.clone(),
            captures: captures.keys().cloned().collect(),
            ..Self::default()
        }
    }

    pub fn declare(&mut self, table: &str, columns: &[String], newest_by: Option<&str>) {
        let key = || Key { columns: columns.into(), newest_by: newest_by.map(Into::into) };
        self.declared.entry(table.into()).or_insert_with(key);
    }

    fn key(&self, table: &str, role: Role) -> Option<Key> {
        let mut key = self.declared.get(table).cloned().unwrap_or_default();
        if role == Role::Data {
            key.newest_by = self.newest_by.clone().or(key.newest_by);
            key.columns = match self.key.clone() {
                Some(own)
                    if !own.is_empty() && own.iter().all(|name| self.captures.contains(name)) =>
                {
                    [own, key.columns].concat()
                }
                own => own.unwrap_or(key.columns),
            };
        }
        (!key.columns.is_empty()).then_some(key)
    }

    pub fn check_key(&self, shape: &Shape) -> Result<(), Box<Problem>> {
        let is_data = shape.role == Role::Data && !shape.kept;
        let Some(key) = &shape.key else {
            if is_data && self.newest_by.is_some() {
                let problem = Problem::error("no-key", "the source has `newest_by`, and no key");
                return Err(problem.hint("say with `key` which rows are the same").into());
            }
            return Ok(());
        };
        if let (true, None, [capture, ..]) = (is_data, &self.key, &self.captures[..]) {
            let (own, captures) = (key.columns.join(", "), self.captures.join(", "));
            let message = format!(
                "its rows have the key {own}, and it is not said whether {{{capture}}} is part of that"
            );
            let hint = format!(
                "write `key: [{captures}]` if it tells different things apart, as farms; or `key: [{own}]` if it only tells deliveries apart"
            );
            return Err(Problem::error("no-key", message).hint(hint).into());
        }
        key.resolve(&shape.columns, |_| String::new()).map(drop).map_err(|name| {
            let own = shape.columns.iter().filter(|column| column.original != ROW_ORIGINAL);
            let own: Vec<String> = own.map(|column| names::identifier(&column.original)).collect();
            let problem = Problem::error(
                "no-key",
                format!("it lacks the column `{name}`, which its key needs"),
            );
            problem.hint(choices(&name, own.iter().map(String::as_str))).into()
        })
    }

    /// A table's number, and its shape if it is new.
    pub fn index(
        &mut self,
        table: &str,
        kept_by: Option<&str>,
        role: Role,
    ) -> (usize, Option<Shape>) {
        let next = self.numbers.len();
        let index = *self.numbers.entry((table.into(), kept_by.map(Into::into))).or_insert(next);
        let new = || Shape {
            source: self.source.clone(),
            named: self.named,
            original: table.into(),
            has_namesake: false,
            role,
            kept: kept_by.is_some(),
            key: self.key(table, role).filter(|_| kept_by.is_none()),
            columns: Vec::new(),
        };
        (index, (index == next).then(new))
    }

    /// Settles the names, once all the tables are known.
    pub fn name<'a>(self, shapes: impl Iterator<Item = &'a mut Shape>) {
        let mut shapes: Vec<&mut Shape> = shapes.collect();
        for ((table, kept_by), &index) in &self.numbers {
            let shared = || self.numbers.keys().filter(|(other, _)| other == table).count() > 1;
            if let Some(transform) = kept_by.as_ref().filter(|_| shared()) {
                shapes[index].original = before(table, transform).into();
            }
        }
        let mut spellings = HashMap::<String, usize>::new();
        shapes
            .iter()
            .for_each(|shape| *spellings.entry(names::loosely(&shape.original)).or_default() += 1);
        shapes
            .iter_mut()
            .for_each(|shape| shape.has_namesake = spellings[&names::loosely(&shape.original)] > 1);
    }
}
