//! A cache of each word's WordNet relatives and lemma, which candidate sources, filters and features share.

use std::sync::Arc;

use super::target::Target;
use crate::lang::en::Inflection;
use crate::lexicon::{Lexicon, Relatives};
use crate::text::{Pos, Word, is_capitalized, lookup_form};
use crate::util::cache::Cache;
use crate::util::frequent_cache::FrequentCache;

const CACHED_WORDS: usize = 1 << 12;
const CACHED_FORMS: usize = 1 << 17;

/// The lexicon, with the relatives of recently seen words.
pub struct CachedWordnet<'a> {
    pub lexicon: &'a Lexicon,
    relatives: Cache<(Word, Pos), Relatives<'a>>,
    /// The lemma of each form in each place, and whether the form can stand there.
    lemmas: FrequentCache<(Word, Pos, Inflection), (Word, bool)>,
}

impl<'a> CachedWordnet<'a> {
    pub fn new(lexicon: &'a Lexicon) -> Self {
        Self {
            lexicon,
            relatives: Cache::new(CACHED_WORDS),
            lemmas: FrequentCache::new(CACHED_FORMS),
        }
    }

    /// The lemma of a word that a model proposed for the target's place.
    pub fn lemmatize(&self, word: &str, target: &Target) -> Word {
        self.analyse(word, target).0
    }

    /// Like [`Self::lemmatize`], but `None` if the word cannot stand in that place.
    pub fn lemma_of_proposal(&self, word: &str, target: &Target) -> Option<Word> {
        // A capital where the target has none marks a name.
        if is_capitalized(word) && !is_capitalized(&target.token().form) {
            return None;
        }
        let (lemma, fits) = self.analyse(word, target);
        fits.then_some(lemma)
    }

    fn analyse(&self, word: &str, target: &Target) -> (Word, bool) {
        let (lexicon, pos, inflection) = (self.lexicon, target.pos, target.inflection);
        let analysis = self.lemmas.get(&(word.into(), pos, inflection), || {
            let form = lookup_form(word);
            let lemma = lexicon.lemmatize(&form, pos, inflection);
            // The lemma of an unknown word is a guess, which must at least inflect back to the word.
            let fits = lexicon.entry(&lemma, pos).is_some()
                || lexicon.inflect(&lemma, pos, inflection) == form;
            (lemma, fits)
        });
        analysis.into_owned()
    }

    pub fn relatives(&self, target: &Target) -> Arc<Relatives<'a>> {
        self.relatives.get((target.lemma.clone(), target.pos), || {
            let entry = self.lexicon.entry(&target.lemma, target.pos);
            entry.map(|entry| self.lexicon.relatives(entry)).unwrap_or_default()
        })
    }
}
