//! A distributional thesaurus: words are similar if they occur in the same dependency contexts
//! (Szarvas et al., 2013, section 4.3.2). It is a source of candidates, and of features.
//!
//! A context of a word is a relation and the word at its other end, such as being the object of
//! "eat". A pair is a word with one of its contexts. [`Thesaurus`] gives each word's most
//! significant contexts ([`ScoredContext`]) and its most similar words, as slices of memory-mapped
//! files.
//!
//! `stages/thesaurus.rs` builds one by [`ThesaurusSettings`]. Each chunk is counted alone
//! ([`ChunkPairs`]) and the vocabularies are merged. Four steps follow, each a task for each shard
//! of the vocabulary that reads the step before it through memory maps:
//!
//! 1. [`merge_pairs`] sums the pairs of each word, which [`Pairs`] reads;
//! 2. [`select_contexts`] keeps each word's most significant contexts;
//! 3. [`invert_contexts`] lists the words that kept each context;
//! 4. [`find_neighbours`] counts the contexts that words share. Its work grows with the square of
//!    the number of words that kept a context, which `max_words_per_context` bounds.
//!
//! Every dependency is counted from both ends, so the pairs of word `w` under relation `r` are also
//! the words seen with the context (`w`, inverse of `r`). That spares a second sort by context.

mod count;
mod dependencies;
mod files;
mod index;
pub mod jobimtext;
mod neighbours;
mod pairs;
mod salience;
mod settings;
mod significance;
mod stanford;
#[cfg(test)]
mod testing;

pub use count::ChunkPairs;
pub use dependencies::{LabelScheme, for_each_dependency, inverse, word_key};
pub use files::{CONTEXTS_FILE, NEIGHBOURS_FILE, PAIRS_FILE, RELATIONS_FILE, WORDS_FILE};
pub use index::{ScoredContext, Thesaurus};
pub use jobimtext::{ChunkLines, FileKind};
pub use neighbours::{find_neighbours, invert_contexts};
pub use pairs::{Pairs, merge_pairs, merge_vocabulary};
pub use salience::select_contexts;
pub use settings::ThesaurusSettings;
pub use significance::SignificanceMeasure;
