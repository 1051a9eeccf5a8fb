//! The user's settings for building a thesaurus: `[thesaurus]` in a job file, and the flags of
//! `lexsub thesaurus`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::significance::SignificanceMeasure;
use crate::error::{Error, Result};

/// How the thesaurus is built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThesaurusSettings {
    /// How the significance of a word and a context is scored.
    pub measure: SignificanceMeasure,
    /// The least number of pairs that a word must be seen in to get an entry.
    pub min_word_count: u64,
    /// The least number of times that a word and a context must be seen together.
    pub min_pair_count: u32,
    /// Contexts seen with more distinct words are dropped, which bounds the join; 0 keeps them all.
    pub max_words_per_context: u32,
    /// The contexts kept for each word.
    pub contexts: u16,
    /// The neighbours kept for each word.
    pub neighbours: u16,
}

impl Default for ThesaurusSettings {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl ThesaurusSettings {
    pub const DEFAULT: Self = Self {
        measure: SignificanceMeasure::LogLikelihood,
        min_word_count: 5,
        min_pair_count: 1,
        max_words_per_context: 1000,
        contexts: 1000,
        neighbours: 200,
    };

    pub fn validate(&self) -> Result<()> {
        if self.contexts == 0 || self.neighbours == 0 {
            return Err(Error::Usage(
                "a thesaurus must keep at least one context and one neighbour".into(),
            ));
        }
        Ok(())
    }
}
