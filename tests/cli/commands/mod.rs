//! Tests of the everyday commands on one machine: their input, their output and their errors.

#[cfg(feature = "sql")]
mod corpora;
mod input;
#[cfg(feature = "sql")]
mod lookups;
mod ngrams;
mod paste;
#[cfg(feature = "sql")]
mod run;
#[cfg(feature = "sql")]
mod sql;
#[cfg(feature = "sql")]
mod targets;
mod thesaurus;
mod tools;
