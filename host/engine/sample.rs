//! Tries a chain on one file, to learn its tables and columns. The rows go nowhere.

use std::sync::Arc;

use super::delivery::Shapes;
use super::recipe::Recipe;
use super::routing::Shape;
use crate::problem::Problem;
use crate::sandbox::{Sink, Stop};
use crate::source::{File, Steady};
use crate::table::{Batch, Role};

#[derive(Default)]
struct Sample {
    tables: Vec<Shape>,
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
        self.add(table, None, role, batch)
    }

    fn kept(&mut self, table: &str, transform: &str, batch: Batch) -> Result<(), Stop> {
        self.add(table, Some(transform), Role::Data, batch)
    }

    fn warn(&mut self, _: Problem) {}
}

pub fn sample(recipe: &Recipe, file: &File) -> Result<Vec<Shape>, Stop> {
    let bytes =
        file.open().and_then(|open| Steady::new(Arc::new(open))).map_err(Stop::Unreadable)?;
    let sink = Sample { shapes: Shapes::new(recipe), ..Sample::default() };
    let (Sample { mut tables, shapes }, result) =
        recipe.chain.run(file.name(), bytes.content, sink);
    shapes.name(tables.iter_mut());
    result.map(|()| tables)
}
