//! Collects the synonyms that hold across a corpus, for `lexsub synonyms`. It reads a finished run,
//! and runs no model.
//!
//! There are two ways to a [`SynonymPair`]. `substitutes` sums each word's substitutes over its
//! occurrences. That cannot find a phrase or a word that no model knows, so `terms` adds the pairs
//! that the text itself defines (`definitions`, `abbreviations`), and WordNet's phrases that the
//! corpus uses. `pair` scores them alike, and `output` writes them for Solr or as a table.
//!
//! The sums go through an external sort. Memory grows with the distinct words, not with the corpus.

mod abbreviations;
mod collect;
mod definitions;
mod output;
mod pair;
mod phrase;
mod substitutes;
mod terms;

pub use collect::find_synonyms;
pub use output::{solr_file, write_table};
pub use substitutes::PairThresholds;
