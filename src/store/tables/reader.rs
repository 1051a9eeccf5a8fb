//! Streams a Parquet table that lexsub wrote as Arrow batches, for stages, reranking and reports.

use std::fs::File;
use std::path::Path;

use arrow_array::RecordBatch;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;

use super::schema::{Table, VERSION, VERSION_KEY};
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::store::io::check_version;

const READ_BATCH_ROWS: usize = 1 << 13;

/// Fails if the schema's metadata states another table version. A file that states none is
/// accepted.
pub fn check_schema_version(schema: &arrow_schema::Schema, path: &Path) -> Result<()> {
    let version = schema.metadata().get(VERSION_KEY);
    version.map_or(Ok(()), |version| {
        check_version(path, "table", version.parse().or_invalid(path)?, VERSION)
    })
}

/// Whether `content` is that of a table's file from any release of lexsub.
pub fn is_own_table(content: Vec<u8>) -> bool {
    ParquetRecordBatchReaderBuilder::try_new(bytes::Bytes::from(content))
        .is_ok_and(|file| file.schema().metadata().contains_key(VERSION_KEY))
}

/// Reads only the columns `names`. They keep the file's order, so `visit` must look them up by
/// name.
pub fn for_each_batch_of(
    path: &Path,
    names: &[&str],
    mut visit: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<()> {
    let file =
        ParquetRecordBatchReaderBuilder::try_new(File::open(path).at(path)?).or_invalid(path)?;
    check_schema_version(file.schema(), path)?;
    let indices = names
        .iter()
        .map(|name| file.schema().index_of(name))
        .collect::<Result<Vec<_>, _>>()
        .or_invalid(path)?;
    let columns = parquet::arrow::ProjectionMask::roots(file.parquet_schema(), indices);
    file.with_projection(columns)
        .with_batch_size(READ_BATCH_ROWS)
        .build()
        .or_invalid(path)?
        .try_for_each(|batch| visit(&batch.or_invalid(path)?))
}

/// Reads all columns. Fails unless the file starts with the columns of `table`, so `visit` can rely
/// on their positions and types. Those that the first release lacked may be missing.
pub fn for_each_batch(
    path: &Path,
    table: &Table,
    mut visit: impl FnMut(&RecordBatch) -> Result<()>,
) -> Result<()> {
    let schema = table.arrow_schema();
    let file =
        ParquetRecordBatchReaderBuilder::try_new(File::open(path).at(path)?).or_invalid(path)?;
    check_schema_version(file.schema(), path)?;
    for batch in file.with_batch_size(READ_BATCH_ROWS).build().or_invalid(path)? {
        let batch = batch.or_invalid(path)?;
        // The first release gave the child of a list another name, which `equals_datatype` ignores.
        let is_same = |(at, ours): (usize, &arrow_schema::FieldRef)| {
            batch.schema().fields().get(at).map_or(table.columns[at].is_later, |stored| {
                (stored.name(), stored.is_nullable()) == (ours.name(), ours.is_nullable())
                    && stored.data_type().equals_datatype(ours.data_type())
            })
        };
        if !schema.fields().iter().enumerate().all(is_same) {
            return Err(Error::invalid(path, format!("not the columns of `{}`", table.name)));
        }
        visit(&batch)?;
    }
    Ok(())
}
