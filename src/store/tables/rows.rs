//! Reads a few columns of a Parquet file row by row, for the commands that read a run.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef};

use super::reader::for_each_batch_of;
use crate::error::Result;
use crate::store::io::StoredFile;

/// The value of one column in one row. Read as a type that it does not have, it is zero, empty or
/// `None`.
#[derive(Clone, Copy)]
pub struct ColumnValue<'a> {
    column: &'a ArrayRef,
    row: usize,
}

impl<'a> ColumnValue<'a> {
    pub fn int(self) -> i64 {
        let wide = self.column.as_primitive_opt::<Int64Type>().map(|column| column.value(self.row));
        wide.or_else(|| Some(self.column.as_primitive_opt::<Int32Type>()?.value(self.row).into()))
            .unwrap_or(0)
    }

    pub fn float(self) -> Option<f32> {
        let column = self.column.as_primitive_opt::<Float32Type>()?;
        column.is_valid(self.row).then(|| column.value(self.row))
    }

    pub fn text(self) -> &'a str {
        self.column.as_string_opt::<i32>().map_or("", |column| column.value(self.row))
    }

    pub fn texts(self) -> Vec<String> {
        let items = self.column.as_list_opt::<i32>().map(|column| column.value(self.row));
        items
            .iter()
            .flat_map(|items| {
                (0..items.len()).map(|row| ColumnValue { column: items, row }.text().into())
            })
            .collect()
    }
}

/// Calls `visit` for each row of `file`, with the values of the columns `names` in that order.
pub fn for_each_row<const N: usize>(
    file: &StoredFile,
    names: [&str; N],
    mut visit: impl FnMut([ColumnValue; N]),
) -> Result<()> {
    for_each_batch_of(file.fetch()?, &names, |batch| {
        let columns = names.map(|name| &batch[name]);
        (0..batch.num_rows())
            .for_each(|row| visit(columns.map(|column| ColumnValue { column, row })));
        Ok(())
    })
}
