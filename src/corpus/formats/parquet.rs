//! Reads a Parquet file; each row is a document. Only the columns that are used are decoded. A
//! record's line is the number of its row, from 1.

use std::fs::File;
use std::path::Path;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float64Type, Int16Type, Int32Type, Int64Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_row::{RowConverter, SortField};
use arrow_schema::{ArrowError, DataType, Fields};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::fields::{self, ChosenFields};
use crate::corpus::input_file::InputFile;
use crate::corpus::lines::decode;
use crate::corpus::open::refuse_bomb;
use crate::corpus::records::{FieldValue, FoundRecord, RecordSink};

use crate::error::{Error, IoContext, ParseContext, Result};

/// The rows decoded at a time: few enough that a batch of long documents stays small.
const BATCH_ROWS: usize = 32;

/// A column, or a field of a struct.
#[derive(Clone)]
pub struct NestedColumn {
    /// The names of the structs around it, and then its own.
    pub path: Vec<String>,
    kind: DataType,
}

impl NestedColumn {
    pub fn values_in<'a>(&self, batch: &'a RecordBatch) -> Option<&'a ArrayRef> {
        let inner =
            |outer: &'a ArrayRef, name: &String| outer.as_struct_opt()?.column_by_name(name);
        self.path[1..].iter().try_fold(batch.column_by_name(&self.path[0])?, inner)
    }

    fn wrong_type(&self, file: &Path) -> Error {
        let (name, kind) = (self.path.join("."), &self.kind);
        Error::invalid(file, format!("the column {name:?} is of type {kind}, not text"))
    }
}

/// Lists each of `fields`, and after a struct its own fields.
fn flatten(fields: &Fields, outer: &[String], columns: &mut Vec<NestedColumn>) {
    for field in fields {
        let path = [outer, std::slice::from_ref(field.name())].concat();
        columns.push(NestedColumn { path: path.clone(), kind: field.data_type().clone() });
        if let DataType::Struct(inner) = field.data_type() {
            flatten(inner, &path, columns);
        }
    }
}

/// Opens a file. `plain_types` leaves out the writer's own schema, so that every kind of string and
/// dictionary reads as plain strings.
pub fn open(path: &Path, plain_types: bool) -> Result<ParquetRecordBatchReaderBuilder<File>> {
    let Some(file) = File::open(path).ok().filter(|_| path.is_file()) else {
        return Err(Error::invalid(
            path,
            "Parquet is read from its end, so it must be a file here",
        ));
    };
    let arrow_options = ArrowReaderOptions::new().with_skip_arrow_metadata(plain_types);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, arrow_options)
        .or_invalid(path)?;
    let groups = builder.metadata().row_groups().iter();
    let decompressed =
        groups.fold(0u64, |sum, group| sum.saturating_add(group.total_byte_size() as u64));
    refuse_bomb(path.metadata().at(path)?.len(), decompressed).at(path).map(|()| builder)
}

/// The columns that are read.
pub struct ChosenColumns {
    pub text: NestedColumn,
    pub id: Option<NestedColumn>,
    kept: Vec<Option<NestedColumn>>,
}

impl ChosenColumns {
    /// `None` if the text column has no value in this file. `fields` must have plain types.
    pub fn among(fields: &Fields, file: &InputFile) -> Result<Option<Self>> {
        let (InputFile { path, reading: options, .. }, mut columns) = (file, Vec::new());
        flatten(fields, &[], &mut columns);
        let names: Vec<_> = columns.iter().map(|column| column.path.join(".")).collect();
        let kept = fields::kept_indexes(&Vec::from_iter(names.iter().map(String::as_str)), options);
        let kept = kept.into_iter().map(|at| Some(columns[at?].clone())).collect();
        let leaves = columns.into_iter().zip(&names);
        let leaves = leaves.filter(|(column, _)| !matches!(column.kind, DataType::Struct(_)));
        let (columns, names): (Vec<_>, Vec<_>) = leaves.map(|(one, name)| (one, &**name)).unzip();

        let is_text = |at: usize| matches!(columns[at].kind, DataType::Utf8 | DataType::Binary);
        // A column of numbers or lists cannot be the text, whatever its name.
        let is_eligible = |at: usize| {
            is_text(at) || options.text_field.is_some() || !fields::may_be_text(names[at], options)
        };
        let eligible: Vec<_> =
            (0..names.len()).map(|at| if is_eligible(at) { names[at] } else { "" }).collect();
        // If only such a column has a likely name, it is chosen after all, so that the error names
        // its type.
        let ChosenFields { text, id } = fields::choose(&eligible, options, path)
            .or_else(|_| fields::choose(&names, options, path))?;
        // A writer gives the null type to a column that has no value in this file.
        let filled = |at: usize| (columns[at].kind != DataType::Null).then(|| columns[at].clone());
        match filled(text) {
            Some(column) if !is_text(text) => Err(column.wrong_type(path)),
            text => Ok(text.map(|text| Self { text, id: id.and_then(filled), kept })),
        }
    }
}

