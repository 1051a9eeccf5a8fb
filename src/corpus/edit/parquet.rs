//! Edits the rows of a Parquet file. Every column keeps its type, and only the values of the text
//! and of span labels change.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, RecordBatch, StringArray, StructArray, UInt32Array,
};
use arrow_cast::cast;
use arrow_json::writer::{EncoderOptions, make_encoder};
use arrow_schema::{ArrowError, DataType, Field};
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::editor::{EditableText, Replacement, TextEditor, spliced};
use super::span_labels::{SpanLabels, span_fields};
use super::stream::EditedOutput;
use crate::corpus::formats::fields::{is_same_name, shape_of};
use crate::corpus::formats::parquet::{ChosenColumns, open};
use crate::corpus::input_file::InputFile;
use crate::error::{Error, ParseContext, Result};

const BATCH_ROWS: usize = 512;
const ROW_GROUP_BYTES: usize = 32 << 20;

pub fn edit_parquet(
    file: &InputFile,
    editor: &mut dyn TextEditor,
    out: EditedOutput,
) -> Result<()> {
    let path = &file.path;
    let columns = ChosenColumns::among(open(path, true)?.schema().fields(), file)?;
    let builder = open(path, false)?;
    let first = builder.metadata().row_groups().first().and_then(|group| group.columns().first());
    let properties = WriterProperties::builder()
        .set_compression(
            first.map(|column| column.compression()).unwrap_or(parquet::basic::Compression::SNAPPY),
        )
        .set_max_row_group_bytes(Some(ROW_GROUP_BYTES));
    let schema = builder.schema().clone();
    let mut writer =
        ArrowWriter::try_new(out.bytes, schema, Some(properties.build())).or_invalid(out.path)?;
    let mut line = 1;
    for batch in builder.with_batch_size(BATCH_ROWS).build().or_invalid(path)? {
        let batch = batch.map_err(|cause| Error::input(path, line, cause))?;
        let edited = match &columns {
            Some(columns) => edit_batch(&batch, (file, line), columns, editor)?,
            None => batch.clone(),
        };
        writer.write(&edited).or_invalid(out.path)?;
        line += batch.num_rows() as u64;
    }
    writer.close().or_invalid(out.path).map(drop)
}

/// A column that may hold span labels, with each row's value as JSON.
struct LabelColumn {
    path: Vec<String>,
    values: Vec<String>,
}

fn edit_batch(
    batch: &RecordBatch,
    (file, first_line): (&InputFile, u64),
    columns: &ChosenColumns,
    editor: &mut dyn TextEditor,
) -> Result<RecordBatch> {
    let path = &file.path;
    let as_text = |values: Option<&ArrayRef>| cast(values?, &DataType::Utf8).ok();
    let stored = columns.text.values_in(batch);
    let texts = as_text(stored).ok_or_else(|| Error::invalid(path, "its text cannot be read"))?;
    let ids = as_text(columns.id.as_ref().and_then(|id| id.values_in(batch)));
    let labelled = label_columns(batch, editor.span_fields()).or_invalid(path)?;

    let (mut editable, mut labels) = (Vec::new(), Vec::new());
    for (row, text) in texts.as_string::<i32>().iter().enumerate() {
        let (line, is_readable) = (first_line + row as u64, text.is_some());
        let text = text.unwrap_or_default();
        let mut one = EditableText::new(&file.name, line, text, shape_of(text, &file.reading));
        one.name = ids
            .iter()
            .find(|ids| ids.is_valid(row))
            .map(|ids| ids.as_string::<i32>().value(row).into());
        let mut find = |column: &LabelColumn| {
            let found = SpanLabels::find(&column.values[row], &|path| Some(path))?;
            one.labelled.extend(found.spans_in(text)?);
            Ok(found)
        };
        let found = match is_readable || stored.is_some_and(|stored| stored.is_null(row)) {
            true => labelled.iter().map(&mut find).collect::<Result<Vec<_>, String>>(),
            false => Err("its text is not UTF-8".into()),
        };
        match &found {
            Ok(_) => editable.push(one),
            Err(reason) => editor.pass(&file.name, line, reason)?,
        }
        labels.push(found.ok());
    }

    let mut edited = editable.iter().zip(editor.edit(&editable)?);
    let (mut rows, mut new_values) = (Vec::new(), vec![Vec::new(); 1 + labelled.len()]);
    for (row, labels) in labels.iter().enumerate() {
        let record = labels.as_ref().and_then(|labels| Some((labels, edited.next()?)));
        let copies = record.as_ref().map_or(&[Vec::new()][..], |(_, (_, copies))| copies).to_vec();
        for replacements in &copies {
            rows.push(row as u32);
            let changed = record.as_ref().filter(|_| !replacements.is_empty());
            let changed = changed.map(|(labels, (one, _))| (labels, &one.text));
            new_values[0].push(changed.map(|(_, text)| Replacement::apply_all(text, replacements)));
            for (at, column) in labelled.iter().enumerate() {
                let edits = changed.map(|(labels, text)| labels[at].edits(text, replacements));
                let edits = edits.filter(|edits| !edits.is_empty());
                new_values[1 + at].push(edits.map(|edits| spliced(&column.values[row], edits)));
            }
        }
    }
    let copied = arrow_select::take::take_record_batch(batch, &UInt32Array::from(rows));
    let mut table: ArrayRef = Arc::new(StructArray::from(copied.or_invalid(path)?));
    let paths = [&columns.text.path].into_iter().chain(labelled.iter().map(|column| &column.path));
    for (names, values) in paths.zip(&new_values) {
        table = with_values(&table, names, values).or_invalid(path)?;
    }
    RecordBatch::try_new(batch.schema(), table.as_struct().columns().into()).or_invalid(path)
}

