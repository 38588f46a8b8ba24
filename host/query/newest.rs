//! A quick way to the rows of a key's view. `Key::sql` defines them, and stored steps run that.
//!
//! One pass over the keys marks the rows that a newer one supersedes, and the table is then read
//! without those.

use std::collections::HashMap;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, RecordBatch, UInt32Array};
use arrow::buffer::{BooleanBuffer, NullBuffer};
use arrow::compute::{partition, take};
use arrow::datatypes::{DataType, Int64Type, SchemaRef};
use arrow::row::{RowConverter, Rows, SortField};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::{TableReference, internal_datafusion_err};
use datafusion::datasource::provider_as_source;
use datafusion::error::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::{
    ColumnarValue, Expr, LogicalPlan, LogicalPlanBuilder, TableProviderFilterPushDown, TableType,
    Volatility, create_udf, ident,
};
use datafusion::physical_expr::expressions::col;
use datafusion::physical_plan::aggregates::group_values::new_group_values;
use datafusion::physical_plan::aggregates::order::GroupClustering;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, Partitioning, collect, execute_stream_partitioned};
use futures::TryStreamExt;

use crate::lake::definition::INPUT;
use crate::lake::files::InputId;
use crate::lake::newest::{Key, ROW};

/// Each input's place in time.
type Ranks = HashMap<InputId, usize>;

/// A history with only its newest rows.
#[derive(Debug)]
pub struct Newest {
    pub name: String,
    pub key: Key,
    pub history: Arc<dyn TableProvider>,
    pub inputs: Arc<dyn TableProvider>,
    pub threads: usize,
}

impl Newest {
    pub fn into_view(self) -> Result<LogicalPlan> {
        let (name, schema) = (self.name.clone(), self.schema());
        let names = schema.fields().iter().map(|field| field.name()).filter(|name| *name != ROW);
        read(&name, Arc::new(self))?.project(names.map(ident))?.build()
    }

    async fn ranks(&self, state: &dyn Session) -> Result<Ranks> {
        let order = ["first_version", "path", INPUT].map(|name| ident(name).sort(true, false));
        let plan = read("inputs", self.inputs.clone())?.sort(order)?.project([ident(INPUT)])?;
        let plan = state.create_physical_plan(&plan.build()?).await?;
        let batches = collect(plan, state.task_ctx()).await?;
        Ok(batches.iter().flat_map(|rows| numbers(rows.column(0))).copied().zip(0..).collect())
    }

    /// Equal keys go to the same thread. `filters` are on the key, so they keep rivals together.
    async fn superseded(
        &self,
        state: &dyn Session,
        filters: &[Expr],
        ranks: &Arc<Ranks>,
    ) -> Result<Marks> {
        let Key { columns: key, newest_by } = &self.key;
        let history = read(&self.name, self.history.clone())?;
        let plan = filters.iter().cloned().try_fold(history, LogicalPlanBuilder::filter)?;
        let names = key.iter().map(String::as_str).chain([ROW, INPUT]).chain(newest_by.as_deref());
        let columns = names.enumerate().map(|(nth, name)| ident(name).alias(nth.to_string()));
        let plan = state.create_physical_plan(&plan.project(columns)?.build()?).await?;
        let hashed = (0..key.len()).map(|nth| col(&nth.to_string(), &plan.schema()));
        let shares = Partitioning::Hash(hashed.collect::<Result<_>>()?, self.threads);
        let plan = Arc::new(RepartitionExec::try_new(plan, shares)?);
        let streams = execute_stream_partitioned(plan, state.task_ctx())?;
        let start = |rows| SpawnedTask::spawn(superseded(rows, key.len(), ranks.clone()));
        let mut all = Marks::new(ranks);
        for task in streams.into_iter().map(start).collect::<Vec<_>>() {
            all.merge(task.join_unwind().await.map_err(|why| internal_datafusion_err!("{why}"))??);
        }
        Ok(all)
    }
}

#[async_trait::async_trait]
impl TableProvider for Newest {
    fn schema(&self) -> SchemaRef {
        self.history.schema()
    }

    fn table_type(&self) -> TableType {
        TableType::View
    }

    fn supports_filters_pushdown(
        &self,
        filters: &[&Expr],
    ) -> Result<Vec<TableProviderFilterPushDown>> {
        let support = |filter: &&Expr| {
            let on_key = filter.column_refs().iter().all(|it| self.key.columns.contains(&it.name));
            match on_key && !filter.is_volatile() {
                true => TableProviderFilterPushDown::Inexact,
                false => TableProviderFilterPushDown::Unsupported,
            }
        };
        Ok(filters.iter().map(support).collect())
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&[usize]>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let ranks = Arc::new(self.ranks(state).await?);
        let marks = self.superseded(state, filters, &ranks).await?;
        let is_newest = Arc::new(move |arguments: &[ColumnarValue]| {
            let arrays = ColumnarValue::values_to_arrays(arguments)?;
            let (inputs, rows, mut last) = (numbers(&arrays[0]), numbers(&arrays[1]), None);
            let newest = BooleanBuffer::collect_bool(rows.len(), |nth| {
                let input = inputs[nth];
                last = last.filter(|&(before, _)| before == input);
                let (_, rank) = *last.get_or_insert_with(|| (input, ranks.get(&input)));
                rank.is_some_and(|&rank| !marks.has(rank, rows[nth] as u32))
            });
            Ok(ColumnarValue::Array(Arc::new(BooleanArray::new(newest, None))))
        });
        let types = vec![DataType::Int64; 2];
        let is_newest =
            create_udf("is_newest", types, DataType::Boolean, Volatility::Stable, is_newest);
        let schema = self.schema();
        let wanted = projection.map_or_else(|| (0..schema.fields().len()).collect(), Vec::from);
        let plan = read(&self.name, self.history.clone())?
            .filter(is_newest.call(vec![ident(INPUT), ident(ROW)]))?
            .project(wanted.into_iter().map(|nth| ident(schema.field(nth).name())))?;
        state.create_physical_plan(&plan.build()?).await
    }
}

