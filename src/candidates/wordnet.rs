//! A cache of each word's WordNet relatives, which candidate sources, filters and features share.

use std::sync::Arc;

use super::target::Target;
use crate::lexicon::{Lexicon, Relatives};
use crate::text::{Pos, Word};
use crate::util::cache::Cache;

const CACHED_WORDS: usize = 1 << 12;

/// The lexicon, with the relatives of recently seen words.
pub struct CachedWordnet<'a> {
    pub lexicon: &'a Lexicon,
    relatives: Cache<(Word, Pos), Relatives<'a>>,
}

impl<'a> CachedWordnet<'a> {
    pub fn new(lexicon: &'a Lexicon) -> Self {
        Self { lexicon, relatives: Cache::new(CACHED_WORDS) }
    }

    pub fn relatives(&self, target: &Target) -> Arc<Relatives<'a>> {
        self.relatives.get((target.lemma.clone(), target.pos), || {
            let entry = self.lexicon.entry(&target.lemma, target.pos);
            entry.map(|entry| self.lexicon.relatives(entry)).unwrap_or_default()
        })
    }
}
