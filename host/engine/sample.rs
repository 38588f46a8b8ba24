//! Tries a chain on one file, to learn its tables and columns. The rows go nowhere.

use std::sync::Arc;

use arrow::array::{Array, AsArray};

use super::recipe::Recipe;
use super::routing::Shape;
use super::shapes::Shapes;
use crate::lake::provenance::Captures;
use crate::problem::Problem;
use crate::sandbox::{Sink, Stop};
use crate::source::{File, Steady};
use crate::table::{Batch, Role};

/// The side table in which a decoder says what it worked out about a file.
const LAYOUT: &str = "layout";

/// A row of that table. `value` is JSON, and is given where it is safe to declare for other files.
#[derive(Clone, PartialEq)]
pub struct Layout {
    pub setting: Option<String>,
    pub value: Option<String>,
    pub note: Option<String>,
}

#[derive(Default)]
pub struct Sample {
    pub tables: Vec<Shape>,
    pub layout: Vec<Layout>,
    shapes: Shapes,
}

impl Sample {
    fn add(
        &mut self,
        table: &str,
        kept_by: Option<&str>,
        role: Role,
        batch: Batch,
    ) -> Result<(), Stop> {
        let (index, new) = self.shapes.index(table, kept_by, role);
        self.tables.extend(new);
        batch.align(table, &mut self.tables[index].columns).map(drop).map_err(Stop::Failed)
    }
}

impl Sink for Sample {
    fn rows(&mut self, table: &str, role: Role, batch: Batch) -> Result<(), Stop> {
        let cell = |name: &str, row: usize| {
            let column = batch.columns.iter().find(|own| own.column.original == name)?;
            let texts = column.values.as_ref()?.as_string_opt::<i32>()?;
            texts.is_valid(row).then(|| texts.value(row).into())
        };
        let rows = (0..batch.rows).take_while(|_| (table, role) == (LAYOUT, Role::Side));
        self.layout.extend(rows.map(|row| Layout {
            setting: cell("setting", row),
            value: cell("value", row),
            note: cell("note", row),
        }));
        self.add(table, None, role, batch)
    }

    fn kept(&mut self, table: &str, transform: &str, batch: Batch) -> Result<(), Stop> {
        self.add(table, Some(transform), Role::Data, batch)
    }

    fn warn(&mut self, _: Problem) {}

    fn key(&mut self, table: &str, columns: &[String], newest_by: Option<&str>) {
        self.shapes.declare(table, columns, newest_by);
    }
}

pub fn sample(recipe: &Recipe, file: &File) -> Result<Sample, Stop> {
    let bytes =
        file.open().and_then(|open| Steady::new(Arc::new(open))).map_err(Stop::Unreadable)?;
    let sink = Sample { shapes: Shapes::new(recipe, &Captures::new()), ..Sample::default() };
    let (mut sample, result) = recipe.chain.run(file.name(), bytes.content, sink);
    std::mem::take(&mut sample.shapes).name(sample.tables.iter_mut());
    result.map(|()| sample)
}