fn read(name: &str, table: Arc<dyn TableProvider>) -> Result<LogicalPlanBuilder> {
    LogicalPlanBuilder::scan(TableReference::bare(name), provider_as_source(table), None)
}

fn numbers(array: &ArrayRef) -> &[i64] {
    array.as_primitive::<Int64Type>().values()
}

/// For each input, by its rank, a bit for each row.
struct Marks(Vec<Vec<u64>>);

impl Marks {
    fn new(ranks: &Ranks) -> Self {
        Self(vec![Vec::new(); ranks.len()])
    }

    fn has(&self, rank: usize, row: u32) -> bool {
        self.0[rank].get(row as usize / 64).is_some_and(|word| word >> (row % 64) & 1 == 1)
    }

    fn add(&mut self, rank: usize, word: usize, bits: u64) {
        let words = &mut self.0[rank];
        words.resize(words.len().max(word + 1), 0);
        words[word] |= bits;
    }

    fn merge(&mut self, other: Self) {
        for (rank, words) in other.0.into_iter().enumerate() {
            words.into_iter().enumerate().for_each(|(word, bits)| self.add(rank, word, bits));
        }
    }
}

/// Runs of rows that are of one input and have one `newest_by`.
struct Runs {
    ranks: Vec<usize>,
    /// With their `newest_by`, in a form that sorts.
    times: Option<(RowConverter, Rows)>,
}

impl Runs {
    fn order(&self, (run, row): (u32, u32)) -> impl Ord {
        let time = self.times.as_ref().map(|(_, times)| times.row(run as usize));
        (time, self.ranks[run as usize], row)
    }
}

/// The columns of `rows` are those of the key, `_row`, `_input` and any `newest_by`.
async fn superseded(
    mut rows: SendableRecordBatchStream,
    key: usize,
    ranks: Arc<Ranks>,
) -> Result<Marks> {
    let schema = rows.schema();
    let keys = Arc::new(schema.project(&Vec::from_iter(0..key))?);
    let mut keys = new_group_values(keys, &GroupClustering::None)?;
    let times = schema.fields().get(key + 2).map(|by| SortField::new(by.data_type().clone()));
    let times = times.map(|by| RowConverter::new(vec![by])).transpose()?;
    let times = times.map(|converter| (converter.empty_rows(0, 0), converter));
    let mut runs = Runs { ranks: Vec::new(), times: times.map(|(rows, from)| (from, rows)) };
    // For each key, the run and the row of the newest so far.
    let (mut newest, mut groups, mut marks) = (Vec::new(), Vec::new(), Marks::new(&ranks));
    while let Some(batch) = rows.try_next().await? {
        let columns = RecordBatch::columns(&batch);
        let (row_numbers, inputs) = (numbers(&columns[key]), numbers(&columns[key + 1]));
        let ranges = partition(&columns[key + 1..])?.ranges();
        if let Some((converter, times)) = &mut runs.times {
            let starts = UInt32Array::from_iter_values(ranges.iter().map(|it| it.start as u32));
            converter.append(times, &[take(&columns[key + 2], &starts, None)?])?;
        }
        keys.intern(&columns[..key], &mut groups)?;
        newest.resize(keys.len(), (0, 0));
        let whole = columns[..key].iter().map(|column| column.logical_nulls());
        let whole = whole.fold(None, |all, one| NullBuffer::union(all.as_ref(), one.as_ref()));
        for range in ranges {
            let (run, input) = (runs.ranks.len() as u32, inputs[range.start]);
            let unknown = || internal_datafusion_err!("input {input} is not in _inputs");
            runs.ranks.push(*ranks.get(&input).ok_or_else(unknown)?);
            // A row that lacks part of its key is the same as no other.
            for nth in range.filter(|&nth| whole.as_ref().is_none_or(|it| it.is_valid(nth))) {
                let (kept, mut other) = (&mut newest[groups[nth]], (run, row_numbers[nth] as u32));
                // Rows count from 1.
                if kept.1 == 0 || runs.order(*kept) < runs.order(other) {
                    std::mem::swap(kept, &mut other);
                }
                if let (run, row @ 1..) = other {
                    marks.add(runs.ranks[run as usize], row as usize / 64, 1 << (row % 64));
                }
            }
        }
    }
    Ok(marks)
}
