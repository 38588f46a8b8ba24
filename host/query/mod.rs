//! SQL over one version of a lake, by DataFusion. A query reads that lake and nothing else.

mod batches;
mod derivations;
pub mod files;
mod fixed;
mod in_turn;
mod integers;
mod newest;
mod outline;
mod plugins;
mod provider;
mod units;
pub mod write;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::common::TableReference;
use datafusion::common::tree_node::TreeNode;
use datafusion::datasource::ViewTable;
use datafusion::error::DataFusionError;
use datafusion::execution::context::SQLOptions;
use datafusion::execution::{SendableRecordBatchStream, SessionStateBuilder};
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};
use datafusion::physical_optimizer::optimizer::PhysicalOptimizer;
use datafusion::prelude::{SessionConfig, SessionContext};
use futures::StreamExt;
use tokio::runtime::Runtime;

pub use fixed::Unreadable;
pub use outline::{Flaw, Outline, Position, basis};

use crate::lake::ordered::Ranks;
use crate::lake::provenance::INPUTS;
use crate::lake::{Lake, Snapshot, Table};
use crate::problem::{choices, refusal};
use crate::table::Column;
use newest::Newest;

/// How often a stored step looks whether it was interrupted.
const TICK: Duration = Duration::from_millis(100);

/// What runs the SQL, as the ledger names it.
pub fn engine() -> String {
    format!("DataFusion {}", datafusion::DATAFUSION_VERSION)
}

/// A running query: an iterator over its batches of rows.
pub struct Query {
    stream: SendableRecordBatchStream,
    runtime: Runtime,
    /// For each column, the stored one that it comes from.
    pub origins: Vec<Option<Column>>,
    interrupt: Option<Arc<AtomicBool>>,
}

impl Query {
    pub fn start(lake: &Lake, at: &Snapshot, sql: &str, threads: usize) -> Result<Self> {
        let config = SessionConfig::new().with_target_partitions(threads);
        let context = context(config.with_information_schema(true));
        context.register_object_store(provider::url().as_ref(), lake.store.0.clone());
        context.register_table(derivations::NAME, Arc::new(derivations::table(at)?))?;
        context.register_table(plugins::NAME, Arc::new(plugins::table(at)?))?;
        let provide = |name: &str, table: &Table| -> Arc<dyn TableProvider> {
            Arc::new(provider::Provider::new(name.into(), table.clone()))
        };
        for view in at.steps.keys() {
            if let Some((name, key)) = at.key_of(view) {
                let [history, inputs] = [&name, INPUTS].map(|it| provide(it, &at.tables[it]));
                let plan =
                    Newest { name, key: key.clone(), history, inputs, threads }.into_view()?;
                let table = ViewTable::new(plan, at.view(view).map(String::from));
                context.register_table(TableReference::bare(&**view), Arc::new(table))?;
            }
        }
        Self::run(&context, at, sql, threads, &provide)
    }

    /// For a stored step: the same tables give the same rows, in the same order and to the bit.
    /// It ends with an error once `interrupt` is set.
    pub fn start_fixed(
        lake: &Lake,
        at: &Snapshot,
        sql: &str,
        ranks: &Arc<Ranks>,
        interrupt: &Arc<AtomicBool>,
    ) -> Result<Self> {
        let context = context(SessionConfig::new().with_target_partitions(1));
        let query = Self::run(&context, at, sql, 1, &|name, table| {
            Arc::new(fixed::Fixed {
                lake: lake.clone(),
                name: name.into(),
                schema: table.definition.arrow_schema(),
                table: Arc::new(table.clone()),
                ranks: ranks.clone(),
            })
        })?;
        Ok(Self { interrupt: Some(interrupt.clone()), ..query })
    }

    fn run(
        context: &SessionContext,
        at: &Snapshot,
        sql: &str,
        threads: usize,
        provide: &dyn Fn(&str, &Table) -> Arc<dyn TableProvider>,
    ) -> Result<Self> {
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime.worker_threads(threads).enable_time().build()?;
        for (name, table) in at.tables.iter().filter(|(name, _)| at.view(name).is_none()) {
            context.register_table(TableReference::bare(&**name), provide(name, table))?;
        }
        let started = runtime.block_on(async {
            let plan = plan(context, at, sql, &mut BTreeSet::new()).await?;
            let origin = |index| units::origin(at, &plan, index).cloned();
            let origins = (0..plan.schema().fields().len()).map(origin).collect();
            let mut state = context.state();
            let rows = batches::rows(&state, &plan, at)?;
            *state.config_mut() = state.config().clone().with_batch_size(rows);
            if !plan.exists(|step| Ok(reorders(step)))? {
                // Threads would shuffle the batches, and samples are expected in their order.
                state.config_mut().options_mut().execution.target_partitions = 1;
            }
            let stream =
                datafusion::dataframe::DataFrame::new(state, plan).execute_stream().await?;
            Ok((stream, origins))
        });
        let (stream, origins) = started.map_err(|error| explain(&error, &at.names()))?;
        Ok(Self { stream, runtime, origins, interrupt: None })
    }

