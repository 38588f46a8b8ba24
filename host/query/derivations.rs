//! `_derivations`: what the ledger says of SQL and model steps, as a table.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use datafusion::datasource::MemTable;
use serde_json::json;

use crate::lake::Snapshot;
use crate::lake::derivation::Derivation;

pub const NAME: &str = "_derivations";

pub fn table(at: &Snapshot) -> Result<MemTable> {
    let text = |cell: &dyn Fn(&str, &Derivation) -> Option<String>| -> ArrayRef {
        Arc::new(at.steps.iter().map(|(name, step)| cell(name, step)).collect::<StringArray>())
    };
    let versions = at.steps.values().map(|step| step.version as i64);
    let rows = RecordBatch::try_from_iter([
        ("name", text(&|name, _| Some(name.into()))),
        ("kind", text(&|_, step| Some(step.formula.kind.to_string()))),
        ("state", text(&|name, _| Some(at.step_state(name).to_string()))),
        ("version", Arc::new(Int64Array::from_iter_values(versions))),
        ("sql", text(&|_, step| Some(step.formula.sql.clone()))),
        ("engine", text(&|_, step| Some(step.engine.clone()))),
        ("plugins", text(&|_, step| Some(json!(step.formula.chain).to_string()))),
        ("model", text(&|_, step| step.model.map(Into::into))),
        ("reads", text(&|_, step| Some(json!(step.basis.reads).to_string()))),
        ("outputs", text(&|_, step| Some(json!(step.outputs).to_string()))),
        ("warnings", text(&|_, step| Some(json!(step.warnings).to_string()))),
    ])?;
    Ok(MemTable::try_new(rows.schema(), vec![vec![rows]])?)
}
