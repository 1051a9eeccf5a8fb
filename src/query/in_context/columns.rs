//! Reads the columns that a query needs from the files of one of the joined tables, and applies the
//! query's filters on that table.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{Array, RecordBatch, new_null_array};
use arrow_schema::{Field, Schema, SchemaRef};
use datafusion::physical_expr::PhysicalExpr;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder,
};

use crate::error::{Error, IoContext, ParseContext, Result};

#[derive(Debug)]
pub struct ColumnReader {
    /// The columns by their names in the join. The table's ids come first.
    pub schema: SchemaRef,
    /// Their names in the files.
    pub stored: Vec<&'static str>,
    pub filter: Option<Arc<dyn PhysicalExpr>>,
}

impl ColumnReader {
    /// A reader of only the first column, with no filter.
    pub fn of_ids(&self) -> Self {
        let schema = Arc::new(Schema::new(vec![self.schema.field(0).clone()]));
        Self { schema, stored: self.stored[..1].to_vec(), filter: None }
    }

    /// The file in batches of `rows`. A column that an earlier release did not write is null.
    pub fn batches(
        &self,
        path: &Path,
        rows: usize,
    ) -> Result<impl Iterator<Item = Result<RecordBatch>>> {
        let file = File::open(path).at(path)?;
        let found = ArrowReaderMetadata::load(&file, Default::default()).or_invalid(path)?;
        let place = |field: &Field| self.stored.iter().position(|name| name == field.name());
        // DataFusion wants string views, which Parquet can decode without a copy.
        let fields = found.schema().fields().iter().map(|field| match place(field) {
            Some(at) => (**field).clone().with_data_type(self.schema.field(at).data_type().clone()),
            None => (**field).clone(),
        });
        let options =
            ArrowReaderOptions::new().with_schema(Arc::new(Schema::new(Vec::from_iter(fields))));
        let typed =
            ArrowReaderMetadata::try_new(found.metadata().clone(), options).or_invalid(path)?;
        let wanted = self.stored.iter().filter_map(|name| found.schema().index_of(name).ok());
        let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(file, typed)
            .with_projection(ProjectionMask::roots(found.parquet_schema(), wanted))
            .with_batch_size(rows)
            .build()
            .or_invalid(path)?;
        Ok(batches.map(move |batch| {
            let batch = batch.or_invalid(path)?;
            let columns = self.stored.iter().zip(self.schema.fields()).map(|(name, field)| {
                let column = batch.column_by_name(name).cloned();
                column.unwrap_or_else(|| new_null_array(field.data_type(), batch.num_rows()))
            });
            RecordBatch::try_new(self.schema.clone(), columns.collect()).or_invalid(path)
        }))
    }

    pub fn whole(&self, path: &Path) -> Result<RecordBatch> {
        let batch = self.batches(path, usize::MAX)?.next();
        batch.unwrap_or_else(|| Ok(RecordBatch::new_empty(self.schema.clone())))
    }

    /// The numbers of the rows that pass the filter.
    pub fn passing(&self, batch: &RecordBatch) -> Result<Vec<usize>> {
        let Some(filter) = &self.filter else { return Ok((0..batch.num_rows()).collect()) };
        let passes = filter.evaluate(batch).and_then(|value| value.into_array(batch.num_rows()));
        let passes = passes.map_err(|cause| Error::Failed(cause.strip_backtrace()))?;
        let rows = passes.as_boolean().values().set_indices();
        Ok(rows.filter(|&row| passes.is_valid(row)).collect())
    }
}

/// The values of the id column at `column`.
pub fn ids(batch: &RecordBatch, column: usize) -> &[i64] {
    batch.column(column).as_primitive::<Int64Type>().values()
}
