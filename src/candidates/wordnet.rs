//! WordNet as candidates and features see it.

use std::sync::Arc;

use super::Target;
use crate::cache::Cache;
use crate::lexicon::{Lexicon, Relation, Relatives, SynsetId};
use crate::text::{Pos, Word};

const CACHED_WORDS: usize = 1 << 12;

/// The lexicon, and the relatives of the words met lately.
pub struct Wordnet<'a> {
    pub lexicon: &'a Lexicon,
    relatives: Cache<(Word, Pos), Relatives<'a>>,
}

impl<'a> Wordnet<'a> {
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

/// The synsets from which Szarvas et al. (2013) take candidates: the target's own in the order of
/// its senses, then those linked to them.
pub(super) fn paper_synsets(target: &Target, lexicon: &Lexicon) -> Vec<SynsetId> {
    let senses = lexicon.entry(&target.lemma, target.pos).map_or(&[][..], |entry| &entry.senses);
    let own = senses.iter().map(|sense| sense.synset);
    let linked = own.clone().flat_map(|synset| lexicon.links(synset)).filter(|(relation, _)| {
        matches!(relation, Relation::Similar | Relation::Entailment | Relation::AlsoSee)
    });
    own.chain(linked.map(|link| link.1)).collect()
}
