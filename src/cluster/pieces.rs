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
use crate::pipeline::remote::{Crew, Order};
use crate::query::generated::{GeneratedExec, Generator};

fn schema() -> SchemaRef {
    Arc::new(Schema::new(vec![Field::new("piece", DataType::UInt64, false)]))
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pieces {
    pub order: Order,
    pub pieces: Vec<usize>,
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
            Arc::new(Performance { order: self.order.clone(), crew: None }),
            self.pieces.iter().copied(),
        )
    }
}

pub struct Performance {
    pub order: Order,
    /// Only an executor has one.
    pub crew: Option<Arc<Crew>>,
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

    fn generate(&self, piece: usize, emit: &dyn Fn(RecordBatch) -> bool) -> Result<()> {
        let Some(crew) = &self.crew else { return exec_err!("only an executor runs tasks") };
        crew.perform(&self.order, piece).map_err(|error| failure::sent(&error))?;
        emit(RecordBatch::try_new(
            schema(),
            vec![Arc::new(UInt64Array::from(vec![piece as u64]))],
        )?);
        Ok(())
    }
}
