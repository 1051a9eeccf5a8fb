//! Writes a table row by row, holding one row group in memory.

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::RecordBatch;
use arrow_array::builder::{
    ArrayBuilder, Float32Builder, Int32Builder, Int64Builder, ListBuilder, StringBuilder,
};
use arrow_schema::SchemaRef;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::schema::{ColumnType, Table};
use crate::error::{Error, IoContext, ParseContext, Result};

const BATCH_ROWS: usize = 1 << 13;
const ROW_GROUP_ROWS: usize = 1 << 18;

/// One value of a row.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    /// For an integer column of either width.
    Int(i64),
    Float(Option<f32>),
    Text(&'a str),
    List(&'a [&'a str]),
    /// For a column of text.
    Null,
}

impl Cell<'_> {
    /// An offset, position or rank.
    pub fn index(value: usize) -> Self {
        Self::Int(value as i64)
    }
}

enum Builder {
    Int32(Int32Builder),
    Int64(Int64Builder),
    Float32(Float32Builder),
    String(StringBuilder),
    StringList(ListBuilder<StringBuilder>),
}

pub struct TableWriter {
    path: PathBuf,
    schema: SchemaRef,
    builders: Vec<Builder>,
    rows: usize,
    file: ArrowWriter<File>,
}

impl TableWriter {
    /// Starts the table's file in a task's folder.
    pub fn create(folder: &Path, table: &Table) -> Result<Self> {
        let path = folder.join(table.file_name());
        let schema = table.arrow_schema();
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(ROW_GROUP_ROWS));
        for column in &table.columns {
            // Scores seldom repeat, and hashing them for a dictionary costs more than it saves.
            if column.kind == ColumnType::Float32 {
                properties =
                    properties.set_column_dictionary_enabled(column.name.as_str().into(), false);
            }
            // Rows are not sorted by value, so only the ranges of ids could skip anything.
            if column.kind != ColumnType::Int64 {
                properties = properties.set_column_statistics_enabled(
                    column.name.as_str().into(),
                    EnabledStatistics::None,
                );
            }
        }
        let file = File::create(&path).at(&path)?;
        let file = ArrowWriter::try_new(file, schema.clone(), Some(properties.build()))
            .or_invalid(&path)?;
        let builders = table.columns.iter().map(|column| match column.kind {
            ColumnType::Int32 => Builder::Int32(Int32Builder::new()),
            ColumnType::Int64 => Builder::Int64(Int64Builder::new()),
            ColumnType::Float32 => Builder::Float32(Float32Builder::new()),
            ColumnType::String => Builder::String(StringBuilder::new()),
            ColumnType::StringList => Builder::StringList(ListBuilder::new(StringBuilder::new())),
        });
        Ok(Self { path, schema, builders: builders.collect(), rows: 0, file })
    }

    /// Takes a cell for each column, in the table's order.
    #[inline]
    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        for (builder, cell) in self.builders.iter_mut().zip(row) {
            match (builder, cell) {
                (Builder::Int32(column), Cell::Int(value)) => {
                    column.append_value(value.try_into().map_err(Error::internal)?);
                }
                (Builder::Int64(column), Cell::Int(value)) => column.append_value(value),
                (Builder::Float32(column), Cell::Float(value)) => column.append_option(value),
                (Builder::String(column), Cell::Text(value)) => column.append_value(value),
                (Builder::String(column), Cell::Null) => column.append_null(),
                (Builder::StringList(column), Cell::List(items)) => {
                    column.append_value(items.iter().map(Some))
                }
                _ => return Err(Error::internal(format!("{cell:?} does not fit its column"))),
            }
        }
        self.rows += 1;
        if self.rows == BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<()> {
        self.rows = 0;
        let columns = self.builders.iter_mut().map(|builder| match builder {
            Builder::Int32(column) => ArrayBuilder::finish(column),
            Builder::Int64(column) => ArrayBuilder::finish(column),
            Builder::Float32(column) => ArrayBuilder::finish(column),
            Builder::String(column) => ArrayBuilder::finish(column),
            Builder::StringList(column) => ArrayBuilder::finish(column),
        });
        let batch = RecordBatch::try_new(self.schema.clone(), columns.collect())
            .map_err(Error::internal)?;
        self.file.write(&batch).or_invalid(&self.path)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush()?;
        self.file.close().or_invalid(&self.path).map(drop)
    }
}
