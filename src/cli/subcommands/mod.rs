//! A file for each subcommand of `lexsub`: its flags, and how it prints its result.

#[cfg(feature = "cluster")]
pub mod cluster;
pub mod doctor;
pub mod eval;
pub mod export;
pub mod ngrams;
pub mod probe;
pub mod run;
pub mod setup;
#[cfg(feature = "sql")]
pub mod sql;
pub mod suggest;
pub mod thesaurus;
pub mod train;
