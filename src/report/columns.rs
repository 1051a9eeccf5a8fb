//! A few columns of a table, row by row.

use arrow_array::cast::AsArray;
use arrow_array::types::{Float32Type, Int32Type, Int64Type};
use arrow_array::{Array, ArrayRef};

use crate::error::Result;
use crate::store::io::StoredFile;
use crate::store::tables::for_each_batch_of;

/// A value of another type than the one asked for reads as empty.
#[derive(Clone, Copy)]
pub struct Value<'a>(&'a ArrayRef, usize);

impl<'a> Value<'a> {
    pub fn int(self) -> i64 {
        let wide = self.0.as_primitive_opt::<Int64Type>().map(|column| column.value(self.1));
        wide.or_else(|| Some(self.0.as_primitive_opt::<Int32Type>()?.value(self.1).into()))
            .unwrap_or(0)
    }

    pub fn float(self) -> Option<f32> {
        Some(
            self.0
                .as_primitive_opt::<Float32Type>()
                .filter(|column| column.is_valid(self.1))?
                .value(self.1),
        )
    }

    pub fn text(self) -> &'a str {
        self.0.as_string_opt::<i32>().map_or("", |column| column.value(self.1))
    }

    pub fn texts(self) -> Vec<String> {
        let items = self.0.as_list_opt::<i32>().map(|column| column.value(self.1));
        items
            .iter()
            .flat_map(|items| (0..items.len()).map(|at| Value(items, at).text().into()))
            .collect()
    }
}

pub fn for_each_row<const N: usize>(
    file: &StoredFile,
    names: [&str; N],
    mut visit: impl FnMut([Value; N]),
) -> Result<()> {
    for_each_batch_of(&file.location, &names, |batch| {
        let columns = names.map(|name| &batch[name]);
        (0..batch.num_rows()).for_each(|row| visit(columns.map(|column| Value(column, row))));
        Ok(())
    })
}
