//! The words that a user never wants offered.

use rustc_hash::FxHashSet;

use crate::candidates::raw_candidate::RawCandidate;
use crate::lang::en::Dialect;
use crate::lexicon::Lexicon;
use crate::patterns::WordPatterns;
use crate::text::{Pos, Word, lookup_form};

pub struct Blocklist(FxHashSet<Word>);

impl Blocklist {
    /// A word is blocked in both of its spellings, and an inflected one with its lemma.
    pub fn new(words: &[String], lexicon: &Lexicon) -> Self {
        let mut blocked = FxHashSet::default();
        for word in words.iter().map(|word| lookup_form(word.trim())) {
            let is_lemma = Pos::ALL.iter().any(|&pos| lexicon.entry(&word, pos).is_some());
            for pos in Pos::ALL {
                let bases = lexicon.bases(&word, pos).filter(|_| !is_lemma);
                for lemma in bases.map(|base| &base.lemma).chain([&word]) {
                    let respelled =
                        [Dialect::American, Dialect::British].into_iter().filter_map(|dialect| {
                            WordPatterns::embedded().spellings.respelled(lemma, pos, dialect)
                        });
                    blocked.extend(respelled.chain([lemma]).cloned());
                }
            }
        }
        Self(blocked)
    }

    pub fn blocks(&self, RawCandidate { lemma, form }: &RawCandidate) -> bool {
        let is_blocked = |text: &str| {
            self.0.contains(text) || text.split([' ', '-']).any(|word| self.0.contains(word))
        };
        !self.0.is_empty() && (is_blocked(lemma) || is_blocked(&lookup_form(form)))
    }
}
