//! Follows a result's columns back to stored ones, so that they keep their units.

use datafusion::logical_expr::{Expr, LogicalPlan};

use crate::lake::Snapshot;
use crate::table::Column;

/// The stored column whose values a column of a plan has, or whose unit it keeps.
pub fn origin<'a>(at: &'a Snapshot, plan: &LogicalPlan, index: usize) -> Option<&'a Column> {
    match plan {
        LogicalPlan::TableScan(scan) => {
            let columns = &at.tables.get(scan.table_name.table())?.definition.columns;
            let name = plan.schema().field(index).name();
            columns.iter().find(|own| own.name == *name).map(|own| &own.column)
        }
        LogicalPlan::Projection(projection) => {
            through(at, &projection.input, &projection.expr[index])
        }
        LogicalPlan::Aggregate(groups) => {
            let mut expressions = groups.group_expr.iter().chain(&groups.aggr_expr);
            let plain = expressions.clone().count() == plan.schema().fields().len();
            through(at, &groups.input, expressions.nth(index).filter(|_| plain)?)
        }
        LogicalPlan::SubqueryAlias(alias) => origin(at, &alias.input, index),
        LogicalPlan::Filter(_)
        | LogicalPlan::Sort(_)
        | LogicalPlan::Limit(_)
        | LogicalPlan::Distinct(_)
        | LogicalPlan::Window(_)
        | LogicalPlan::Join(_) => {
            let column = Expr::Column(plan.schema().qualified_field(index).into());
            plan.inputs().into_iter().find_map(|input| through(at, input, &column))
        }
        _ => None,
    }
}

fn through<'a>(at: &'a Snapshot, input: &LogicalPlan, expression: &Expr) -> Option<&'a Column> {
    const SAME_UNIT: [&str; 8] =
        ["min", "max", "avg", "sum", "median", "stddev", "first_value", "last_value"];
    match expression {
        Expr::Column(column) => origin(at, input, input.schema().maybe_index_of_column(column)?),
        Expr::Alias(alias) => through(at, input, &alias.expr),
        Expr::AggregateFunction(call) if SAME_UNIT.contains(&call.func.name()) => {
            through(at, input, call.params.args.first()?)
        }
        _ => None,
    }
}
