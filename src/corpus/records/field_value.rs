//! The values of the fields that `--keep-fields` names, as they wait beside a chunk until the types
//! of the whole corpus are known.

use serde::{Deserialize, Serialize};

use super::field_type::{FieldTypes, type_of_cell, type_of_json};
use crate::error::{Error, Result};

/// One record's value of one field, in the form that its format has.
#[derive(Clone, Serialize, Deserialize)]
pub enum FieldValue {
    /// The record has no such field.
    Missing,
    /// A cell of CSV.
    Cell(String),
    /// JSON text.
    Json(String),
    /// A value from Parquet: its Arrow type as text, and its bytes in Arrow's row format.
    Arrow { kind: String, row: Vec<u8> },
}

/// The kept fields of a chunk's records.
#[derive(Clone, Default)]
pub struct KeptFields {
    /// A list of [`FieldValue`]s for each record, serialised with postcard one after another.
    pub bytes: Vec<u8>,
    pub types: FieldTypes,
}

impl KeptFields {
    pub(super) fn push(&mut self, values: &[FieldValue]) -> Result<()> {
        for (at, value) in values.iter().enumerate() {
            let kind = match value {
                FieldValue::Missing => continue,
                FieldValue::Cell(text) => type_of_cell(text),
                FieldValue::Json(text) => {
                    type_of_json(&serde_json::from_str(text).map_err(Error::internal)?)
                }
                FieldValue::Arrow { kind, .. } => kind.parse().map_err(Error::internal)?,
            };
            self.types.admit(at, &kind);
        }
        let bytes = postcard::to_extend(values, std::mem::take(&mut self.bytes));
        bytes.map(|bytes| self.bytes = bytes).map_err(Error::internal)
    }

    /// The values of each record.
    pub fn rows(&self) -> Vec<Vec<FieldValue>> {
        let mut rest = self.bytes.as_slice();
        let next = || {
            let row;
            (row, rest) = postcard::take_from_bytes(rest).ok()?;
            Some(row)
        };
        std::iter::from_fn(next).collect()
    }
}
