//! Finds the type of each kept field. All files of a table need one schema, so a field gets the
//! narrowest type that holds all its values in the corpus, and text if they have nothing in common.

use std::sync::Arc;

use arrow_array::types::Date32Type;
use arrow_cast::parse::Parser;
use arrow_schema::{DataType, Field, Fields};
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// An object with more keys than this is a map rather than a struct, and is kept as JSON text.
const MAX_STRUCT_FIELDS: usize = 256;

/// The type of each kept field; `None` while no record has had that field.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(into = "Vec<Option<String>>", from = "Vec<Option<String>>")]
pub struct FieldTypes(Vec<Option<DataType>>);

impl FieldTypes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn get(&self, field: usize) -> Option<&DataType> {
        self.0.get(field)?.as_ref()
    }

    /// Widens a field's type so that it holds values of `kind` too.
    pub(super) fn admit(&mut self, field: usize, kind: &DataType) {
        self.0.resize(self.0.len().max(field + 1), None);
        self.0[field] = Some(self.get(field).map_or_else(|| kind.clone(), |own| widen(own, kind)));
    }

    pub fn merge(&mut self, other: &Self) {
        for (field, kind) in other.0.iter().enumerate() {
            kind.iter().for_each(|kind| self.admit(field, kind));
        }
    }
}

impl From<FieldTypes> for Vec<Option<String>> {
    fn from(types: FieldTypes) -> Self {
        types.0.iter().map(|kind| kind.as_ref().map(DataType::to_string)).collect()
    }
}

impl From<Vec<Option<String>>> for FieldTypes {
    fn from(names: Vec<Option<String>>) -> Self {
        let parse = |name: String| name.parse().unwrap_or(DataType::Utf8);
        Self(names.into_iter().map(|name| name.map(parse)).collect())
    }
}

/// CSV has no types. A cell is a number only if nothing is lost by that, so "007" stays text.
pub(super) fn type_of_cell(text: &str) -> DataType {
    let is_fraction = text.contains('.') && text.parse::<serde_json::Number>().is_ok();
    match text {
        "" => DataType::Null,
        "true" | "True" | "TRUE" | "false" | "False" | "FALSE" => DataType::Boolean,
        _ if text.parse::<i64>().is_ok_and(|number| number.to_string() == text) => DataType::Int64,
        _ if is_fraction => DataType::Float64,
        _ if text.len() == 10 && text.matches('-').count() == 2 => {
            Date32Type::parse(text).map_or(DataType::Utf8, |_| DataType::Date32)
        }
        _ => DataType::Utf8,
    }
}

pub(super) fn type_of_json(value: &Value) -> DataType {
    match value {
        Value::Null => DataType::Null,
        Value::Bool(_) => DataType::Boolean,
        Value::Number(number) if number.is_i64() => DataType::Int64,
        Value::Number(number) if number.is_f64() => DataType::Float64,
        Value::Number(_) | Value::String(_) => DataType::Utf8,
        Value::Array(items) => {
            list_of(items.iter().fold(DataType::Null, |all, item| widen(&all, &type_of_json(item))))
        }
        Value::Object(object) => {
            struct_of(object.iter().map(|(key, value)| Field::new(key, type_of_json(value), true)))
        }
    }
}

fn list_of(item: DataType) -> DataType {
    DataType::List(Arc::new(Field::new("element", item, true)))
}

/// Parquet cannot store a struct with no field. A key with a quote or the like would not survive
/// the type's name in a task's receipt.
fn struct_of(fields: impl Iterator<Item = Field>) -> DataType {
    let fields: Fields = fields.collect();
    let is_plain = |name: &str| name.chars().all(|c| c.is_alphanumeric() || " _-.".contains(c));
    match fields.len() {
        0 => DataType::Null,
        1..=MAX_STRUCT_FIELDS if fields.iter().all(|field| is_plain(field.name())) => {
            DataType::Struct(fields)
        }
        _ => DataType::Utf8,
    }
}

fn widen(a: &DataType, b: &DataType) -> DataType {
    use DataType::{Float64, Int64, List, Null, Struct, Timestamp, UInt64, Utf8};
    let fits_int64 = |kind: &DataType| kind.is_integer() && *kind != UInt64;
    let fits_float64 = |kind: &DataType| fits_int64(kind) || kind.is_floating();
    match (a, b) {
        _ if a == b => a.clone(),
        (Null, other) | (other, Null) => other.clone(),
        _ if fits_int64(a) && fits_int64(b) => Int64,
        _ if fits_float64(a) && fits_float64(b) => Float64,
        (Timestamp(own, zone), Timestamp(other, same)) if zone == same => {
            Timestamp(*own.max(other), zone.clone())
        }
        (List(a), List(b)) => list_of(widen(a.data_type(), b.data_type())),
        (Struct(a), Struct(b)) => {
            let new = b.iter().filter(|field| a.find(field.name()).is_none());
            struct_of(a.iter().chain(new).map(|field| {
                let other = b.find(field.name()).map_or(&Null, |(_, other)| other.data_type());
                Field::new(field.name(), widen(field.data_type(), other), true)
            }))
        }
        _ => Utf8,
    }
}
