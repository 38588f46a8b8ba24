//! On one thread, the parts of a union come one after another. Left alone, they would race.

use std::fmt;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::config::ConfigOptions;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::union::UnionExec;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties,
};
use futures::{StreamExt, TryStreamExt};

type Plan = Arc<dyn ExecutionPlan>;

/// It comes before the other rules, so that they plan for one partition.
#[derive(Debug)]
pub struct Rule;

impl PhysicalOptimizerRule for Rule {
    fn optimize(&self, plan: Plan, config: &ConfigOptions) -> Result<Plan> {
        let wrap =
            |step: Plan| match config.execution.target_partitions == 1 && step.is::<UnionExec>() {
                true => Ok(Transformed::yes(in_turn(step))),
                false => Ok(Transformed::no(step)),
            };
        Ok(plan.transform_up(wrap)?.data)
    }

    fn name(&self) -> &str {
        "in_turn"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

#[derive(Debug)]
struct InTurn {
    parts: Plan,
    properties: Arc<PlanProperties>,
}

fn in_turn(parts: Plan) -> Plan {
    let properties = PlanProperties::new(
        EquivalenceProperties::new(parts.schema()),
        Partitioning::UnknownPartitioning(1),
        parts.properties().emission_type,
        parts.properties().boundedness,
    );
    Arc::new(InTurn { parts, properties: properties.into() })
}

impl DisplayAs for InTurn {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl ExecutionPlan for InTurn {
    fn name(&self) -> &str {
        "InTurn"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.parts]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(in_turn(children.swap_remove(0)))
    }

    fn execute(&self, _: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let parts = self.parts.clone();
        let numbers = futures::stream::iter(0..parts.properties().partitioning.partition_count());
        let batches = numbers.map(move |nth| parts.execute(nth, task.clone())).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