    pub fn schema(&self) -> SchemaRef {
        self.stream.schema()
    }
}

fn context(config: SessionConfig) -> SessionContext {
    let mut rules = PhysicalOptimizer::new().rules;
    rules.insert(0, Arc::new(in_turn::Rule));
    let mut state = SessionStateBuilder::new().with_config(config).with_default_features();
    state.expr_planners().get_or_insert_default().push(Arc::new(integers::Planner));
    SessionContext::new_with_state(state.with_physical_optimizer_rules(rules).build())
}

/// Plans a query, after the views that it reads.
async fn plan(
    context: &SessionContext,
    at: &Snapshot,
    sql: &str,
    begun: &mut BTreeSet<String>,
) -> Result<LogicalPlan, DataFusionError> {
    let state = context.state();
    let statement = state.sql_to_statement(sql, &state.config().options().sql_parser.dialect)?;
    for name in state.resolve_table_references(&statement)? {
        if let Some(view) = at.view(name.table())
            && !context.table_exist(name.clone())?
            && begun.insert(name.table().into())
        {
            let plan = with_distinct_names(Box::pin(plan(context, at, view, begun)).await?)?;
            context.register_table(name, Arc::new(ViewTable::new(plan, Some(view.into()))))?;
        }
    }
    let plan = state.statement_to_plan(statement).await?;
    let options = SQLOptions::new().with_allow_ddl(false).with_allow_dml(false);
    options.with_allow_statements(false).verify_plan(&plan)?;
    Ok(plan)
}

/// A view's columns have no other table's name to tell them apart.
fn with_distinct_names(plan: LogicalPlan) -> Result<LogicalPlan, DataFusionError> {
    let names = write::distinct_names(plan.schema().as_arrow());
    if names.fields() == plan.schema().fields() {
        return Ok(plan);
    }
    let columns = plan.schema().columns().into_iter().zip(names.fields());
    let columns: Vec<Expr> =
        columns.map(|(column, field)| Expr::Column(column).alias(field.name())).collect();
    LogicalPlanBuilder::from(plan).project(columns)?.build()
}

impl Iterator for Query {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        let next = self.runtime.block_on(async {
            loop {
                if self.interrupt.as_ref().is_some_and(|flag| flag.load(Ordering::Relaxed)) {
                    bail!("interrupted");
                }
                if let Ok(next) = tokio::time::timeout(TICK, self.stream.next()).await {
                    return next.transpose().map_err(|error| explain(&error, &[]));
                }
            }
        });
        next.transpose()
    }
}

/// Whether a step gives rows in an order of its own.
fn reorders(step: &LogicalPlan) -> bool {
    use LogicalPlan::*;
    matches!(step, Aggregate(_) | Distinct(_) | Join(_) | Sort(_))
}

fn message(error: &DataFusionError) -> String {
    match error.find_root() {
        DataFusionError::SQL(error, _) => error.to_string(),
        other => other.message().into_owned(),
    }
}

fn explain(error: &DataFusionError, tables: &[&str]) -> anyhow::Error {
    if let DataFusionError::External(cause) = error.find_root()
        && let Some(unreadable) = cause.downcast_ref::<Unreadable>()
    {
        return unreadable.clone().into();
    }
    let message = message(error);
    let unknown = message
        .strip_prefix("table 'datafusion.public.")
        .and_then(|rest| rest.split_once("' not found"));
    if let Some((name, _)) = unknown {
        let hint = choices(name, tables.iter().copied());
        return refusal(format!("the lake has no table `{name}`"), hint);
    }
    if ["DDL not supported", "DML not supported", "Statement not supported"]
        .iter()
        .any(|start| message.starts_with(start))
    {
        return refusal("a query only reads the lake", "to save a result, use --output FILE");
    }
    // An unknown column is answered with all the known ones, which may be thousands.
    anyhow::anyhow!("{message:.1500}")
}
