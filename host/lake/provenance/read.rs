//! Reads the provenance tables of one version.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::{Array, AsArray, RecordBatch, StringArray};
use arrow::datatypes::Int64Type;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::{CHUNK_ROWS, INPUTS, Input, OUTPUTS, Output, STEPS, Stamp, intact};
use crate::lake::definition::INPUT;
use crate::lake::files::InputId;
use crate::lake::ledger::{Pin, PinnedStep};
use crate::lake::{Lake, Snapshot, raw};

/// Shares one allocation among equal texts.
#[derive(Default)]
struct Texts(HashSet<Arc<str>>);

impl Texts {
    fn share(&mut self, text: &str) -> Arc<str> {
        if !self.0.contains(text) {
            self.0.insert(text.into());
        }
        self.0.get(text).expect("it was just added").clone()
    }
}

fn texts<'a, const N: usize>(
    rows: &'a RecordBatch,
    names: [&str; N],
) -> Option<[&'a StringArray; N]> {
    names
        .iter()
        .map(|name| rows.column_by_name(name)?.as_string_opt())
        .collect::<Option<Vec<_>>>()?
        .try_into()
        .ok()
}

fn numbers<'a, const N: usize>(rows: &'a RecordBatch, names: [&str; N]) -> Option<[&'a [i64]; N]> {
    let column = |name: &&str| {
        Some(&rows.column_by_name(name)?.as_primitive_opt::<Int64Type>()?.values()[..])
    };
    names.iter().map(column).collect::<Option<Vec<_>>>()?.try_into().ok()
}

impl Lake {
    fn read_provenance(
        &self,
        at: &Snapshot,
        table: &str,
        mut read: impl FnMut(&RecordBatch) -> Option<()>,
    ) -> Result<()> {
        for file in at.tables.get(table).into_iter().flat_map(|table| &table.files) {
            let bytes = intact(&self.store, table, &file.name, file.sha256)?;
            for rows in ParquetRecordBatchReader::try_new(bytes, CHUNK_ROWS)? {
                read(&rows?)
                    .with_context(|| format!("the lake's {} is damaged", file.path(table)))?;
            }
        }
        Ok(())
    }

    pub fn inputs(&self, at: &Snapshot) -> Result<Vec<Input>> {
        let (mut inputs, mut shared) = (Vec::new(), Texts::default());
        self.read_provenance(at, INPUTS, |rows| {
            let [source, path, sha256, status, problems, chain, raw_file, captures] = texts(
                rows,
                ["source", "path", "sha256", "status", "problems", "chain", "raw_file", "captures"],
            )?;
            let [id, size, version, first_version, raw_offset, modified, changed] = numbers(
                rows,
                [
                    INPUT,
                    "size",
                    "version",
                    "first_version",
                    "raw_offset",
                    "modified_ns",
                    "changed_ns",
                ],
            )?;
            for row in 0..rows.num_rows() {
                inputs.push(Input {
                    id: id[row],
                    source: shared.share(source.value(row)),
                    path: path.value(row).into(),
                    captures: serde_json::from_str(captures.value(row)).ok()?,
                    sha256: sha256.value(row).parse().ok()?,
                    stamp: Stamp {
                        size: size[row] as u64,
                        modified_ns: modified[row],
                        changed_ns: changed[row],
                    },
                    status: serde_json::from_value(status.value(row).into()).ok()?,
                    problems: if problems.is_null(row) {
                        Vec::new()
                    } else {
                        serde_json::from_str(problems.value(row)).ok()?
                    },
                    version: version[row] as u64,
                    first_version: first_version[row] as u64,
                    chain: chain.value(row).parse().ok()?,
                    raw: raw::Place {
                        file: shared.share(raw_file.value(row)),
                        offset: raw_offset[row] as u64,
                    },
                });
            }
            Some(())
        })?;
        Ok(inputs)
    }

    /// A copy of a lake keeps raw bytes in other places, which only its `newest` version gives.
    pub fn inputs_with_places(&self, at: &Snapshot, newest: &Snapshot) -> Result<Vec<Input>> {
        let mut inputs = self.inputs(at)?;
        if at.version != newest.version {
            let kept = self.inputs(newest)?.into_iter().filter(|input| !input.raw.is_nowhere());
            let places: HashMap<_, _> = kept.map(|input| (input.sha256, input.raw)).collect();
            inputs.iter_mut().for_each(|input| {
                input.raw = places.get(&input.sha256).cloned().unwrap_or_else(raw::Place::nowhere)
            });
        }
        Ok(inputs)
    }

    /// The chain that made each input's rows, or that it failed in. Equal chains are shared.
    pub fn chains(&self, at: &Snapshot) -> Result<HashMap<InputId, Arc<[PinnedStep]>>> {
        let (mut distinct, mut steps) = (HashMap::<Vec<String>, usize>::new(), Vec::new());
        let mut numbered = HashMap::<InputId, BTreeMap<i64, usize>>::new();
        self.read_provenance(at, STEPS, |rows| {
            let cells = texts(rows, ["plugin", "version", "sha256", "settings", "on_tables"])?;
            let [input, position, keep] = numbers(rows, [INPUT, "step", "keep"])?;
            for row in 0..rows.num_rows() {
                let (cells, keep) = (cells.map(|cells| cells.value(row)), keep[row] == 1);
                let key = cells.iter().map(|&cell| cell.into()).chain([keep.to_string()]).collect();
                let number = *distinct.entry(key).or_insert(steps.len());
                if number == steps.len() {
                    let [name, version, sha256, settings, on] = cells;
                    let plugin = Pin {
                        name: name.into(),
                        version: version.parse().ok()?,
                        sha256: sha256.parse().ok()?,
                    };
                    let (settings, on) =
                        (serde_json::from_str(settings).ok()?, serde_json::from_str(on).ok()?);
                    let signature = at.signatures.get(&plugin.sha256).cloned();
                    steps.push(PinnedStep {
                        plugin,
                        signature,
                        settings,
                        chosen: Vec::new(),
                        on,
                        keep,
                    });
                }
                numbered.entry(input[row]).or_default().insert(position[row], number);
            }
            Some(())
        })?;
        let mut chains = HashMap::<Vec<usize>, Arc<[PinnedStep]>>::new();
        let mut chain = |numbers: BTreeMap<_, usize>| {
            let entry = chains.entry(numbers.into_values().collect());
            entry
                .or_insert_with_key(|numbers| {
                    numbers.iter().map(|&number| steps[number].clone()).collect()
                })
                .clone()
        };
        Ok(numbered.into_iter().map(|(input, numbers)| (input, chain(numbers))).collect())
    }

    /// What each input that has rows put in each table.
    pub fn outputs(&self, at: &Snapshot) -> Result<HashMap<InputId, Vec<Output>>> {
        let (mut outputs, mut shared) = (HashMap::<_, Vec<_>>::new(), Texts::default());
        self.read_provenance(at, OUTPUTS, |rows| {
            let [table, original, digest, schema] =
                texts(rows, ["table_name", "original", "digest", "schema"])?;
            let [input, count] = numbers(rows, [INPUT, "row_count"])?;
            for row in 0..rows.num_rows() {
                outputs.entry(input[row]).or_default().push(Output {
                    input: input[row],
                    table: shared.share(table.value(row)),
                    original: shared.share(original.value(row)),
                    rows: count[row] as u64,
                    digest: digest.value(row).parse().ok()?,
                    schema: shared.share(schema.value(row)),
                });
            }
            Some(())
        })?;
        Ok(outputs)
    }
}
