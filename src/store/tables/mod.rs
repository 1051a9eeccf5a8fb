//! The Parquet tables.

mod annotation;
mod reader;
mod schema;
mod writer;

pub use annotation::{read_annotation, write_annotation};
#[cfg(feature = "sql")]
pub use reader::check_schema_version;
pub use reader::{for_each_batch, for_each_batch_of};
pub use schema::*;
pub use writer::{Cell, TableWriter};
