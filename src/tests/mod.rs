//! Tests that span the whole crate: its layout, its generated schemas and pages, and fuzzing.

mod fuzz;
mod guide;
mod schemas;
