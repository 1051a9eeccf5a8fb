//! Lexical substitution over large corpora: ranked substitutes and their features, in Parquet.
//!
//! The `lexsub` command does everything. A Rust program can also ask a [`Suggester`] about a sentence,
//! run a [`Job`], and look into the [`Resources`] that it built.
//!
//! ```
#![doc = include_str!("../examples/suggest.rs")]
//! ```
//!
//! ```
#![doc = include_str!("../examples/run.rs")]
//! ```

// `docs/architecture.md` is the guide to this source. A module imports only those below it here.

#[cfg(feature = "python")]
mod python;

mod api;
mod cli;

#[cfg(feature = "cluster")]
mod cluster;
mod eval;
#[cfg(feature = "sql")]
mod query;
mod report;

mod rewrite;
mod senses;
mod synonyms;

mod commands;

mod stages;

mod engine;

mod exec;

mod config;

mod candidates;
mod decode;
mod features;
mod model;
mod rank;

mod ngrams;
mod patterns;
mod thesaurus;

mod annotate;
mod corpus;
mod lexicon;

mod lang;

mod store;

mod error;
mod text;
mod util;

#[cfg(test)]
mod tests;

pub use api::{Error, Job, Neighbour, Resources, Suggester, Summary};
pub use engine::{Substitute, Suggestion};

/// For our own binary; no part of the interface.
#[doc(hidden)]
pub use cli::main;

/// Property tests run the same cases every time.
#[cfg(test)]
fn seeded_cases(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(2013);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
