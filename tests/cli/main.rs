//! Tests of the `lexsub` binary, as a user runs it. They are one crate so that they link once.

mod common;
#[cfg(target_os = "linux")]
mod cuda;
mod hub;
#[cfg(feature = "sql")]
mod input;
mod model;
mod ngrams;
mod resume;
#[cfg(feature = "sql")]
mod run;
mod thesaurus;
