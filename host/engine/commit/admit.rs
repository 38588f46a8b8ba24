//! Fits each delivered input's columns into its tables, in path order.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::Head;
use super::settle::Settlement;
use crate::engine::receipt::{Finding, Outcome, Produced, Run};
use crate::engine::routing::{Route, Router, Shape};
use crate::lake::definition::{Clash, Definition};
use crate::lake::files::InputId;
use crate::lake::provenance::{Emitted, Output};
use crate::problem::Problem;
use crate::table::{Column, Kind};

/// The table of a shape, and the position there of each of its columns.
pub struct Placement {
    pub table: Arc<str>,
    pub positions: Vec<usize>,
    /// For `_outputs`.
    schema: Arc<str>,
}

pub struct Admission {
    pub router: Router,
    /// The tables that rows are leaving.
    pub vacated: BTreeSet<Arc<str>>,
    /// For each of those, the columns that some input still has.
    held: HashMap<Arc<str>, HashSet<String>>,
    pub placements: HashMap<Arc<Shape>, Placement>,
    pub outputs: Vec<Output>,
    /// By the index of the outcome.
    pub clashes: Vec<(usize, Problem)>,
    pub warnings: Vec<(InputId, Problem)>,
    pub notes: Vec<String>,
}

impl Admission {
    pub fn new(
        head: &Head,
        settlement: &Settlement,
        holdings: &HashMap<InputId, Vec<Output>>,
        outcomes: &[Outcome],
    ) -> Result<Self> {
        let leaving = settlement.leaving.iter().filter_map(|id| holdings.get(id)).flatten();
        let mut admission = Self {
            router: Router::new(&head.snapshot),
            vacated: leaving.map(|output| output.table.clone()).collect(),
            held: HashMap::new(),
            placements: HashMap::new(),
            outputs: Vec::new(),
            clashes: Vec::new(),
            warnings: Vec::new(),
            notes: Vec::new(),
        };
        admission.vacate(head, settlement, holdings)?;
        for (index, (outcome, fate)) in outcomes.iter().zip(&settlement.fates).enumerate() {
            if let (Finding::Ran(arrival, Run { tables: Some(tables), .. }), Some(_)) =
                (&outcome.result, fate)
                && settlement.delivers(arrival.id)
                && let Err(clash) = admission.admit(arrival.id, tables)
            {
                admission.clashes.push((index, *clash));
            }
        }
        admission.restore_unused(head);
        Ok(admission)
    }

    /// Only rows that stay can clash. A column that none of them has loses its type and, if the
    /// rows are leaving for another chain, its place.
    fn vacate(
        &mut self,
        head: &Head,
        settlement: &Settlement,
        holdings: &HashMap<InputId, Vec<Output>>,
    ) -> Result<()> {
        let mut staying = HashMap::<&str, HashSet<&str>>::new();
        let mut rechained = HashSet::<&str>::new();
        for output in holdings.values().flatten() {
            if !settlement.leaving.contains(&output.input) {
                staying.entry(&output.table).or_default().insert(&output.schema);
            } else if settlement.ran.contains(&output.input) {
                rechained.insert(&output.table);
            }
        }
        for table in &self.vacated {
            let mut typed = HashMap::<String, bool>::new();
            for schema in staying.get(&**table).into_iter().flatten() {
                for Emitted { name, column } in serde_json::from_str::<Vec<Emitted>>(schema)? {
                    *typed.entry(name).or_default() |= column.is_typed();
                }
            }
            let mut definition = head.snapshot.tables[&**table].definition.clone();
            definition.retired = typed.is_empty() && rechained.contains(&**table);
            definition
                .columns
                .retain(|own| typed.contains_key(&own.name) || !rechained.contains(&**table));
            for own in
                definition.columns.iter_mut().filter(|own| typed.get(&own.name) != Some(&true))
            {
                (own.column.kind, own.column.unit) = (Kind::UNKNOWN, None);
            }
            self.router.set(table, Some(definition));
            self.held.insert(table.clone(), typed.into_keys().collect());
        }
        Ok(())
    }

    /// What no new input made use of is as it was.
    fn restore_unused(&mut self, head: &Head) {
        for table in &self.vacated {
            let (before, now) =
                (&head.snapshot.tables[&**table].definition, self.router.changed.get_mut(&**table));
            let now = now.expect("a vacated table was changed");
            if now.columns.is_empty() {
                now.columns.clone_from(&before.columns);
            }
            let before: HashMap<&str, &Column> =
                before.columns.iter().map(|own| (&*own.name, &own.column)).collect();
            for own in now.columns.iter_mut().filter(|own| !own.column.is_typed()) {
                own.column =
                    before.get(&*own.name).map_or(own.column.clone(), |&column| column.clone());
            }
        }
    }

