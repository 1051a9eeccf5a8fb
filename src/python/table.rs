//! Hands rows to Python through Arrow's C stream interface, which copies nothing.

use std::sync::Arc;

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{DataType, Field, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use serde::Serialize;

use crate::error::{Error, Result};

#[pyclass(frozen)]
pub struct ArrowTable {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

/// Nullable columns, as pyarrow makes them.
pub fn fields_of<const N: usize>(columns: [(&str, DataType); N]) -> Vec<Field> {
    columns.map(|(name, kind)| Field::new(name, kind, true)).into()
}

impl ArrowTable {
    pub fn new(fields: Vec<Field>) -> Self {
        Self { schema: Arc::new(Schema::new(fields)), batches: Vec::new() }
    }

    /// Appends `rows`, which serialise as objects with the names of the columns.
    pub fn extend(&mut self, rows: &[impl Serialize]) -> Result<()> {
        let builder = arrow_json::ReaderBuilder::new(self.schema.clone());
        let mut decoder = builder.build_decoder().map_err(Error::internal)?;
        decoder.serialize(rows).map_err(Error::internal)?;
        decoder.flush().map(|batch| self.batches.extend(batch)).map_err(Error::internal)
    }
}

#[pymethods]
impl ArrowTable {
    /// The interface lets a producer ignore the schema that is asked for.
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        drop(requested_schema);
        let batches =
            RecordBatchIterator::new(self.batches.clone().into_iter().map(Ok), self.schema.clone());
        PyCapsule::new_with_value(
            py,
            FFI_ArrowArrayStream::new(Box::new(batches)),
            c"arrow_array_stream",
        )
    }
}
