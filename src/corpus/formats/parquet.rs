//! Reads a Parquet file; each row is a document. Only the text and id columns are decoded. A
//! record's line is the number of its row, from 1.

use std::fs::File;

use arrow_array::cast::AsArray;
use arrow_array::types::{
    Decimal128Type, Float64Type, Int16Type, Int32Type, Int64Type, UInt32Type, UInt64Type,
};
use arrow_array::{Array, ArrayRef, RecordBatch};
use arrow_schema::{DataType, Fields};
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderOptions, ParquetRecordBatchReaderBuilder};

use super::fields::{self, ChosenFields};
use crate::corpus::chunker::Chunker;
use crate::corpus::input_file::InputFile;
use crate::corpus::lines::decode;
use crate::corpus::open::refuse_bomb;

use crate::error::{Error, IoContext, ParseContext, Result};

/// The rows decoded at a time: few enough that a batch of long documents stays small.
const BATCH_ROWS: usize = 32;

/// A column, or a field of a struct.
struct NestedColumn {
    /// The names of the structs around it, and then its own.
    path: Vec<String>,
    kind: DataType,
}

impl NestedColumn {
    fn values_in<'a>(&self, batch: &'a RecordBatch) -> Option<&'a ArrayRef> {
        let inner =
            |outer: &'a ArrayRef, name: &String| outer.as_struct_opt()?.column_by_name(name);
        self.path[1..].iter().try_fold(batch.column_by_name(&self.path[0])?, inner)
    }
}

fn flatten(fields: &Fields, outer: &[String], columns: &mut Vec<NestedColumn>) {
    for field in fields {
        let path = [outer, std::slice::from_ref(field.name())].concat();
        match field.data_type() {
            DataType::Struct(inner) => flatten(inner, &path, columns),
            kind => columns.push(NestedColumn { path, kind: kind.clone() }),
        }
    }
}

pub fn read(InputFile { path, reading: options, .. }: &InputFile, out: &mut Chunker) -> Result<()> {
    let Some(file) = File::open(path).ok().filter(|_| path.is_file()) else {
        return Err(Error::invalid(
            path,
            "Parquet is read from its end, so it must be a file here",
        ));
    };
    // Without the writer's own schema, every kind of string and dictionary reads as plain strings.
    let arrow_options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
    let builder = ParquetRecordBatchReaderBuilder::try_new_with_options(file, arrow_options)
        .or_invalid(path)?;
    let groups = builder.metadata().row_groups().iter();
    let decompressed =
        groups.fold(0u64, |sum, group| sum.saturating_add(group.total_byte_size() as u64));
    refuse_bomb(path.metadata().at(path)?.len(), decompressed).at(path)?;

    let mut columns = Vec::new();
    flatten(builder.schema().fields(), &[], &mut columns);
    let is_text = |at: usize| matches!(columns[at].kind, DataType::Utf8 | DataType::Binary);
    let names: Vec<_> = columns.iter().map(|column| column.path.join(".")).collect();
    let names: Vec<_> = names.iter().map(String::as_str).collect();
    // A column of numbers or lists cannot be the text, whatever its name.
    let is_eligible = |at: usize| {
        is_text(at) || options.text_field.is_some() || !fields::may_be_text(names[at], options)
    };
    let eligible: Vec<_> =
        (0..names.len()).map(|at| if is_eligible(at) { names[at] } else { "" }).collect();
    // If only such a column has a likely name, it is chosen after all, so that the error names its
    // type.
    let ChosenFields { text, id } = fields::choose(&eligible, options, path)
        .or_else(|_| fields::choose(&names, options, path))?;
    let wrong_type = |at: usize| {
        Error::invalid(
            path,
            format!("the column {:?} is of type {}, not text", names[at], columns[at].kind),
        )
    };
    // A writer gives the null type to a column that has no value in this file.
    let is_empty = |at: usize| columns[at].kind == DataType::Null;
    if is_empty(text) {
        return Ok(());
    } else if !is_text(text) {
        return Err(wrong_type(text));
    }
    let (id, stored) = (id.filter(|&at| !is_empty(at)), builder.parquet_schema());
    let is_wanted = |&leaf: &usize| {
        let mut wanted = [text].into_iter().chain(id);
        wanted.any(|at| stored.column(leaf).path().parts().starts_with(&columns[at].path))
    };
    let mask = ProjectionMask::leaves(stored, (0..stored.num_columns()).filter(is_wanted));
    let (fallback, mut line) = (options.encoding()?, 0);
    for batch in
        builder.with_projection(mask).with_batch_size(BATCH_ROWS).build().or_invalid(path)?
    {
        let batch = batch.map_err(|cause| Error::input(path, line + 1, cause))?;
        let column = |at: usize| columns[at].values_in(&batch).ok_or_else(|| wrong_type(at));
        let (texts, ids) = (column(text)?, id.map(column).transpose()?);
        for row in 0..batch.num_rows() {
            line += 1;
            let name = id.zip(ids).filter(|(_, ids)| ids.is_valid(row));
            let name = match name.map(|(at, ids)| id_at(ids, row).ok_or(at)) {
                Some(Err(at)) if options.id_field.is_some() => return Err(wrong_type(at)),
                name => name.and_then(Result::ok),
            };
            let text = match texts.as_string_opt::<i32>() {
                _ if texts.is_null(row) => continue,
                Some(strings) => Ok(strings.value(row).to_owned()),
                None => decode(texts.as_binary::<i32>().value(row).into(), fallback),
            };
            match text {
                Ok(text) => fields::push(line, name.as_deref(), &text, options, out)?,
                Err(reason) => out.reject(line, &reason)?,
            }
        }
    }
    Ok(())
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
