//! The files that the tasks of an n-gram build write, and the records in them. The writers and the
//! readers both take their names and formats from here.

use serde::{Deserialize, Serialize};

use super::settings::MAX_ORDER;
use crate::store::io::Format;

/// From a counting task: the chunk's own vocabulary.
pub const WORDS_FILE: &str = "words";
/// From a counting task: the chunk's n-grams, as [`CountKey`]s with counts.
pub(super) const NGRAMS_FILE: &str = "ngrams";
/// From a counting task: the hashes of the chunk's sentences.
pub(super) const SENTENCES_FILE: &str = "sentences";
/// The files of a counting task of which a shard reads only its own buckets.
pub const COUNT_FILES: [&str; 2] = [NGRAMS_FILE, SENTENCES_FILE];
pub(super) const COUNTS_FORMAT: Format =
    Format { tag: b"ngcnts", name: "n-gram counts", version: 1 };

/// From the vocabulary task: the words of the whole corpus.
pub const VOCABULARY_FILE: &str = "vocabulary";

/// From a shard task. Its sections are the fst, the sorted hashes of the sentences, and the
/// settings with the [`NgramTotals`].
pub const SHARD_FILE: &str = "shard";
pub(super) const SHARD_FORMAT: Format = Format { tag: b"ngrams", name: "n-gram shard", version: 1 };

/// What a chunk counts.
///
/// Running text is stored as one window for each token, which counts for all its prefixes too. That
/// is a fifth of the records that storing each order would take.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) struct CountKey {
    /// The chunk's own word ids, each plus one, padded with zeros.
    pub slots: [u32; MAX_ORDER],
    /// Whether the count is for this n-gram alone, as an imported count is, and not its prefixes.
    pub alone: bool,
}

/// The size of a shard or of a whole index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NgramTotals {
    /// The number of distinct n-grams kept, for each order.
    pub ngrams: [u64; MAX_ORDER],
    /// The sum of the unigram counts, sentence markers included.
    pub tokens: u64,
}

impl std::iter::Sum for NgramTotals {
    fn sum<I: Iterator<Item = Self>>(shards: I) -> Self {
        shards.fold(Self::default(), |sum, shard| Self {
            ngrams: std::array::from_fn(|order| sum.ngrams[order] + shard.ngrams[order]),
            tokens: sum.tokens.saturating_add(shard.tokens),
        })
    }
}
