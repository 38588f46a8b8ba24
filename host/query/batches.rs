//! How many rows a query takes at a time: fewer where it reads large values, such as frames.

use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::error::Result;
use datafusion::execution::SessionState;
use datafusion::logical_expr::LogicalPlan;

use crate::lake::Snapshot;
use crate::lake::files::{BATCH_ROWS, batch_rows};

pub fn rows(state: &SessionState, plan: &LogicalPlan, at: &Snapshot) -> Result<usize> {
    let mut rows = BATCH_ROWS;
    if at.tables.values().flat_map(|table| &table.files).all(|file| file.widths.is_empty()) {
        return Ok(rows);
    }
    // Only the optimised plan tells which columns are read.
    state.optimize(plan)?.apply_with_subqueries(|step| {
        if let LogicalPlan::TableScan(scan) = step
            && let Some(table) = at.tables.get(scan.table_name.table())
        {
            let columns = scan.projected_schema.fields().iter().map(|field| &**field.name());
            rows = rows.min(batch_rows(&table.files, columns));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(rows)
}
