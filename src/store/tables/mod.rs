//! The Parquet tables.

mod annotation;
mod reader;
mod schema;
mod writer;

pub use annotation::{read_annotation, write_annotation};
pub use reader::for_each_batch;
pub use schema::*;
pub use writer::{Cell, TableWriter};
