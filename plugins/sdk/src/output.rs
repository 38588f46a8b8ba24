//! Where a plugin sends its tables and warnings.

use crate::bindings::output as host;
use crate::testing::Recording;
use crate::{Batch, Column, Heading, Problem, Role};

/// The host or, in a native test, a [`Recording`].
pub struct Output(pub(crate) Option<Recording>);

impl Output {
    pub(crate) fn host() -> Self {
        Self(None)
    }

    /// Optional, before a table's first rows. An undeclared table is data and has no key.
    pub fn declare(&mut self, table: Heading) {
        match &mut self.0 {
            None => host::declare(&table),
            Some(recording) => recording.headings.push(table),
        }
    }

    /// Adds rows to a table. The only table of a plugin is best named `""`.
    ///
    /// Emit a few megabytes at a time, so that memory stays flat on large inputs. A column that
    /// is left out is missing in these rows.
    pub fn emit(&mut self, table: &str, columns: impl IntoIterator<Item = Column>) {
        self.emit_batch(table, Batch::new(columns));
    }

    pub fn emit_batch(&mut self, table: &str, rows: Batch) {
        match &mut self.0 {
            None => host::emit(table, &rows),
            Some(_) if cfg!(feature = "stopwatch") => drop(std::hint::black_box(rows)),
            Some(recording) => recording.batches.push((table.into(), rows)),
        }
    }

    /// Recorded with the input's provenance and shown to the user. The input is still delivered.
    pub fn warn(&mut self, problem: Problem) {
        match &mut self.0 {
            None => host::warn(&problem),
            Some(recording) => recording.warnings.push(problem),
        }
    }
}

impl Heading {
    pub fn new(name: &str, role: Role) -> Self {
        Self { name: name.into(), role, key: Vec::new(), newest_by: None, properties: Vec::new() }
    }
}

impl Batch {
    /// As many rows as the first column that tells: constant and unknown columns do not.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns: Vec<Column> = columns.into_iter().collect();
        let rows = columns.iter().find_map(Column::rows).unwrap_or(0);
        Self { rows: rows as u32, columns }
    }

    pub fn column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }
}
