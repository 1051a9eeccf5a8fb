//! A DataFusion scan whose rows come from lexsub's own code, one numbered part at a time. The table
//! `ngrams`, the view `in_context` and a cluster's batches of tasks are scanned this way.
//!
//! The part numbers come from an in-memory table, with one number in each partition. Ballista knows
//! how to divide such a table among its tasks, which it could not do for a custom leaf node.

use std::any::Any;
use std::fmt::{self, Debug};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::datasource::memory::MemorySourceConfig;
use datafusion::error::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, ExecutionPlanProperties, Partitioning,
    PlanProperties,
};
use futures::TryStreamExt;

use super::error::to_datafusion_error;
use crate::error::Error;

/// The source of a [`GeneratedExec`]'s rows.
pub trait RowGenerator: Any + Debug + Send + Sync {
    fn schema(&self) -> SchemaRef;
    /// Passes the rows of `part` to `emit`, which returns false when the query wants no more. This
    /// method may block.
    fn generate(&self, part: usize, emit: &dyn Fn(RecordBatch) -> bool) -> Result<()>;
}

/// The plan node that runs its generator for each part number that its input gives.
#[derive(Debug)]
pub struct GeneratedExec {
    pub generator: Arc<dyn RowGenerator>,
    parts: Arc<dyn ExecutionPlan>,
    properties: Arc<PlanProperties>,
}

impl GeneratedExec {
    /// A scan with one partition for each of `parts`.
    pub fn from_part_numbers(
        generator: Arc<dyn RowGenerator>,
        parts: impl Iterator<Item = usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let schema = Arc::new(Schema::new(vec![Field::new("part", DataType::UInt64, false)]));
        let partition = |part: usize| {
            let column: ArrayRef = Arc::new(UInt64Array::from(vec![part as u64]));
            Ok(vec![RecordBatch::try_new(schema.clone(), vec![column])?])
        };
        let partitions = parts.map(partition).collect::<Result<Vec<_>>>()?;
        Ok(Self::with_input(
            generator,
            MemorySourceConfig::try_new_exec(&partitions, schema, None)?,
        ))
    }

    /// A scan whose part numbers come from the plan `parts`.
    pub fn with_input(
        generator: Arc<dyn RowGenerator>,
        parts: Arc<dyn ExecutionPlan>,
    ) -> Arc<dyn ExecutionPlan> {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(generator.schema()),
            Partitioning::UnknownPartitioning(parts.output_partitioning().partition_count()),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Arc::new(Self { generator, parts, properties: Arc::new(properties) })
    }
}

impl DisplayAs for GeneratedExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {:?}", self.name(), self.generator)
    }
}

impl ExecutionPlan for GeneratedExec {
    fn name(&self) -> &str {
        "GeneratedExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        vec![&self.parts]
    }

    fn benefits_from_input_partitioning(&self) -> Vec<bool> {
        vec![false]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(
        self: Arc<Self>,
        mut children: Vec<Arc<dyn ExecutionPlan>>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(Self::with_input(
            self.generator.clone(),
            children.pop().unwrap_or_else(|| self.parts.clone()),
        ))
    }

    fn execute(
        &self,
        partition: usize,
        context: Arc<TaskContext>,
    ) -> Result<SendableRecordBatchStream> {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.schema(), 2);
        let mut parts = self.parts.execute(partition, context)?;
        let (generator, sender) = (self.generator.clone(), stream.tx());
        stream.spawn(async move {
            while let Some(batch) = parts.try_next().await? {
                let (generator, sender) = (generator.clone(), sender.clone());
                let generate = move || {
                    let emit = |batch| sender.blocking_send(Ok(batch)).is_ok();
                    let parts = batch.column(0).as_primitive::<UInt64Type>().values();
                    parts.iter().try_for_each(|&part| generator.generate(part as usize, &emit))
                };
                // `fst` and `parquet` can panic on a damaged file.
                let hint = "a file may be damaged; `lexsub verify DIR` checks an output folder";
                tokio::task::spawn_blocking(generate).await.map_err(|cause| {
                    to_datafusion_error(Error::Failed(format!("{hint}: {cause}")))
                })??;
            }
            Ok(())
        });
        Ok(stream.build())
    }
}
