//! The Parquet tables.

mod annotation;
mod schema;
mod writer;

pub use annotation::{read_annotation, write_annotation};
pub use schema::*;
pub use writer::{Cell, TableWriter};
