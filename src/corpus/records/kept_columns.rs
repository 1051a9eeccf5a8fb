//! Turns the kept fields of some records into Arrow columns of the corpus's types.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, StringArray, new_empty_array, new_null_array};
use arrow_cast::{CastOptions, cast_with_options};
use arrow_json::ReaderBuilder;
use arrow_row::{RowConverter, SortField};
use arrow_schema::{ArrowError, DataType, Field};
use serde_json::Value;

use super::field_value::FieldValue;
use crate::error::{Error, Result};

/// A column for each of `fields`, with a value for each of `rows`.
pub fn kept_columns(fields: &[Field], rows: &[&[FieldValue]]) -> Result<Vec<ArrayRef>> {
    let of_field = |(at, field): (usize, &Field)| {
        let values: Vec<_> =
            rows.iter().map(|row| row.get(at).unwrap_or(&FieldValue::Missing)).collect();
        column(&values, field).map_err(|cause| {
            let name = field.name();
            Error::Usage(format!("the field {name:?} has types that no one column holds: {cause}"))
        })
    };
    fields.iter().enumerate().map(of_field).collect()
}

fn column(values: &[&FieldValue], field: &Field) -> Result<ArrayRef, ArrowError> {
    let is_same_form = |a: &&FieldValue, b: &&FieldValue| match (a, b) {
        (FieldValue::Arrow { kind: a, .. }, FieldValue::Arrow { kind: b, .. }) => a == b,
        _ => std::mem::discriminant(*a) == std::mem::discriminant(*b),
    };
    let mut runs = vec![new_empty_array(field.data_type())];
    for run in values.chunk_by(is_same_form) {
        runs.push(column_of_run(run, field)?);
    }
    arrow_select::concat::concat(&runs.iter().map(Arc::as_ref).collect::<Vec<&dyn Array>>())
}

/// All of `values` have one form.
fn column_of_run(values: &[&FieldValue], field: &Field) -> Result<ArrayRef, ArrowError> {
    let wanted = field.data_type();
    let strictly = CastOptions { safe: false, ..CastOptions::default() };
    let texts = values.iter().map(|value| match value {
        FieldValue::Cell(text) | FieldValue::Json(text) => text.as_str(),
        _ => "",
    });
    match values[0] {
        FieldValue::Cell(_) if texts.clone().any(|text| !text.is_empty()) => {
            let cells: StringArray = texts.map(|text| (!text.is_empty()).then_some(text)).collect();
            cast_with_options(&cells, wanted, &strictly)
        }
        FieldValue::Missing | FieldValue::Cell(_) => Ok(new_null_array(wanted, values.len())),
        FieldValue::Json(_) => {
            let parse = |text| fitted(serde_json::from_str(text).unwrap_or_default(), wanted);
            let builder = ReaderBuilder::new_with_field(field.clone());
            let mut decoder = builder.with_batch_size(values.len()).build_decoder()?;
            decoder.serialize(&texts.map(parse).collect::<Vec<_>>())?;
            Ok(decoder.flush()?.map_or(new_empty_array(wanted), |batch| batch.column(0).clone()))
        }
        FieldValue::Arrow { kind, .. } => {
            let converter = RowConverter::new(vec![SortField::new(kind.parse()?)])?;
            let parser = converter.parser();
            let rows = values.iter().filter_map(|value| match value {
                FieldValue::Arrow { row, .. } => Some(parser.parse(row)),
                _ => None,
            });
            cast_with_options(&converter.convert_rows(rows)?[0], wanted, &strictly)
        }
    }
}

/// `value` with JSON text in each place where `kind` has text and it has something else.
fn fitted(value: Value, kind: &DataType) -> Value {
    match (value, kind) {
        (value @ (Value::Null | Value::String(_)), _) => value,
        (value, DataType::Utf8) => value.to_string().into(),
        (Value::Array(items), DataType::List(item)) => {
            items.into_iter().map(|value| fitted(value, item.data_type())).collect()
        }
        (Value::Object(mut object), DataType::Struct(fields)) => {
            let entry = |field: &Arc<Field>| {
                Some((
                    field.name().clone(),
                    fitted(object.remove(field.name())?, field.data_type()),
                ))
            };
            Value::Object(fields.iter().filter_map(entry).collect())
        }
        // Only an empty object is left here, which has the type of null.
        (Value::Object(_), _) => Value::Null,
        (value, _) => value,
    }
}
