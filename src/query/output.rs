//! Writes a query's result. All formats but the table are streamed.

use std::collections::HashSet;
use std::io::{self, Write};

use arrow_array::RecordBatch;
use arrow_schema::{ArrowError, Schema, SchemaRef};
use datafusion::arrow::json::writer::{LineDelimited, WriterBuilder};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use datafusion::arrow::util::pretty::pretty_format_batches_with_schema;
use parquet::arrow::ArrowWriter;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum OutputFormat {
    /// Aligned columns
    Table,
    /// CSV with every value as it is, for programs
    Csv,
    /// CSV for a spreadsheet: marked as UTF-8, with an apostrophe before text that would be taken for a formula
    Spreadsheet,
    /// One object per line
    Json,
    Parquet,
}

pub enum Sink<W: Write + Send> {
    Table(W, SchemaRef, Vec<RecordBatch>),
    Csv(W, OutputFormat),
    Json(W, SchemaRef),
    Parquet(Box<ArrowWriter<W>>, SchemaRef),
}

fn failed(cause: ArrowError) -> Error {
    match cause {
        ArrowError::IoError(_, cause) => Error::Stdout(cause),
        other => Error::Unusable(other.to_string()),
    }
}

/// Writes what must stand before a result, of which the first has the `number` 1.
pub fn introduce(format: OutputFormat, number: usize, out: &mut impl Write) -> Result<()> {
    match (format, number) {
        (OutputFormat::Spreadsheet, 1) => write!(out, "\u{feff}").map_err(Error::Stdout),
        (OutputFormat::Parquet, 2..) => {
            Err(Error::Usage("a Parquet file holds the result of one query".into()))
        }
        _ => Ok(()),
    }
}

impl<W: Write + Send> Sink<W> {
    pub fn new(format: OutputFormat, schema: SchemaRef, mut out: W) -> Result<Self> {
        let distinct = with_distinct_names(&schema);
        Ok(match format {
            OutputFormat::Table => Self::Table(out, schema, Vec::new()),
            OutputFormat::Json => Self::Json(out, distinct),
            OutputFormat::Parquet => Self::Parquet(
                Box::new(
                    ArrowWriter::try_new(out, distinct.clone(), None)
                        .map_err(|cause| failed(cause.into()))?,
                ),
                distinct,
            ),
            OutputFormat::Csv | OutputFormat::Spreadsheet => {
                let guarded = format == OutputFormat::Spreadsheet;
                let names = schema.fields().iter().map(|field| (field.name().clone(), guarded));
                write_record(&mut out, names).map_err(Error::Stdout)?;
                Self::Csv(out, format)
            }
        })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        match self {
            Self::Table(.., batches) => batches.push(batch),
            Self::Json(out, schema) => WriterBuilder::new()
                .with_explicit_nulls(true)
                .build::<_, LineDelimited>(out)
                .write(&renamed(&batch, schema)?)
                .map_err(failed)?,
            Self::Parquet(writer, schema) => {
                writer.write(&renamed(&batch, schema)?).map_err(|cause| failed(cause.into()))?
            }
            // Arrow's own CSV writer refuses lists, and has no guard against formulas.
            Self::Csv(out, format) => {
                let options = FormatOptions::default();
                let columns = batch.columns().iter().map(|column| {
                    let guarded =
                        *format == OutputFormat::Spreadsheet && !column.data_type().is_numeric();
                    Ok((ArrayFormatter::try_new(column, &options)?, guarded))
                });
                let columns = columns.collect::<Result<Vec<_>, _>>().map_err(failed)?;
                for row in 0..batch.num_rows() {
                    let cells = columns
                        .iter()
                        .map(|(column, guarded)| (column.value(row).to_string(), *guarded));
                    write_record(out, cells).map_err(Error::Stdout)?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let mut out = match self {
            Self::Table(mut out, schema, batches) => {
                writeln!(
                    out,
                    "{}",
                    pretty_format_batches_with_schema(schema, &batches).map_err(failed)?
                )
                .map_err(Error::Stdout)?;
                out
            }
            Self::Csv(out, _) | Self::Json(out, _) => out,
            Self::Parquet(writer, _) => {
                writer.into_inner().map_err(|cause| failed(cause.into()))?
            }
        };
        out.flush().map_err(Error::Stdout)
    }
}

/// A join often gives two columns one name, and a reader of JSON would keep only one of them.
fn with_distinct_names(schema: &Schema) -> SchemaRef {
    let mut taken = HashSet::new();
    let fields = schema.fields().iter().map(|field| {
        let mut names = [field.name().clone()]
            .into_iter()
            .chain((2..).map(|number| format!("{}_{number}", field.name())));
        (**field)
            .clone()
            .with_name(names.find(|name| taken.insert(name.clone())).unwrap_or_default())
    });
    Schema::new(fields.collect::<Vec<_>>()).into()
}

fn renamed(batch: &RecordBatch, schema: &SchemaRef) -> Result<RecordBatch> {
    RecordBatch::try_new(schema.clone(), batch.columns().into()).map_err(failed)
}

/// Each cell comes with whether it must be kept from being read as a formula.
fn write_record(
    out: &mut impl Write,
    cells: impl Iterator<Item = (String, bool)>,
) -> io::Result<()> {
    for (at, (mut cell, guarded)) in cells.enumerate() {
        if guarded && cell.trim_start().starts_with(['=', '+', '-', '@']) {
            cell.insert(0, '\'');
        }
        // Some spreadsheets split at semicolons or tabs too.
        if cell.contains([',', '"', '\n', '\r']) || guarded && cell.contains([';', '\t']) {
            cell = format!("\"{}\"", cell.replace('"', "\"\""));
        }
        write!(out, "{}{cell}", if at == 0 { "" } else { "," })?;
    }
    writeln!(out)
}
