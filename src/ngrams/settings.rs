//! The user's settings for an n-gram index (`[ngrams]` in a job file), and the rule by which an
//! index spells its words. An index stores its settings, so lookups spell words as the build did.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::text::{Word, lookup_form, plain_form};

/// The most words that an n-gram can have.
pub const MAX_ORDER: usize = 5;
pub const SENTENCE_START: &str = "<S>";
pub const SENTENCE_END: &str = "</S>";
/// The stand-in for words under `min_word_count`.
pub const UNKNOWN: &str = "<UNK>";
pub(super) const MARKERS: [&str; 3] = [SENTENCE_START, SENTENCE_END, UNKNOWN];

/// How the n-gram index is built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NgramSettings {
    /// The longest n-gram, from 1 to 5.
    pub order: usize,
    /// The count that an n-gram needs to be kept, by order; the last value holds for the rest.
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
        // Lookups skip an n-gram whose parts are absent, so a cut-off that keeps an n-gram must
        // keep its parts too.
        if !(1..=MAX_ORDER).contains(&self.min_count.len()) || !self.min_count.is_sorted() {
            return Err(Error::Usage(format!(
                "the n-gram cut-offs must be 1 to 5 counts that do not fall with the order, not {:?}",
                self.min_count
            )));
        }
        Ok(())
    }

    /// The count that an n-gram of this order needs to be kept.
    pub(super) fn min_count_of(&self, order: usize) -> u64 {
        self.min_count.get(order - 1).or(self.min_count.last()).map_or(1, |&count| count.max(1))
    }

    /// Whether no cut-off removes anything, so that adding another index's counts gives true sums.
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
