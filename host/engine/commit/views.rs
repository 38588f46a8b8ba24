//! Keeps the view of each table with a key in step with that table, in the same version.

use std::collections::{BTreeMap, HashSet};

use super::Head;
use crate::lake::derivation::{Basis, Derivation, Formula, Kind, State};
use crate::lake::ledger::{Change, Record};
use crate::lake::newest::HISTORY;
use crate::lake::provenance::Input;
use crate::lake::{Snapshot, Table};
use crate::query;

pub fn follow(head: &Snapshot, record: &mut Record) {
    let definition = |name: &str| {
        let changed = record.tables.get(name).and_then(|change| change.definition.as_ref());
        changed.or_else(|| Some(&head.tables.get(name)?.definition))
    };
    for name in record.tables.keys() {
        let view = name.strip_suffix(HISTORY).unwrap_or(name);
        let history = format!("{view}{HISTORY}");
        let Some((table, key)) =
            definition(&history).and_then(|own| own.key.as_ref().map(|key| (own, key)))
        else {
            continue;
        };
        // While a source gains or loses its key, rows with none may lie under the view's name.
        let wanted = !table.retired && definition(view).is_none_or(|plain| plain.retired);
        let state = if wanted { State::Current } else { State::Retired };
        let formula = Formula { kind: Kind::View, sql: key.sql(&history), chain: Vec::new() };
        if head
            .steps
            .get(view)
            .map_or(!wanted, |step| step.formula == formula && step.state == state)
        {
            continue;
        }
        let step = Derivation {
            formula,
            state,
            source: Some(table.source.clone()),
            version: record.version,
            engine: query::engine(),
            model: None,
            basis: Basis::default(),
            outputs: Default::default(),
            after: Default::default(),
            warnings: Vec::new(),
        };
        record.steps.insert(view.into(), step);
    }
}

/// Where inputs change places in time, their view has other rows although no file changed. Steps
/// go by their tables' versions, so those tables get a new one.
pub fn reorder(head: &Head, rows: &[Input], tables: &mut BTreeMap<String, Change>) {
    let placed = |input: &Input| (input.first_version, input.path.clone());
    let moved =
        |row: &&Input| head.known.get(row.id).is_some_and(|before| placed(before) != placed(row));
    let sources: HashSet<&str> = rows.iter().filter(moved).map(|row| &*row.source).collect();
    for (name, Table { definition, .. }) in &head.snapshot.tables {
        if definition.key.is_some() && sources.contains(&*definition.source) {
            tables
                .entry(name.clone())
                .or_default()
                .definition
                .get_or_insert_with(|| definition.clone());
        }
    }
}
