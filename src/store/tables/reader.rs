//! Reads one of our own tables.

use std::fs::File;
use std::path::Path;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::Table;
use super::schema::{VERSION, VERSION_KEY};
use crate::error::{At, Blame, Error, Result};
use crate::store::check_version;

/// The file must start with the columns of `table`, so `visit` can take those for granted.
pub fn for_each_batch(
    path: &Path,
    table: &Table,
    mut visit: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<()> {
    let schema = table.arrow_schema();
    let file = ParquetRecordBatchReaderBuilder::try_new(File::open(path).at(path)?).blame(path)?;
    if let Some(version) = file.schema().metadata().get(VERSION_KEY) {
        check_version(path, "table", version.parse().blame(path)?, VERSION)?;
    }
    for batch in file.with_batch_size(1 << 13).build().blame(path)? {
        let batch = batch.blame(path)?;
        if !batch.schema().fields().starts_with(schema.fields()) {
            return Err(Error::invalid(path, format!("not the columns of `{}`", table.name)));
        }
        visit(&batch)?;
    }
    Ok(())
}