pub fn read(file: &InputFile, out: &mut dyn RecordSink) -> Result<()> {
    let InputFile { path, reading: options, .. } = file;
    let builder = open(path, true)?;
    let Some(ChosenColumns { text, id, kept }) =
        ChosenColumns::among(builder.schema().fields(), file)?
    else {
        return Ok(());
    };
    let stored = builder.parquet_schema();
    let is_wanted = |&leaf: &usize| {
        let mut wanted = [&text].into_iter().chain(&id).chain(kept.iter().flatten());
        wanted.any(|column| stored.column(leaf).path().parts().starts_with(&column.path))
    };
    let mask = ProjectionMask::leaves(stored, (0..stored.num_columns()).filter(is_wanted));
    let (fallback, mut line) = (options.encoding()?, 0);
    for batch in
        builder.with_projection(mask).with_batch_size(BATCH_ROWS).build().or_invalid(path)?
    {
        let batch = batch.map_err(|cause| Error::input(path, line + 1, cause))?;
        let texts = text.values_in(&batch).ok_or_else(|| text.wrong_type(path))?;
        let ids = id.as_ref().and_then(|id| Some((id, id.values_in(&batch)?)));
        let kept = kept.iter().map(|column| values_of(column.as_ref(), &batch).or_invalid(path));
        let kept = kept.collect::<Result<Vec<_>>>()?;
        for row in 0..batch.num_rows() {
            line += 1;
            let name = ids.filter(|(_, ids)| ids.is_valid(row));
            let name = match name.map(|(column, ids)| id_at(ids, row).ok_or(column)) {
                Some(Err(column)) if options.id_field.is_some() => {
                    return Err(column.wrong_type(path));
                }
                name => name.and_then(Result::ok),
            };
            let text = match texts.as_string_opt::<i32>() {
                _ if texts.is_null(row) => Ok(String::new()),
                Some(strings) => Ok(strings.value(row).to_owned()),
                None => decode(texts.as_binary::<i32>().value(row).into(), fallback),
            };
            match text {
                Ok(text) => {
                    let kept = kept.iter().map(|values| values[row].clone()).collect();
                    let plain =
                        FoundRecord::new(line, 0..0, &text, fields::shape_of(&text, options));
                    fields::push(FoundRecord { kept, ..plain }, name.as_deref(), out)?
                }
                Err(reason) => out.reject(line, &reason)?,
            }
        }
    }
    Ok(())
}

/// A kept column's value for each row of `batch`.
fn values_of(
    column: Option<&NestedColumn>,
    batch: &RecordBatch,
) -> Result<Vec<FieldValue>, ArrowError> {
    let Some(values) = column.and_then(|column| column.values_in(batch)) else {
        return Ok(vec![FieldValue::Missing; batch.num_rows()]);
    };
    let converter = RowConverter::new(vec![SortField::new(values.data_type().clone())])?;
    let (rows, kind) =
        (converter.convert_columns(std::slice::from_ref(values))?, values.data_type());
    let kind = kind.to_string();
    Ok(rows
        .iter()
        .map(|row| FieldValue::Arrow { kind: kind.clone(), row: row.data().into() })
        .collect())
}

/// A row's id as text; `None` if the column's type cannot serve as an id.
fn id_at(ids: &ArrayRef, row: usize) -> Option<String> {
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    Some(match ids.data_type() {
        DataType::Utf8 => ids.as_string::<i32>().value(row).into(),
        DataType::Int16 => ids.as_primitive::<Int16Type>().value(row).to_string(),
        DataType::Decimal128(..) => ids.as_primitive::<Decimal128Type>().value_as_string(row),
        DataType::Int32 => ids.as_primitive::<Int32Type>().value(row).to_string(),
        DataType::Int64 => ids.as_primitive::<Int64Type>().value(row).to_string(),
        DataType::UInt32 => ids.as_primitive::<UInt32Type>().value(row).to_string(),
        DataType::UInt64 => ids.as_primitive::<UInt64Type>().value(row).to_string(),
        DataType::Float64 => ids.as_primitive::<Float64Type>().value(row).to_string(),
        DataType::Binary => hex(ids.as_binary::<i32>().value(row)),
        DataType::FixedSizeBinary(_) => hex(ids.as_fixed_size_binary().value(row)),
        _ => return None,
    })
}
