//! Maps words to integer ids for the n-gram index and the thesaurus.
//!
//! Each chunk numbers its own words with an [`Interner`]. [`Vocabulary::merge`] then assigns global
//! ids, and writes a map from each chunk's ids to them. Many chunks are merged in levels, and a
//! [`MergedVocabulary`] follows those maps.
//!
//! A word falls in one of 64 buckets by a hash of its text, which a chunk can compute alone. Its
//! global id is `64 * (its rank by frequency within the bucket) + bucket`. So frequent words have
//! small ids, and an id gives both the word's [`Shard`] and its row in that shard. A few ids are
//! unused.

mod global;
mod local;
mod merge;
mod shard;
mod tree;

pub use global::Vocabulary;
pub use local::Interner;
pub use merge::RareWordCutoff;
pub use shard::{BUCKETS, Shard, WordId};
pub use tree::{MERGE_FAN_IN, MergedVocabulary, merge_group, renumbering_file};
