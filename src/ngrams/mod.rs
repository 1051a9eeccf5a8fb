//! Exact counts of 1- to 5-grams in sharded, memory-mapped fsts.
//!
//! Each chunk of the corpus is counted alone ([`ChunkNgrams`]); the vocabularies are merged; then
//! each shard sorts the n-grams that start with its words into one fst ([`build_shard`]). A lookup
//! costs a step per byte of the key, about two bytes a word, and [`NgramIndex`] holds no heap.

mod build;
mod count;
mod fst_writer;
mod index;
mod key;
#[cfg(test)]
pub mod testing;
pub mod web1t;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use build::{CountsSource, NgramTotals, build_shard, merge_vocabulary};
pub use count::{COUNT_FILES, ChunkNgrams, WORDS_FILE};
pub use index::NgramIndex;
pub use key::Ngram;

use crate::error::{Error, Result};
use crate::text::{Word, lookup_form, plain_form};

pub const MAX_ORDER: usize = 5;
pub const SENTENCE_START: &str = "<S>";
pub const SENTENCE_END: &str = "</S>";
pub const UNKNOWN: &str = "<UNK>";
const MARKERS: [&str; 3] = [SENTENCE_START, SENTENCE_END, UNKNOWN];

/// The files of a vocabulary task and of a shard task.
pub const VOCABULARY_FILE: &str = "vocabulary";
pub const SHARD_FILE: &str = "shard";

/// How the n-gram index is built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NgramSettings {
    /// The longest n-gram, from 1 to 5.
    pub order: usize,
    /// The least count that an n-gram needs to be kept, by order; the last value holds for the rest.
    pub min_count: Vec<u64>,
    /// Words seen less often become `<UNK>`.
    pub min_word_count: u64,
    /// Whether words are counted and looked up in lowercase.
    pub lowercase: bool,
}

impl Default for NgramSettings {
    fn default() -> Self {
        Self { order: MAX_ORDER, min_count: vec![1], min_word_count: 1, lowercase: true }
    }
}

impl NgramSettings {
    pub fn validate(&self) -> Result<()> {
        if !(1..=MAX_ORDER).contains(&self.order) {
            return Err(Error::Usage(format!(
                "the n-gram order must be 1 to 5, not {}",
                self.order
            )));
        }
        // Lookups skip an n-gram whose parts are absent, so the parts must outlive it.
        if !(1..=MAX_ORDER).contains(&self.min_count.len()) || !self.min_count.is_sorted() {
            return Err(Error::Usage(format!(
                "the n-gram cut-offs must be 1 to 5 counts that do not fall with the order, not {:?}",
                self.min_count
            )));
        }
        Ok(())
    }

    fn min_count_of(&self, order: usize) -> u64 {
        self.min_count.get(order - 1).or(self.min_count.last()).map_or(1, |&count| count.max(1))
    }

    /// Whether every count is there, so that adding another index's gives the true sum.
    pub fn is_exact(&self) -> bool {
        self.min_word_count <= 1 && self.min_count_of(self.order) <= 1
    }

    /// How the index spells a word of running text. Text that looks like a marker stays text.
    pub fn spell_text(&self, form: &str) -> Word {
        let word = if self.lowercase || MARKERS.contains(&form) {
            lookup_form(form)
        } else {
            plain_form(form)
        };
        // A CoNLL-U token may hold a space, which in a list of n-grams would make it two.
        if word.contains(' ') { word.replace(' ', "_").into() } else { word }
    }

    /// How the index spells a word of a query or of a list of counts, where markers are markers.
    pub fn spell_listed(&self, word: &str) -> Word {
        if MARKERS.contains(&word) { word.into() } else { self.spell_text(word) }
    }
}

/// Identifies a sentence by its words as the index spells them.
pub fn sentence_hash<'a>(words: impl IntoIterator<Item = &'a str>) -> u64 {
    words
        .into_iter()
        .fold(0, |hash, word| xxhash_rust::xxh3::xxh3_64_with_seed(word.as_bytes(), hash))
}
