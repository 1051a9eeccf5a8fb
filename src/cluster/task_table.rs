//! Presents a batch of tasks as a table, because Ballista can only run queries. Scanning a
//! partition of the table runs that partition's tasks on an executor.

use std::fmt;
use std::sync::Arc;

use arrow_array::{RecordBatch, UInt64Array};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use async_trait::async_trait;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::exec_err;
use datafusion::error::Result;
use datafusion::logical_expr::{Expr, TableType};
use datafusion::physical_plan::ExecutionPlan;
use serde::{Deserialize, Serialize};

use super::failure;
use crate::exec::{BatchRequest, Workers};
use crate::query::{GeneratedExec, RowGenerator};

fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("partition", DataType::UInt64, false)]))
}

/// The table that the client queries. Its scan gives one row for each finished partition.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TaskTable {
    #[serde(rename = "order")]
    pub request: BatchRequest,
    #[serde(rename = "pieces")]
    pub partitions: Vec<usize>,
}

#[async_trait]
impl TableProvider for TaskTable {
    fn schema(&self) -> SchemaRef {
        schema()
    }

    fn table_type(&self) -> TableType {
        TableType::Temporary
    }

    async fn scan(
        &self,
        _: &dyn Session,
        _: Option<&Vec<usize>>,
        _: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        GeneratedExec::from_part_numbers(
            Arc::new(TaskScan { request: self.request.clone(), workers: None }),
            self.partitions.iter().copied(),
        )
    }
}

/// The scan of a [`TaskTable`], which runs the tasks.
pub struct TaskScan {
    pub request: BatchRequest,
    /// The workers that run the tasks. `None` in every process but an executor.
    pub workers: Option<Arc<Workers>>,
}

impl fmt::Debug for TaskScan {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.request.stage)
    }
}

impl RowGenerator for TaskScan {
    fn schema(&self) -> SchemaRef {
        schema()
    }

    fn generate(&self, partition: usize, emit: &dyn Fn(RecordBatch) -> bool) -> Result<()> {
        let Some(workers) = &self.workers else { return exec_err!("only an executor runs tasks") };
        workers.perform(&self.request, partition).map_err(|error| failure::encode(&error))?;
        let finished = UInt64Array::from(vec![partition as u64]);
        emit(RecordBatch::try_new(schema(), vec![Arc::new(finished)])?);
        Ok(())
    }
}
