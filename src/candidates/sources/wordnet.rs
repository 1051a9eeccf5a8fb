//! The two candidate sources that read WordNet. Their lists may hold duplicates and the target
//! itself, which the generator drops.

use crate::candidates::raw_candidate::{RawCandidate, best_first};
use crate::candidates::source::{CandidateSource, Lookups};
use crate::candidates::target::Target;
use crate::error::Result;
use crate::lexicon::Relation;

pub struct WordnetSource;

impl CandidateSource for WordnetSource {
    fn summary(&self) -> &'static str {
        "Synonyms, hypernyms, hyponyms, siblings and more, ranked by how usual the linking senses are."
    }

    fn for_word(&self, target: &Target, lookups: &Lookups) -> Result<Vec<RawCandidate>> {
        let relatives = lookups.wordnet.relatives(target);
        // A relative that is only an antonym has no strength.
        let linked = relatives.values().filter(|relative| relative.strength > 0.0);
        // People propose common words, and most of WordNet's are rare in its tagged texts.
        let scored = linked.map(|relative| {
            let commonness = (relative.entry.count() as f32 + 1.0).sqrt();
            (RawCandidate::of_lemma(&relative.entry.lemma), relative.strength * commonness)
        });
        Ok(best_first(scored.collect()))
    }
}

pub struct SzarvasSource;

impl CandidateSource for SzarvasSource {
    fn summary(&self) -> &'static str {
        "The candidate set of Szarvas et al. (2013): synonyms, and the words of synsets linked by \
         similar-to, entailment and also-see."
    }

    fn for_word(&self, target: &Target, lookups: &Lookups) -> Result<Vec<RawCandidate>> {
        let lexicon = lookups.wordnet.lexicon;
        let senses =
            lexicon.entry(&target.lemma, target.pos).map_or(&[][..], |entry| &entry.senses);
        let own = senses.iter().map(|sense| sense.synset);
        let linked =
            own.clone().flat_map(|synset| lexicon.links(synset)).filter(|(relation, _)| {
                matches!(relation, Relation::Similar | Relation::Entailment | Relation::AlsoSee)
            });
        let synsets = own.chain(linked.map(|link| link.1));
        let members = synsets.flat_map(|synset| lexicon.members(synset));
        Ok(members.map(|(entry, _)| RawCandidate::of_lemma(&entry.lemma)).collect())
    }
}
