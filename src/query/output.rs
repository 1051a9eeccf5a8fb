//! Writes a query's result in the format that `lexsub sql --format` names. Every format is
//! streamed, except the aligned table, which holds all rows in memory.

use std::collections::HashSet;
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, StringArray};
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
    /// CSV for a spreadsheet: marked as UTF-8, with an apostrophe before text that would be taken
    /// for a formula
    Spreadsheet,
    /// One object per line
    Json,
    Parquet,
}

/// Writes one result, a batch of rows at a time.
pub enum ResultWriter<W: Write + Send> {
    Table { out: W, schema: SchemaRef, batches: Vec<RecordBatch> },
    Csv { out: W, is_spreadsheet: bool },
    Json { out: W, schema: SchemaRef },
    Parquet { writer: Box<ArrowWriter<W>>, schema: SchemaRef },
}

fn write_error(cause: ArrowError) -> Error {
    match cause {
        ArrowError::IoError(_, cause) => Error::Stdout(cause),
        other => Error::Failed(other.to_string()),
    }
}

/// Starts the result with this `number`, counted from 1. A spreadsheet gets its byte-order mark
/// before the first result, and Parquet refuses a second result.
pub fn write_preamble(format: OutputFormat, number: usize, out: &mut impl Write) -> Result<()> {
    match (format, number) {
        (OutputFormat::Spreadsheet, 1) => write!(out, "\u{feff}").map_err(Error::Stdout),
        (OutputFormat::Parquet, 2..) => {
            Err(Error::Usage("a Parquet file holds the result of one query".into()))
        }
        _ => Ok(()),
    }
}

impl<W: Write + Send> ResultWriter<W> {
    pub fn new(format: OutputFormat, schema: SchemaRef, mut out: W) -> Result<Self> {
        let distinct = with_distinct_names(&schema);
        Ok(match format {
            OutputFormat::Table => Self::Table { out, schema, batches: Vec::new() },
            OutputFormat::Json => Self::Json { out, schema: distinct },
            OutputFormat::Parquet => {
                let writer = ArrowWriter::try_new(out, distinct.clone(), None)
                    .map_err(|cause| write_error(cause.into()))?;
                Self::Parquet { writer: Box::new(writer), schema: distinct }
            }
            OutputFormat::Csv | OutputFormat::Spreadsheet => {
                let is_spreadsheet = format == OutputFormat::Spreadsheet;
                let header = schema
                    .fields()
                    .iter()
                    .map(|field| csv_field(field.name().clone(), is_spreadsheet));
                write_csv_record(&mut out, header).map_err(Error::Stdout)?;
                Self::Csv { out, is_spreadsheet }
            }
        })
    }

    pub fn write(&mut self, batch: RecordBatch) -> Result<()> {
        match self {
            Self::Table { batches, .. } => batches.push(printable(&batch).map_err(write_error)?),
            Self::Json { out, schema } => WriterBuilder::new()
                .with_explicit_nulls(true)
                .build::<_, LineDelimited>(out)
                .write(&renamed(&batch, schema)?)
                .map_err(write_error)?,
            Self::Parquet { writer, schema } => writer
                .write(&renamed(&batch, schema)?)
                .map_err(|cause| write_error(cause.into()))?,
            // Arrow's own CSV writer refuses lists, and has no guard against formulas.
            Self::Csv { out, is_spreadsheet } => {
                let options = FormatOptions::default();
                let columns = batch.columns().iter().map(|column| {
                    let is_spreadsheet_text = *is_spreadsheet && !column.data_type().is_numeric();
                    Ok((ArrayFormatter::try_new(column, &options)?, is_spreadsheet_text))
                });
                let columns = columns.collect::<Result<Vec<_>, _>>().map_err(write_error)?;
                for row in 0..batch.num_rows() {
                    let fields = columns.iter().map(|(column, is_spreadsheet_text)| {
                        csv_field(column.value(row).to_string(), *is_spreadsheet_text)
                    });
                    write_csv_record(out, fields).map_err(Error::Stdout)?;
                }
            }
        }
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        let mut out = match self {
            Self::Table { mut out, schema, batches } => {
                let schema = batches.first().map_or(schema, RecordBatch::schema);
                writeln!(
                    out,
                    "{}",
                    pretty_format_batches_with_schema(schema, &batches).map_err(write_error)?
                )
                .map_err(Error::Stdout)?;
                out
            }
            Self::Csv { out, .. } | Self::Json { out, .. } => out,
            Self::Parquet { writer, .. } => {
                writer.into_inner().map_err(|cause| write_error(cause.into()))?
            }
        };
        out.flush().map_err(Error::Stdout)
    }
}

