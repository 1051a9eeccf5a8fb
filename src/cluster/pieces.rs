//! A batch of tasks as a table, which is done by scanning it.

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
use crate::query::{GeneratedExec, Generator};

fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("partition", DataType::UInt64, false)]))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pieces {
    pub order: BatchRequest,
    pub partitions: Vec<usize>,
}

#[async_trait]
impl TableProvider for Pieces {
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
        GeneratedExec::of_parts(
            Arc::new(Performance { order: self.order.clone(), workers: None }),
            self.partitions.iter().copied(),
        )
    }
}

pub struct Performance {
    pub order: BatchRequest,
    /// Only an executor has one.
    pub workers: Option<Arc<Workers>>,
}

impl fmt::Debug for Performance {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.order.stage)
    }
}

impl Generator for Performance {
    fn schema(&self) -> SchemaRef {
        schema()
    }

    fn generate(&self, partition: usize, emit: &dyn Fn(RecordBatch) -> bool) -> Result<()> {
        let Some(workers) = &self.workers else { return exec_err!("only an executor runs tasks") };
        workers.perform(&self.order, partition).map_err(|error| failure::sent(&error))?;
        emit(RecordBatch::try_new(
            schema(),
            vec![Arc::new(UInt64Array::from(vec![partition as u64]))],
        )?);
        Ok(())
    }
}
