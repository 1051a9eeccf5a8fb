//! What each command does, apart from parsing flags and printing. The command line and the library
//! both call these functions. `run.rs` is the main job, and the place to start reading.

pub mod annotate;
#[cfg(feature = "cluster")]
pub mod cluster_run;
pub mod dry_run;
pub mod export;
pub mod job_array;
mod night;
mod prepare;
pub mod ranked_targets;
pub mod rerank;
pub mod run;
pub mod similar_words;
pub mod statistics;
pub mod stored_run;
pub mod word_patterns;
