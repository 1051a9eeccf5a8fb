//! Lexical substitution over large corpora: ranked substitutes and their features, in Parquet.
//!
//! The product is the `lexsub` command. `docs/architecture.md` is the guide to this source; a module
//! imports only those below it in the list here.

mod cli;

#[cfg(feature = "sql")]
mod query;

mod eval;

mod pipeline;

mod rank;

mod features;

mod candidates;

mod decode;

mod model;

mod ngrams;
mod thesaurus;

mod annotate;

mod lexicon;

mod corpus;

mod store;

mod cache;
mod error;
mod progress;
mod text;
mod vector;

#[cfg(test)]
mod fuzz;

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
