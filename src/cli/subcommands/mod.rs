//! A file for each subcommand of `lexsub`, with its flags and the printing of its result. `ngrams`
//! and `thesaurus` are in `resources`; `rewrite`, `synonyms` and `senses` in `jobs`; and
//! `init`, `fetch` and `doctor` are in `setup`.

pub mod annotate;
#[cfg(feature = "cluster")]
pub mod cluster;
pub mod eval;
pub mod export;
pub mod jobs;
pub mod probe;
pub mod report;
pub mod rerank;
pub mod resources;
pub mod run;
pub mod setup;
#[cfg(feature = "sql")]
pub mod sql;
pub mod suggest;
pub mod train;
pub mod verify;
