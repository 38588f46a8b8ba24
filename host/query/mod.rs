//! SQL over one version of a lake, by DataFusion. A query reads that lake and nothing else.

mod provider;
pub mod write;

use std::sync::Arc;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::SchemaRef;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::context::SQLOptions;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::{SessionConfig, SessionContext};
use futures::StreamExt;
use tokio::runtime::Runtime;

use crate::lake::{Lake, Snapshot};
use crate::problem::{choices, refusal};

/// A running query: an iterator over its batches of rows.
pub struct Query {
    stream: SendableRecordBatchStream,
    runtime: Runtime,
}

impl Query {
    pub fn start(lake: &Lake, at: Snapshot, sql: &str, threads: usize) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(threads)
            .enable_time()
            .build()?;
        let config =
            SessionConfig::new().with_target_partitions(threads).with_information_schema(true);
        let context = SessionContext::new_with_config(config);
        context.register_object_store(provider::url().as_ref(), lake.store.0.clone());
        let names: Vec<String> = at.tables.keys().cloned().collect();
        for (name, table) in at.tables {
            let reference = datafusion::common::TableReference::bare(name.as_str());
            context.register_table(reference, Arc::new(provider::Provider::new(name, table)))?;
        }
        let stream = runtime.block_on(async {
            let mut state = context.state();
            let plan = state.create_logical_plan(sql).await?;
            SQLOptions::new()
                .with_allow_ddl(false)
                .with_allow_dml(false)
                .with_allow_statements(false)
                .verify_plan(&plan)?;
            if !plan.exists(|step| Ok(reorders(step)))? {
                // Threads would shuffle the batches, and samples are expected in their order.
                state.config_mut().options_mut().execution.target_partitions = 1;
            }
            datafusion::dataframe::DataFrame::new(state, plan).execute_stream().await
        });
        Ok(Self { stream: stream.map_err(|error| explain(error, &names))?, runtime })
    }

    pub fn schema(&self) -> SchemaRef {
        self.stream.schema()
    }
}

impl Iterator for Query {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.runtime.block_on(self.stream.next())?.map_err(|error| explain(error, &[])))
    }
}

/// Whether a step gives rows in an order of its own.
fn reorders(step: &LogicalPlan) -> bool {
    use LogicalPlan::*;
    matches!(step, Aggregate(_) | Distinct(_) | Join(_) | Sort(_))
}

fn explain(error: DataFusionError, tables: &[String]) -> anyhow::Error {
    let message = match error.find_root() {
        DataFusionError::SQL(error, _) => error.to_string(),
        other => other.message().into_owned(),
    };
    let unknown = message
        .strip_prefix("table 'datafusion.public.")
        .and_then(|rest| rest.split_once("' not found"));
    if let Some((name, _)) = unknown {
        return refusal(
            format!("the lake has no table `{name}`"),
            choices(name, tables.iter().map(String::as_str)),
        );
    }
    if ["DDL not supported", "DML not supported", "Statement not supported"]
        .iter()
        .any(|start| message.starts_with(start))
    {
        return refusal("`sql` only reads the lake", "to save a result, use --output FILE");
    }
    // An unknown column is answered with all the known ones, which may be thousands.
    anyhow::anyhow!("{message:.1500}")
}
