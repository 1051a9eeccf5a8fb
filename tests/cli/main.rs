//! Tests of the `lexsub` binary, as a user runs it. They are one crate so that they link once.

mod array;
#[cfg(feature = "cluster")]
mod cluster;
mod common;
#[cfg(target_os = "linux")]
mod cuda;
#[cfg(feature = "sql")]
mod eval;
#[cfg(target_os = "linux")]
mod faults;
mod hub;
#[cfg(feature = "sql")]
mod input;
mod model;
mod ngrams;
mod resume;
#[cfg(feature = "sql")]
mod run;
#[cfg(all(feature = "s3", feature = "sql"))]
mod s3;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "sql")]
mod stored;
#[cfg(feature = "sql")]
mod targets;
mod thesaurus;
mod tools;
#[cfg(feature = "sql")]
mod training;