/// The batch as text in which each control character is spelled out, so that a corpus cannot send
/// commands to the terminal. A line feed stays, since the table makes room for it.
fn printable(batch: &RecordBatch) -> Result<RecordBatch, ArrowError> {
    let spelled = |c: char| match c.is_control() && c != '\n' {
        true => c.escape_default().to_string(),
        false => c.into(),
    };
    let (options, mut columns) = (FormatOptions::default().with_display_error(true), Vec::new());
    for (field, column) in batch.schema().fields().iter().zip(batch.columns()) {
        let values = ArrayFormatter::try_new(column, &options)?;
        let texts = (0..column.len())
            .map(|row| String::from_iter(values.value(row).to_string().chars().map(spelled)));
        let name = String::from_iter(field.name().chars().map(spelled));
        columns.push((name, Arc::new(StringArray::from_iter_values(texts)) as ArrayRef));
    }
    RecordBatch::try_from_iter(columns)
}

/// Renames a second column `form` to `form_2`, and so on. A join often gives two columns one name,
/// and a reader of JSON would keep only one of them.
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
    RecordBatch::try_new(schema.clone(), batch.columns().into()).map_err(write_error)
}

/// Quotes `value` for CSV where that is needed. Text for a spreadsheet also gets an apostrophe if
/// it would be taken for a formula.
///
/// The `csv` crate's writer cannot quote a field for a `;` or a tab, as a spreadsheet needs.
fn csv_field(mut value: String, is_spreadsheet_text: bool) -> String {
    if is_spreadsheet_text && value.trim_start().starts_with(['=', '+', '-', '@']) {
        value.insert(0, '\'');
    }
    // Some spreadsheets split at semicolons or tabs too.
    if value.contains([',', '"', '\n', '\r']) || is_spreadsheet_text && value.contains([';', '\t'])
    {
        value = format!("\"{}\"", value.replace('"', "\"\""));
    }
    value
}

/// Writes a line of `fields` that are already quoted.
fn write_csv_record(
    out: &mut impl Write,
    fields: impl ExactSizeIterator<Item = String>,
) -> io::Result<()> {
    let has_one_field = fields.len() == 1;
    for (index, field) in fields.enumerate() {
        // A lone empty field would make a blank line, which readers of CSV skip.
        let field = if has_one_field && field.is_empty() { "\"\"" } else { &field };
        write!(out, "{}{field}", if index == 0 { "" } else { "," })?;
    }
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use arrow_array::{ArrayRef, Int64Array, StringArray};

    use super::*;

    fn written(format: OutputFormat, columns: &[ArrayRef]) -> String {
        let batch =
            RecordBatch::try_from_iter(["a", "b"].into_iter().zip(columns.to_vec())).unwrap();
        let mut out = Vec::new();
        let mut writer = ResultWriter::new(format, batch.schema(), &mut out).unwrap();
        writer.write(batch).unwrap();
        writer.finish().unwrap();
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn a_lone_null_or_empty_value_is_not_a_blank_line() {
        let columns: [ArrayRef; 2] = [
            Arc::new(StringArray::from(vec![None, Some(""), Some("x")])),
            Arc::new(Int64Array::from(vec![None, Some(1), None])),
        ];
        for format in [OutputFormat::Csv, OutputFormat::Spreadsheet] {
            assert_eq!(written(format, &columns[..1]), "a\n\"\"\n\"\"\nx\n");
            assert_eq!(written(format, &columns[1..]), "a\n\"\"\n1\n\"\"\n");
            assert_eq!(written(format, &columns), "a,b\n,\n,1\nx,\n");
        }
    }

    #[test]
    fn only_a_spreadsheet_gets_formulas_escaped_and_semicolons_quoted() {
        let columns: [ArrayRef; 2] = [
            Arc::new(StringArray::from(vec!["x;y", "=1"])),
            Arc::new(Int64Array::from(vec![-1, 2])),
        ];
        assert_eq!(written(OutputFormat::Csv, &columns), "a,b\nx;y,-1\n=1,2\n");
        assert_eq!(written(OutputFormat::Spreadsheet, &columns), "a,b\n\"x;y\",-1\n'=1,2\n");
    }
}