fn label_columns(batch: &RecordBatch, named: &[String]) -> Result<Vec<LabelColumn>, ArrowError> {
    let (mut columns, options) = (Vec::new(), EncoderOptions::default().with_explicit_nulls(true));
    let table: ArrayRef = Arc::new(StructArray::from(batch.clone()));
    for name in span_fields(named) {
        let mut path = Vec::new();
        let column = name.split('.').try_fold(&table, |outer, part| {
            let outer = outer.as_struct_opt()?;
            let at = outer.fields().iter().position(|field| is_same_name(field.name(), part))?;
            path.push(outer.fields()[at].name().clone());
            Some(outer.column(at))
        });
        let Some(column) = column else { continue };
        let values = if column.data_type().is_nested() {
            let field = Arc::new(Field::new(name, column.data_type().clone(), true));
            let mut encoder = make_encoder(&field, column, &options)?;
            let as_json = |row| {
                let mut json = Vec::new();
                column.is_valid(row).then(|| encoder.encode(row, &mut json));
                String::from_utf8_lossy(&json).into_owned()
            };
            (0..column.len()).map(as_json).collect()
        } else {
            let texts = cast(column, &DataType::Utf8)?;
            texts.as_string::<i32>().iter().map(|text| text.unwrap_or_default().into()).collect()
        };
        columns.push(LabelColumn { path, values });
    }
    Ok(columns)
}

/// `column` with those `values` that are given in the field at `path` below it. A value is text, or
/// JSON if the field is nested.
fn with_values(
    column: &ArrayRef,
    path: &[String],
    values: &[Option<String>],
) -> Result<ArrayRef, ArrowError> {
    let kind = column.data_type();
    if values.iter().all(Option::is_none) {
        return Ok(column.clone());
    } else if let Some((name, rest)) = path.split_first() {
        let (fields, mut children, nulls) = column.as_struct().clone().into_parts();
        if let Some((at, _)) = fields.find(name) {
            children[at] = with_values(&children[at], rest, values)?;
        }
        return Ok(Arc::new(StructArray::try_new(fields, children, nulls)?));
    }
    let is_new: BooleanArray = values.iter().map(|value| Some(value.is_some())).collect();
    if !kind.is_nested() {
        // A dictionary is built anew, since two that are merged may outgrow their keys.
        let plain = if let DataType::Dictionary(_, plain) = kind { plain } else { kind };
        let new = cast(&StringArray::from(values.to_vec()), plain)?;
        return cast(&arrow_select::zip::zip(&is_new, &new, &cast(column, plain)?)?, kind);
    }
    let lines: String =
        values.iter().flat_map(|one| [one.as_deref().unwrap_or("null"), "\n"]).collect();
    let reader = arrow_json::ReaderBuilder::new_with_field(Field::new("", kind.clone(), true));
    let new = reader.with_batch_size(values.len()).build(lines.as_bytes())?.next().transpose()?;
    new.map_or(Ok(column.clone()), |new| arrow_select::zip::zip(&is_new, new.column(0), column))
}
