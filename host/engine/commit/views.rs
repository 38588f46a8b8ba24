//! Keeps the view of each table with a key in step with that table, in the same version.

use crate::lake::Snapshot;
use crate::lake::derivation::{Basis, Derivation, Formula, Kind, State};
use crate::lake::ledger::Record;
use crate::lake::newest::HISTORY;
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
