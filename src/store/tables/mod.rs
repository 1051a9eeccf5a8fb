//! The Parquet tables that tasks write, and that later tasks, reports and users read.
//!
//! A [`Table`] is a schema; a function such as [`targets`] returns each. A [`TableWriter`] takes
//! rows of [`Cell`]s and holds one row group in memory. [`for_each_batch`] streams a file back as
//! Arrow batches. [`write_annotation`] and [`read_annotation`] convert between annotated sentences
//! and their two tables.

mod annotation;
mod reader;
mod rows;
mod schema;
mod writer;

pub use annotation::{read_annotation, read_annotation_files, write_annotation};
#[cfg(feature = "sql")]
pub use reader::check_schema_version;
pub use reader::{for_each_batch, is_own_table};
pub use rows::for_each_row;
pub use schema::*;
pub use writer::{Cell, TableWriter};
