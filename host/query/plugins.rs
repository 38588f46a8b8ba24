//! `_plugins`: every plugin that the ledger names, and who signed it, as a table.

use std::sync::Arc;

use anyhow::Result;
use arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::datasource::MemTable;

use crate::lake::Snapshot;
use crate::lake::ledger::Pin;

pub const NAME: &str = "_plugins";

pub fn table(at: &Snapshot) -> Result<MemTable> {
    let text = |cell: &dyn Fn(&Pin) -> Option<String>| -> ArrayRef {
        Arc::new(at.plugins.iter().map(cell).collect::<StringArray>())
    };
    let signature = |pin: &Pin| at.signatures.get(&pin.sha256).cloned();
    let rows = RecordBatch::try_from_iter([
        ("plugin", text(&|pin| Some(pin.name.clone()))),
        ("version", text(&|pin| Some(pin.version.to_string()))),
        ("sha256", text(&|pin| Some(pin.sha256.to_string()))),
        ("signer", text(&|pin| Some(signature(pin)?.signer.to_string()))),
        ("signature", text(&|pin| Some(signature(pin)?.text))),
    ])?;
    Ok(MemTable::try_new(rows.schema(), vec![vec![rows]])?)
}
