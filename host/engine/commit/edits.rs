//! Brings the tables' files in line with a commit: without the rows that leave, and with the
//! names and types that were settled on. A file is rewritten only if it has to be.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::Schema;
use rayon::prelude::*;

use super::admit::Admission;
use super::settle::Settlement;
use crate::engine::receipt::Written;
use crate::engine::spool::file_schema;
use crate::lake::definition::Definition;
use crate::lake::files::{DataFile, InputId, Reader};
use crate::lake::ledger::{Change, Removal};
use crate::lake::provenance::{self, Row};
use crate::lake::upkeep::merge;
use crate::lake::upload::Uploads;
use crate::lake::{Lake, Snapshot};

pub struct Edits<'a> {
    lake: &'a Lake,
    head: &'a Snapshot,
    uploads: Uploads,
    changes: BTreeMap<String, Change>,
    /// The files made here, as opposed to by the workers.
    made: Vec<String>,
}

impl<'a> Edits<'a> {
    pub fn new(lake: &'a Lake, head: &'a Snapshot) -> Self {
        Self {
            lake,
            head,
            uploads: Uploads::new(&lake.store),
            changes: BTreeMap::new(),
            made: Vec::new(),
        }
    }

    /// Replaces some inputs' rows in a provenance table.
    pub fn provenance<R: Row>(&mut self, leaving: &HashSet<InputId>, rows: &[R]) -> Result<()> {
        self.revise(R::TABLE, &provenance::definition::<R>(), leaving)?;
        let change = self.changes.entry(R::TABLE.into()).or_default();
        change.definition =
            (!self.head.tables.contains_key(R::TABLE)).then(provenance::definition::<R>);
        change.add.extend(provenance::write(&self.uploads, rows)?);
        self.made.extend(change.add.iter().map(|file| file.path(R::TABLE)));
        Ok(())
    }

    pub fn data(
        &mut self,
        admission: &Admission,
        settlement: &Settlement,
        files: &[Written],
    ) -> Result<()> {
        let none = HashSet::new();
        for table in admission.router.changed.keys() {
            let definition = &admission.settled(table);
            self.revise(
                table,
                definition,
                if admission.vacated.contains(&**table) { &settlement.leaving } else { &none },
            )?;
            if self.head.tables.get(table).is_none_or(|before| before.definition != *definition) {
                self.changes.entry(table.clone()).or_default().definition =
                    Some(definition.clone());
            }
        }
        let placed: Vec<_> = files
            .par_iter()
            .map(|written| self.place(written, admission, settlement))
            .collect::<Result<_>>()?;
        for ((table, file), written) in
            placed.into_iter().zip(files).filter_map(|(placed, written)| Some((placed?, written)))
        {
            self.made.extend(
                Some(file.path(&table)).filter(|path| *path != written.file.path(&written.table)),
            );
            self.changes.entry(table).or_default().add.push(file);
        }
        Ok(())
    }

    /// The table that a worker's file joins, and the file as it must be there.
    fn place(
        &self,
        written: &Written,
        admission: &Admission,
        settlement: &Settlement,
    ) -> Result<Option<(String, DataFile)>> {
        let unwanted: HashSet<InputId> =
            written.inputs.iter().copied().filter(|&id| !settlement.delivers(id)).collect();
        if unwanted.len() == written.inputs.len() {
            return Ok(None);
        }
        let placement = &admission.placements[&written.shape];
        let table = placement.table.to_string();
        let definition = admission.router.get(&table).expect("a placed shape has a table");
        let schema = file_schema(definition, &placement.positions, &written.columns);
        if !unwanted.is_empty() || schema != written.schema {
            let reader = Reader::open(&self.lake.store, &written.table, &written.file)?;
            let file = reader.rewrite(&self.uploads, &table, schema, &unwanted)?;
            return Ok(Some((table, file)));
        }
        if table != written.table {
            self.lake.store.copy(&written.file.path(&written.table), &written.file.path(&table))?;
        }
        Ok(Some((table, written.file.clone())))
    }

    /// Takes the rows of `leaving` out of a table's files, and widens their columns to `definition`.
    pub fn revise(
        &mut self,
        name: &str,
        definition: &Definition,
        leaving: &HashSet<InputId>,
    ) -> Result<()> {
        let Some(table) = self.head.tables.get(name) else { return Ok(()) };
        let kinds: HashMap<&str, _> =
            definition.columns.iter().map(|own| (&*own.name, own.column.kind)).collect();
        let mut before = table.definition.columns.iter().filter(|own| own.column.is_typed());
        let retyped =
            before.any(|own| kinds.get(&*own.name).is_some_and(|&kind| kind != own.column.kind));
        let revise = |file: &DataFile| -> Result<Option<Removal>> {
            let shrinks = file.may_hold(leaving);
            if !shrinks && !retyped {
                return Ok(None);
            }
            let reader = Reader::open(&self.lake.store, name, file)?;
            let staying = if shrinks { reader.rows_without(leaving)? } else { file.rows };
            let fields =
                reader.schema().fields().iter().map(|field| match kinds.get(&**field.name()) {
                    Some(kind) => field.as_ref().clone().with_data_type(kind.arrow()),
                    None => field.as_ref().clone(),
                });
            let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
            if staying == file.rows && schema.fields() == reader.schema().fields() {
                return Ok(None);
            }
            let successor = (staying > 0)
                .then(|| reader.rewrite(&self.uploads, name, schema, leaving))
                .transpose()?;
            Ok(Some(Removal { successor, ..Removal::of(file) }))
        };
        let removals: Vec<Option<Removal>> =
            table.files.par_iter().map(revise).collect::<Result<_>>()?;
        let change = self.changes.entry(name.into()).or_default();
        change.remove.extend(removals.into_iter().flatten());
        self.made.extend(change.new_files().map(|file| file.path(name)));
        Ok(())
    }

    /// Also merges the small files of the tables that change.
    pub fn changes(&mut self) -> Result<BTreeMap<String, Change>> {
        self.changes.retain(|_, change| {
            change.definition.is_some() || !change.add.is_empty() || !change.remove.is_empty()
        });
        for (name, change) in &mut self.changes {
            let files = self.head.tables.get(name).into_iter().flat_map(|table| &table.files);
            let untouched =
                files.filter(|file| !change.remove.iter().any(|gone| gone.name == file.name));
            let merged = merge::tidy(&self.uploads, name, untouched)?;
            self.made
                .extend(merged.iter().flat_map(|gone| &gone.successor).map(|file| file.path(name)));
            change.remove.extend(merged);
        }
        Ok(std::mem::take(&mut self.changes))
    }

    /// Waits until the files made here are synced, and gives their paths.
    pub fn finish(self) -> Result<Vec<String>> {
        self.uploads.wait()?;
        Ok(self.made)
    }
}
