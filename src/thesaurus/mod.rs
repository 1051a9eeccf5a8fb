//! A distributional thesaurus over dependency contexts (Szarvas et al., 2013, section 4.3.2).
//!
//! Each chunk is counted alone ([`ChunkPairs`]) and the vocabularies are merged. Four steps follow,
//! each a task per shard that reads the step before it through memory maps:
//!
//! 1. [`merge_pairs`] sums the pairs of each word;
//! 2. [`select_contexts`] keeps each word's most significant contexts;
//! 3. [`invert_contexts`] lists the words that kept each context;
//! 4. [`find_neighbours`] counts the contexts that words share.
//!
//! Every dependency is counted from both ends, so the pairs of word `w` under relation `r` are also
//! the words seen with the context (`w`, inverse of `r`). That spares a second sort by context.

mod count;
mod dependencies;
mod index;
pub mod jobimtext;
mod neighbours;
mod pairs;
mod salience;
mod significance;
#[cfg(test)]
mod testing;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use count::{ChunkPairs, PAIRS_FILE};
pub use dependencies::{LabelScheme, for_each_dependency, inverse, word_key};
pub use index::{Context, Thesaurus};
pub use jobimtext::{ChunkLines, FileKind};
pub use neighbours::{find_neighbours, invert_contexts};
pub use pairs::{Pairs, merge_pairs, merge_vocabulary};
pub use salience::select_contexts;
pub use significance::Measure;

use crate::error::{Error, Result};

/// The published files: two from the vocabulary task, and two for each shard.
pub const WORDS_FILE: &str = "words";
pub const RELATIONS_FILE: &str = "relations";
pub const CONTEXTS_FILE: &str = "contexts";
pub const NEIGHBOURS_FILE: &str = "neighbours";

/// How the thesaurus is built.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ThesaurusSettings {
    /// How the significance of a word and a context is scored.
    pub measure: Measure,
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
        measure: Measure::LogLikelihood,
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