    /// A changed table as it is to be recorded: without the columns that none of its inputs has.
    pub fn settled(&self, table: &str) -> Definition {
        let mut definition = self.router.changed[table].clone();
        let Some(mut held) = self.held.get(table).cloned() else { return definition };
        let placed = self.placements.values().filter(|placement| *placement.table == *table);
        held.extend(
            placed
                .flat_map(|placement| &placement.positions)
                .map(|&at| definition.columns[at].name.clone()),
        );
        definition.columns.retain(|own| held.is_empty() || held.contains(&own.name));
        definition
    }

    /// Admits all of an input's tables, or none.
    fn admit(&mut self, input: InputId, tables: &[Produced]) -> Result<(), Box<Problem>> {
        let (mut undo, mut warnings, mut notes) = (Vec::new(), Vec::new(), Vec::new());
        for Produced { shape, .. } in tables {
            if self.placements.contains_key(shape) {
                continue;
            }
            let Route { table, fit, unlike } = self.router.route(shape);
            let fit = fit.map_err(|clash| Box::new(explain(&table, &clash))).and_then(
                |(definition, positions)| {
                    match self
                        .router
                        .get(&table)
                        .and_then(|before| lacking(&table, before, &definition))
                    {
                        Some(warning) if shape.key.is_some() => {
                            return Err(would_override(warning).into());
                        }
                        warning => warnings.extend(warning),
                    }
                    Ok((definition, positions))
                },
            );
            let (definition, positions) = match fit {
                Ok(fit) => fit,
                Err(problem) => {
                    for (shape, table, before) in undo.into_iter().rev() {
                        self.placements.remove::<Arc<Shape>>(shape);
                        self.router.set(String::as_str(&table), before);
                    }
                    return Err(problem);
                }
            };
            notes.extend(unlike.map(|unlike| {
                format!("some files' columns are unlike those of {unlike}, so they are in {table}; --as puts files in one table")
            }));
            let emitted = shape.columns.iter().zip(&positions).map(|(column, &position)| Emitted {
                name: definition.columns[position].name.clone(),
                column: column.clone(),
            });
            let schema = serde_json::to_string(&emitted.collect::<Vec<_>>())
                .expect("a schema is JSON")
                .into();
            self.placements.insert(
                shape.clone(),
                Placement { table: table.as_str().into(), positions, schema },
            );
            let before = self.router.set(&table, Some(definition));
            undo.push((shape, table, before));
        }
        self.warnings.extend(warnings.into_iter().map(|warning| (input, warning)));
        self.notes.extend(notes);
        for Produced { shape, rows, digest } in tables {
            let Placement { table, schema, .. } = &self.placements[shape];
            let (table, original, schema) = (table.clone(), shape.original.clone(), schema.clone());
            self.outputs.push(Output {
                input,
                table,
                original,
                rows: *rows,
                digest: *digest,
                schema,
            });
        }
        Ok(())
    }
}

fn explain(table: &str, clash: &Clash) -> Problem {
    let (name, here, there) =
        (&clash.input.original, clash.input.describe(), clash.table.describe());
    let problem =
        Problem::error(Problem::CLASH, format!("it is {here} here, and {there} in table {table}"));
    Problem { place: Some(format!("column {name:?}")), ..problem }
        .hint("declare the column's type if the decoder has such a setting, or give such files a source of their own")
}

/// In a table with a key, the values that an input lacks would take the place of real ones.
fn would_override(lacking: Problem) -> Problem {
    Problem::error(Problem::CLASH, format!("{}; its rows would hide theirs", lacking.message))
        .hint("export the file again with that column; or have `tidy` rename it, add it empty, or drop it from all")
}

/// A warning about the columns that every input before this one had.
fn lacking(table: &str, before: &Definition, after: &Definition) -> Option<Problem> {
    let lost = before
        .columns
        .iter()
        .zip(&after.columns)
        .filter(|(before, after)| after.sometimes && !before.sometimes);
    let names: Vec<String> = lost.map(|(own, _)| format!("{:?}", own.column.original)).collect();
    let listed = match names.len() {
        0 => return None,
        1..=5 => names.join(", "),
        count => format!("{} and {} more columns", names[..4].join(", "), count - 4),
    };
    Some(Problem::warning(
        "missing-column",
        format!("it lacks {listed}, which every earlier input of table {table} had"),
    ))
}
