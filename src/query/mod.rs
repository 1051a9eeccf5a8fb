//! SQL over output folders, through DataFusion, for `lexsub sql`.
//!
//! - A [`Database`] is a session with one SQL schema for each folder (`catalog`). It runs
//!   statements, and writes their results in an [`OutputFormat`]. [`run_shell`] puts a prompt in
//!   front of it.
//! - A schema's Parquet tables are the files that the folder's manifest lists, never a glob, so a
//!   query sees one whole run.
//! - The n-gram index appears as the table `ngrams`, and both indexes through SQL functions
//!   (`functions`).
//!
//! Opening a folder reads only its manifest. A table or an index is opened when a query first names
//! it. The table `ngrams` is scanned in full unless a filter fixes the first words.

mod catalog;
mod database;
mod error;
mod execution;
mod functions;
mod generated;
mod in_context;
mod indexes;
mod memory;
mod ngrams;
mod output;
mod permission;
mod runtime;
mod shell;
mod stores;

pub use database::Database;
pub use output::OutputFormat;
pub use shell::{cancel_query, run_shell};

// A cluster serialises these parts of a plan, and builds its sessions as a local query does.
#[cfg(feature = "cluster")]
pub use {
    error::to_datafusion_error,
    functions::IndexFunction,
    generated::{GeneratedExec, RowGenerator},
    indexes::Indexes,
    ngrams::{NgramScan, NgramTable, Selection},
    runtime::build_runtime,
    stores::with_object_stores,
};
