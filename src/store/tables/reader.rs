//! Reads one of our own tables.

use std::fs::File;
use std::path::Path;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;

use super::Table;
use crate::error::{At, Blame, Error, Result};

/// The file must start with the columns of `table`, so `visit` can take those for granted.
pub fn for_each_batch(
    path: &Path,
    table: &Table,
    mut visit: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<()> {
    let schema = table.arrow_schema();
    for batch in
        ParquetRecordBatchReader::try_new(File::open(path).at(path)?, 1 << 13).blame(path)?
    {
        let batch = batch.blame(path)?;
        if !batch.schema().fields().starts_with(schema.fields()) {
            return Err(Error::invalid(path, format!("not the columns of `{}`", table.name)));
        }
        visit(&batch)?;
    }
    Ok(())
}
