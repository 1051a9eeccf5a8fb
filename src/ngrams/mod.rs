//! Exact counts of the 1- to 5-grams of a corpus, by which the n-gram features judge how well a
//! substitute fits between its neighbours. The index is a set of memory-mapped finite-state
//! transducers (fsts), one for each shard of the vocabulary.
//!
//! A build follows [`NgramSettings`], in three steps that `stages/ngrams.rs` runs as tasks:
//!
//! 1. [`ChunkNgrams`] counts each chunk of the corpus alone.
//! 2. [`merge_vocabulary`] gives every word one id for the whole corpus.
//! 3. [`build_shard`] sorts the n-grams that start with a shard's words, on disk if need be, and
//!    writes them as one fst.
//!
//! [`NgramIndex`] then answers with the count of an [`Ngram`]. A lookup costs a step for each byte
//! of the key, about two bytes a word, and the index keeps nothing on the heap but its handles.
//! [`web1t`] imports and exports counts as text.

mod build;
mod count;
mod files;
mod fst_writer;
mod index;
mod key;
mod settings;
#[cfg(test)]
pub mod testing;
mod trie_writer;
pub mod web1t;

pub use build::{CountsSource, build_shard, merge_vocabulary};
pub use count::ChunkNgrams;
pub use files::{COUNT_FILES, NgramTotals, SHARD_FILE, VOCABULARY_FILE, WORDS_FILE};
pub use index::NgramIndex;
pub use key::{Ngram, sentence_hash};
pub use settings::{MAX_ORDER, NgramSettings, SENTENCE_END, SENTENCE_START};
