//! Writes the tables of one SQL or model step, whole.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use crate::lake::definition::{Definition, INPUT, TableColumn, arrow_schema};
use crate::lake::derivation::Made;
use crate::lake::files::{Chunk, DataFile, FILE_BYTES, Writer};
use crate::lake::upload::Uploads;
use crate::problem::Problem;
use crate::sandbox::{Sink, Stop};
use crate::table::{Batch, Column, Role, RowDigest, names};

pub struct Tables {
    step: String,
    /// Whether the step's own name is still to be given to a data table.
    name_is_free: bool,
    uploads: Uploads,
    pub tables: Vec<Table>,
    pub warnings: Vec<Problem>,
}

pub struct Table {
    pub name: String,
    pub definition: Definition,
    pub files: Vec<DataFile>,
    /// Its columns as they were emitted, in the order of the definition's.
    columns: Vec<Column>,
    digest: RowDigest,
    /// The open file, and the positions of its columns.
    open: Option<(Writer, Vec<usize>)>,
}

impl Tables {
    /// With `main`, the first data table has the step's name. All others are `STEP_TABLE`.
    pub fn new(step: &str, main: bool, uploads: &Uploads) -> Self {
        let (step, uploads) = (step.into(), uploads.clone());
        Self { step, name_is_free: main, uploads, tables: Vec::new(), warnings: Vec::new() }
    }

    fn add(&mut self, original: &str, role: Role, kept: bool, batch: Batch) -> Result<(), Stop> {
        let known = self.tables.iter().position(|table| table.definition.original == original);
        let index = known.unwrap_or_else(|| {
            let main = role == Role::Data && !kept && std::mem::take(&mut self.name_is_free);
            let name = match names::words(original) {
                words if main || words.is_empty() => self.step.clone(),
                words => format!("{}_{words}", self.step),
            };
            self.tables.push(Table {
                name: names::distinct(name, |name| {
                    self.tables.iter().any(|table| table.name == name)
                }),
                definition: Definition {
                    derived: true,
                    ..Definition::new(&self.step, original, role)
                },
                files: Vec::new(),
                columns: Vec::new(),
                digest: RowDigest::default(),
                open: None,
            });
            self.tables.len() - 1
        });
        self.tables[index].write(batch, &self.uploads)
    }
}

impl Sink for Tables {
    fn rows(&mut self, table: &str, role: Role, batch: Batch) -> Result<(), Stop> {
        self.add(table, role, false, batch)
    }

    fn kept(&mut self, table: &str, transform: &str, batch: Batch) -> Result<(), Stop> {
        self.add(&crate::engine::before(table, transform), Role::Data, true, batch)
    }

    fn warn(&mut self, problem: Problem) {
        self.warnings.push(problem);
    }
}

impl Table {
    fn write(&mut self, batch: Batch, uploads: &Uploads) -> Result<(), Stop> {
        let rows = batch.rows;
        let mut arrays = batch.align(&self.name, &mut self.columns).map_err(Stop::Failed)?;
        self.define();
        self.digest.update(rows, &arrays);
        let typed: Vec<usize> =
            (0..self.columns.len()).filter(|&index| self.columns[index].is_typed()).collect();
        if self
            .open
            .as_ref()
            .is_some_and(|(writer, columns)| writer.size() >= FILE_BYTES || *columns != typed)
        {
            self.close()?;
        }
        if rows == 0 {
            return Ok(());
        }
        if typed.is_empty() {
            let problem =
                Problem::error("untyped", format!("no column of table `{}` has a type", self.name));
            return Err(problem.hint("give one a type with CAST").into());
        }
        let arrays = typed.iter().map(|&index| arrays.get_mut(index)?.take()).collect();
        let (writer, _) = match &mut self.open {
            Some(open) => open,
            none => {
                let columns = typed.iter().map(|&index| &self.definition.columns[index]);
                let schema = arrow_schema(columns.map(|own| (&*own.name, own.column.kind)));
                none.insert((Writer::new(uploads, &self.name, Arc::clone(&schema))?, typed))
            }
        };
        Ok(writer.write(Chunk { rows, arrays })?)
    }

    /// Names the new columns, and takes over the types of all.
    fn define(&mut self) {
        let defined = &mut self.definition.columns;
        let new = &self.columns[defined.len()..];
        let mut taken: HashSet<String> = defined.iter().map(|own| own.name.clone()).collect();
        let plain =
            new.iter().map(|column| &*column.original).filter(|&original| original != INPUT);
        let mut assigned = names::assign(plain, &mut taken).into_iter();
        for column in new {
            let name = (column.original != INPUT)
                .then(|| assigned.next())
                .flatten()
                .unwrap_or(INPUT.into());
            defined.push(TableColumn { name, column: column.clone(), sometimes: false });
        }
        defined
            .iter_mut()
            .zip(&self.columns)
            .for_each(|(own, column)| own.column.clone_from(column));
        self.definition.local_times |= self.columns.iter().any(Column::is_local_time);
    }

    fn close(&mut self) -> Result<()> {
        self.files.extend(self.open.take().map(|(writer, _)| writer.finish()).transpose()?);
        Ok(())
    }

    /// Closes its last file.
    pub fn finish(&mut self) -> Result<Made> {
        self.close()?;
        let digest = std::mem::take(&mut self.digest);
        Ok(Made { rows: digest.rows(), digest: digest.finish(&self.columns) })
    }
}
