//! One table as DataFusion sees it: the Parquet files that the ledger lists for a version.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::Statistics;
use datafusion::common::stats::Precision;
use datafusion::datasource::listing::PartitionedFile;
use datafusion::datasource::physical_plan::{FileGroup, FileScanConfigBuilder, ParquetSource};
use datafusion::datasource::source::DataSourceExec;
use datafusion::error::Result;
use datafusion::execution::object_store::ObjectStoreUrl;
use datafusion::logical_expr::{Expr, TableProviderFilterPushDown, TableType};
use datafusion::physical_plan::ExecutionPlan;

use crate::lake::Table;

pub fn url() -> ObjectStoreUrl {
    ObjectStoreUrl::parse("lake://tables").expect("the URL is valid")
}

#[derive(Debug)]
pub struct Provider {
    name: String,
    table: Table,
    schema: SchemaRef,
}

impl Provider {
    pub fn new(name: String, table: Table) -> Self {
        Self { name, schema: table.definition.arrow_schema(), table }
    }
}

#[async_trait::async_trait]
impl TableProvider for Provider {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    /// The optimiser hands filters to the Parquet reader, which skips row groups by their bounds.
    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        _filters: &[Expr],
        limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let files = self
            .table
            .files
            .iter()
            .map(|file| PartitionedFile::new(file.path(&self.name), file.size));
        let source = ParquetSource::new(self.schema())
            .with_table_parquet_options(state.default_table_options().parquet);
        let statistics = Statistics::new_unknown(&self.schema)
            .with_num_rows(Precision::Exact(self.table.rows() as usize));
        let scan = FileScanConfigBuilder::new(url(), Arc::new(source))
            .with_file_group(FileGroup::new(files.collect()))
            .with_preserve_order(state.config().target_partitions() == 1)
            .with_statistics(statistics)
            .with_projection_indices(projection.map(<[usize]>::to_vec))?
            .with_limit(limit);
        Ok(DataSourceExec::from_data_source(scan.build()))
    }
}
