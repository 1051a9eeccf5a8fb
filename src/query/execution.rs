//! Starts a planned statement with hash joins, and again with merge joins if memory runs out.
//!
//! A hash join is several times as fast, but fails where its table outgrows `--memory-limit`. A
//! merge join can spill. Nothing says beforehand whether the table will fit.

use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::error::{DataFusionError, Result as SqlResult};
use datafusion::execution::SessionStateBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::coalesce_partitions::CoalescePartitionsExec;
use datafusion::physical_plan::execution_plan::replace_children_if_necessary;
use datafusion::physical_plan::repartition::RepartitionExec;
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};
use datafusion::prelude::{SessionConfig, SessionContext};
use futures::stream::{self, BoxStream};
use futures::{StreamExt, TryStreamExt};

use super::error::from_datafusion_error;
use crate::error::{Error, Result};

/// The result of a statement that has begun to give rows.
pub struct Rows {
    pub schema: SchemaRef,
    pub batches: BoxStream<'static, SqlResult<RecordBatch>>,
}

/// An error, and the variant of [`Error`] that it becomes.
type Failure = (DataFusionError, fn(String) -> Error);

/// Makes every hash join build its whole table before it gives a row. Otherwise one partition could
/// run out of memory after another's rows were written, when it is too late to start again.
pub fn for_limited_memory(config: SessionConfig) -> SessionConfig {
    config.with_repartition_joins(false)
}

pub async fn start(context: &SessionContext, plan: LogicalPlan) -> Result<Rows> {
    let started = match until_first_batch(context, plan.clone()).await {
        Err((cause, _)) if matches!(cause.find_root(), DataFusionError::ResourcesExhausted(_)) => {
            until_first_batch(&with_merge_joins(context), plan).await
        }
        started => started,
    };
    started.map_err(|(cause, variant)| from_datafusion_error(variant)(cause))
}

/// A session with the same tables, which prefers merge joins.
fn with_merge_joins(context: &SessionContext) -> SessionContext {
    let mut state = context.state();
    let options = state.config_mut().options_mut();
    options.optimizer.prefer_hash_join = false;
    // DataFusion plans a merge join only between inputs that it may split into two or more parts.
    options.optimizer.repartition_joins = true;
    options.execution.target_partitions = options.execution.target_partitions.max(2);
    let builder = SessionStateBuilder::new_from_existing(state);
    SessionContext::new_with_state(
        builder.with_physical_optimizer_rule(Arc::new(SingleSpillWriter)).build(),
    )
}

/// Gives each repartition one input, since DataFusion 55 can deadlock when two spill at once.
///
/// They then write a file each, and the reader waits for the end of the first file, while the
/// writers wait for it to take a batch that is in the second.
#[derive(Debug)]
struct SingleSpillWriter;

impl PhysicalOptimizerRule for SingleSpillWriter {
    fn optimize(
        &self,
        plan: Arc<dyn ExecutionPlan>,
        _: &ConfigOptions,
    ) -> SqlResult<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| {
            // One that keeps the order of its inputs already has a reader for each.
            let repartition =
                node.downcast_ref::<RepartitionExec>().filter(|one| !one.preserve_order());
            let input = repartition.map(|one| one.input().clone());
            match input.filter(|input| input.output_partitioning().partition_count() > 1) {
                Some(input) => {
                    let merged = Arc::new(CoalescePartitionsExec::new(input));
                    replace_children_if_necessary(node, vec![merged]).map(Transformed::yes)
                }
                None => Ok(Transformed::no(node)),
            }
        })
        .data()
    }

    fn name(&self) -> &str {
        "single_spill_writer"
    }

    fn schema_check(&self) -> bool {
        true
    }
}

async fn until_first_batch(
    context: &SessionContext,
    plan: LogicalPlan,
) -> std::result::Result<Rows, Failure> {
    let refused = |cause: DataFusionError| -> Failure { (cause, Error::Usage) };
    let failed = |cause: DataFusionError| -> Failure { (cause, Error::Failed) };
    let frame = context.execute_logical_plan(plan).await.map_err(refused)?;
    let planned = frame.schema().inner().clone();
    let mut batches = frame.execute_stream().await.map_err(failed)?;
    // A cluster gives no columns for a result that is empty from the start.
    let schema =
        Some(batches.schema()).filter(|schema| !schema.fields().is_empty()).unwrap_or(planned);
    let first = batches.try_next().await.map_err(failed)?;
    let batches = match first {
        Some(first) => stream::iter([Ok(first)]).chain(batches).boxed(),
        None => stream::empty().boxed(),
    };
    Ok(Rows { schema, batches })
}
