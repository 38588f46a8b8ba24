//! One table as a stored step sees it: every row, in the fixed order and in one partition.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::source::{DataSource, DataSourceExec};
use datafusion::error::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_expr::projection::ProjectionExprs;
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::stream::RecordBatchReceiverStream;
use datafusion::physical_plan::{DisplayFormatType, ExecutionPlan, Partitioning};

use crate::lake::ordered::{Ordered, Ranks};
use crate::lake::{Lake, Table};
use crate::problem::explain;

/// Batches read ahead of the query, on another thread.
const READ_AHEAD: usize = 4;

/// A table's files could not be read, which is no fault of the query's.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unreadable(String);

#[derive(Clone, Debug)]
pub struct Fixed {
    pub lake: Lake,
    pub name: String,
    pub table: Arc<Table>,
    pub schema: SchemaRef,
    pub ranks: Arc<Ranks>,
}

#[async_trait::async_trait]
impl TableProvider for Fixed {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&[usize]>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let projected = projection.map(|columns| self.schema.project(columns)).transpose()?;
        let schema = projected.map_or(self.schema.clone(), Arc::new);
        Ok(DataSourceExec::from_data_source(Self { schema, ..self.clone() }))
    }
}

impl DataSource for Fixed {
    fn open(&self, _: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let mut stream = RecordBatchReceiverStream::builder(self.schema.clone(), READ_AHEAD);
        let (sender, Self { lake, name, table, schema, ranks }) = (stream.tx(), self.clone());
        stream.spawn_blocking(move || {
            let external = |error| DataFusionError::External(Box::new(Unreadable(explain(&error))));
            for rows in Ordered::new(&lake, &name, table, schema, &ranks).map_err(external)? {
                if sender.blocking_send(Ok(rows.map_err(external)?)).is_err() {
                    break;
                }
            }
            Ok(())
        });
        Ok(stream.build())
    }

    /// A join keeps its smaller side in memory.
    fn partition_statistics(&self, _: Option<usize>) -> Result<Arc<Statistics>> {
        let rows = Precision::Exact(self.table.rows() as usize);
        Ok(Arc::new(Statistics::new_unknown(&self.schema).with_num_rows(rows)))
    }

    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.name)
    }

    fn output_partitioning(&self) -> Partitioning {
        Partitioning::UnknownPartitioning(1)
    }

    fn eq_properties(&self) -> EquivalenceProperties {
        EquivalenceProperties::new(self.schema.clone())
    }

    fn with_fetch(&self, _: Option<usize>) -> Option<Arc<dyn DataSource>> {
        None
    }

    fn fetch(&self) -> Option<usize> {
        None
    }

    fn try_swapping_with_projection(
        &self,
        _: &ProjectionExprs,
    ) -> Result<Option<Arc<dyn DataSource>>> {
        Ok(None)
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }
}
