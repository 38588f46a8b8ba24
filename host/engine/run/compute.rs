//! Computes one SQL or model step: a pure function of its formula and the tables that it reads.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;

use crate::engine::Options;
use crate::lake::derivation::{Formula, Kind};
use crate::lake::ordered::Ranks;
use crate::lake::{Lake, Snapshot};
use crate::problem::{Problem, Refusal, explain};
use crate::query::{Query, Unreadable};
use crate::sandbox::{Chain, Sink, Step, Stop};
use crate::table::{Batch, BatchColumn, Column, adopt, names};

/// The version of a lake that steps read.
pub struct Reading<'a> {
    pub lake: &'a Lake,
    pub at: &'a Snapshot,
    pub ranks: &'a Arc<Ranks>,
    pub options: &'a Options,
}

impl Reading<'_> {
    /// A prediction needs its `fitted` model, and a model gives one. A view is only planned.
    pub fn compute<S: Sink>(
        &self,
        name: &str,
        formula: &Formula,
        plugins: &[Step],
        fitted: Option<&[u8]>,
        sink: S,
    ) -> (S, Result<Option<Vec<u8>>, Stop>) {
        let query = Query::start_fixed(
            self.lake,
            self.at,
            &formula.sql,
            self.ranks,
            &self.options.interrupt,
        );
        let query = match query {
            Ok(_) if formula.kind == Kind::View => return (sink, Ok(None)),
            query => query.map_err(|error| self.failure(&error)),
        };
        let rows = match query.and_then(|query| self.batches(query)) {
            Ok(rows) => rows,
            Err(stop) => return (sink, Err(stop)),
        };
        let (sink, result) = match formula.kind {
            Kind::Model => {
                let (sink, fitted) = plugins[0].train(rows, sink);
                return (sink, fitted.map(Some));
            }
            Kind::Prediction => plugins[0].predict(fitted.unwrap_or_default(), rows, sink),
            Kind::Table | Kind::View => match Chain::new(plugins.to_vec(), false) {
                Ok(chain) => chain.run_on_rows(name, rows, sink),
                Err(error) => (sink, Err(error.into())),
            },
        };
        (sink, result.map(|()| None))
    }

    fn failure(&self, error: &anyhow::Error) -> Stop {
        if self.options.interrupted() {
            return Stop::Interrupted;
        }
        if error.is::<Unreadable>() {
            return Stop::Unreadable(std::io::Error::other(error.to_string()));
        }
        let hint = error.downcast_ref::<Refusal>().map(|refusal| refusal.hint.clone());
        Problem { hint, ..Problem::error("sql", explain(error)) }.into()
    }

    /// A result with no rows is one empty batch, so that it has its columns.
    fn batches(&self, mut query: Query) -> Result<impl Iterator<Item = Result<Batch, Stop>>, Stop> {
        let (schema, mut taken, mut columns) = (query.schema(), HashSet::new(), Vec::new());
        let unfit = |name: &str, message: String| Problem {
            place: Some(format!("column {name:?}")),
            ..Problem::error("unstorable", message)
        };
        for (field, origin) in schema.fields().iter().zip(std::mem::take(&mut query.origins)) {
            let kind = adopt::kind(field.data_type()).map_err(|hint| {
                unfit(field.name(), format!("the lake has no type for {}", field.data_type()))
                    .hint(hint)
            })?;
            // A join can give two columns one name.
            let original = names::distinct(field.name().clone(), |name| taken.contains(name));
            taken.insert(original.clone());
            let (unit, axis) = origin.map(|origin| (origin.unit, origin.axis)).unwrap_or_default();
            columns.push(Column { original, kind, unit, axis });
        }
        let mut query = query.peekable();
        let empty = query.peek().is_none().then(|| Ok(RecordBatch::new_empty(schema)));
        Ok(query.chain(empty).map(move |rows| {
            let rows = rows.map_err(|error| self.failure(&error))?;
            let column = |(column, array): (&Column, _)| {
                let values = adopt::values(array, column.kind)
                    .map_err(|why| unfit(&column.original, why))?;
                let properties =
                    column.axis.then(|| ("axis".into(), "true".into())).into_iter().collect();
                Ok(BatchColumn { column: column.clone(), values, properties })
            };
            let columns =
                columns.iter().zip(rows.columns()).map(column).collect::<Result<_, Stop>>()?;
            Ok(Batch { rows: rows.num_rows(), columns })
        }))
    }
}
