//! Delexicalized features: numbers that mean the same whatever the words are, so that one ranker
//! serves all targets.
//!
//! Features come in groups, which a method file lists by name. Each group implements `FeatureGroup`
//! (`group.rs`) and is listed in `groups/mod.rs`. It reads a `FeatureBatch` of targets and
//! candidates, and returns a typed row (`row.rs`) for each candidate. [`extract_features`] joins
//! the groups' rows into [`PoolFeatures`], which is what a ranker scores and the table `features`
//! stores.
//!
//! `ngram_counts.rs`, `thesaurus_fit.rs` and `thesaurus_lists.rs` hold lookups that several groups
//! share.

mod batch;
mod columns;
mod extractor;
mod group;
mod groups;
mod ngram_counts;
mod pool_features;
mod resources;
mod row;
mod smoothing;
#[cfg(test)]
mod testing;
mod thesaurus_fit;
mod thesaurus_lists;

pub use columns::definitions;
pub use extractor::{FeatureExtractor, extract_features};
pub use groups::GroupId;
pub use pool_features::{FeatureVector, PoolFeatures};
pub use resources::CorpusResources;
pub use row::FeatureDefinition;
