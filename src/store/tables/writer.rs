//! Writes a Parquet table row by row, for every task that outputs one. Only the current row group
//! is held in memory.

use std::fs::File;
use std::path::{Path, PathBuf};

use arrow_array::builder::{
    ArrayBuilder, BooleanBuilder, Float32Builder, Int32Builder, Int64Builder, ListBuilder,
    StringBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema, SchemaRef};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding, ZstdLevel};
use parquet::file::properties::{EnabledStatistics, WriterProperties};

use super::schema::{ColumnType, Table, list_element};
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::text::RecordSpan;

const BATCH_ROWS: usize = 1 << 13;
const ROW_GROUP_ROWS: usize = 1 << 18;
/// A wide table has fewer rows in a group, so that a group of any table takes about the same memory.
const ROW_GROUP_CELLS: usize = 1 << 23;

/// One value of a row.
#[derive(Clone, Copy, Debug)]
pub enum Cell<'a> {
    Bool(bool),
    /// A value for an integer column of either width.
    Int(i64),
    Float(Option<f32>),
    Text(&'a str),
    List(&'a [&'a str]),
    /// A null in a text column.
    Null,
}

impl Cell<'_> {
    /// A cell for an offset, a position or a rank.
    pub fn index(value: usize) -> Self {
        Self::Int(value as i64)
    }

    /// The cells of the columns [`super::schema::IN_RECORD`].
    pub fn of_span(RecordSpan { bytes, chars }: RecordSpan) -> [Self; 4] {
        [bytes[0], bytes[1], chars[0], chars[1]].map(|offset| Self::Int(offset.into()))
    }
}

enum ColumnBuilder {
    Boolean(BooleanBuilder),
    Int32(Int32Builder),
    Int64(Int64Builder),
    Float32(Float32Builder),
    String(StringBuilder),
    StringList(ListBuilder<StringBuilder>),
}

/// Writes one table's file, which is complete only after [`Self::finish`].
pub struct TableWriter {
    path: PathBuf,
    schema: SchemaRef,
    builders: Vec<ColumnBuilder>,
    buffered_rows: usize,
    file: ArrowWriter<File>,
}

impl TableWriter {
    /// Starts the table's file in a task's folder.
    pub fn create(folder: &Path, table: &Table) -> Result<Self> {
        Self::with_columns(folder, table, &[])
    }

    /// Like [`Self::create`], with `more` columns after the table's own. Their values must be given
    /// to [`Self::flush_with`] every thousand rows or so, and at the end.
    pub fn with_columns(folder: &Path, table: &Table, more: &[Field]) -> Result<Self> {
        let (path, own) = (folder.join(table.file_name()), table.arrow_schema());
        let fields = own.fields().iter().map(|field| (**field).clone()).chain(more.iter().cloned());
        let schema = SchemaRef::new(Schema::new_with_metadata(
            Vec::from_iter(fields),
            own.metadata().clone(),
        ));
        let mut properties = WriterProperties::builder()
            .set_compression(Compression::ZSTD(ZstdLevel::default()))
            .set_max_row_group_row_count(Some(
                ROW_GROUP_ROWS.min(ROW_GROUP_CELLS / table.columns.len()),
            ));
        for column in &table.columns {
            // Exact floats seldom repeat, and an offset is a little more than the one before it.
            let encoding = match column.kind {
                ColumnType::Float32 if !column.is_rounded => Some(Encoding::BYTE_STREAM_SPLIT),
                ColumnType::Int32
                    if column.name.ends_with("_start") || column.name.ends_with("_end") =>
                {
                    Some(Encoding::DELTA_BINARY_PACKED)
                }
                _ => None,
            };
            if let Some(encoding) = encoding {
                properties = properties
                    .set_column_dictionary_enabled(column.name.as_str().into(), false)
                    .set_column_encoding(column.name.as_str().into(), encoding);
            }
            // Rows are not sorted by value, so only the min/max statistics of id columns could let
            // a reader skip data.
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
            ColumnType::Boolean => ColumnBuilder::Boolean(BooleanBuilder::new()),
            ColumnType::Int32 => ColumnBuilder::Int32(Int32Builder::new()),
            ColumnType::Int64 => ColumnBuilder::Int64(Int64Builder::new()),
            ColumnType::Float32 => ColumnBuilder::Float32(Float32Builder::new()),
            ColumnType::String => ColumnBuilder::String(StringBuilder::new()),
            ColumnType::StringList => ColumnBuilder::StringList(
                ListBuilder::new(StringBuilder::new()).with_field(list_element()),
            ),
        });
        Ok(Self { path, schema, builders: builders.collect(), buffered_rows: 0, file })
    }

    /// Appends a row, which must have a cell for each column, in the table's order.
    #[inline]
    pub fn push<'a>(&mut self, row: impl IntoIterator<Item = Cell<'a>>) -> Result<()> {
        let mut row = row.into_iter();
        for builder in &mut self.builders {
            let cell = row.next().ok_or_else(|| Error::internal("a row has too few cells"))?;
            match (builder, cell) {
                (ColumnBuilder::Int32(column), Cell::Int(value)) => {
                    column.append_value(value.try_into().map_err(Error::internal)?);
                }
                (ColumnBuilder::Boolean(column), Cell::Bool(value)) => column.append_value(value),
                (ColumnBuilder::Int64(column), Cell::Int(value)) => column.append_value(value),
                (ColumnBuilder::Float32(column), Cell::Float(value)) => column.append_option(value),
                (ColumnBuilder::String(column), Cell::Text(value)) => column.append_value(value),
                (ColumnBuilder::String(column), Cell::Null) => column.append_null(),
                (ColumnBuilder::StringList(column), Cell::List(items)) => {
                    column.append_value(items.iter().map(Some))
                }
                _ => return Err(Error::internal(format!("{cell:?} does not fit its column"))),
            }
        }
        if row.next().is_some() {
            return Err(Error::internal("a row has too many cells"));
        }
        self.buffered_rows += 1;
        if self.buffered_rows == BATCH_ROWS { self.flush_with(Vec::new()) } else { Ok(()) }
    }

    /// Writes the rows that were pushed since the last call, with their values of the further columns.
    pub fn flush_with(&mut self, more: Vec<ArrayRef>) -> Result<()> {
        if std::mem::take(&mut self.buffered_rows) == 0 {
            return Ok(());
        }
        let columns = self.builders.iter_mut().map(|builder| match builder {
            ColumnBuilder::Boolean(column) => ArrayBuilder::finish(column),
            ColumnBuilder::Int32(column) => ArrayBuilder::finish(column),
            ColumnBuilder::Int64(column) => ArrayBuilder::finish(column),
            ColumnBuilder::Float32(column) => ArrayBuilder::finish(column),
            ColumnBuilder::String(column) => ArrayBuilder::finish(column),
            ColumnBuilder::StringList(column) => ArrayBuilder::finish(column),
        });
        let batch = RecordBatch::try_new(self.schema.clone(), columns.chain(more).collect())
            .map_err(Error::internal)?;
        self.file.write(&batch).or_invalid(&self.path)
    }

    pub fn finish(mut self) -> Result<()> {
        self.flush_with(Vec::new())?;
        self.file.close().or_invalid(&self.path).map(drop)
    }
}
