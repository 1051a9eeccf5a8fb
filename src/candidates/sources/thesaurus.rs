//! The candidate source that reads the distributional thesaurus of the user's corpus.

use crate::candidates::raw_candidate::RawCandidate;
use crate::candidates::source::{CandidateSource, Lookups};
use crate::candidates::target::Target;
use crate::error::Result;

pub struct ThesaurusSource;

impl CandidateSource for ThesaurusSource {
    fn summary(&self) -> &'static str {
        "The target's neighbours in the thesaurus."
    }

    fn for_word(&self, target: &Target, lookups: &Lookups) -> Result<Vec<RawCandidate>> {
        let Some(thesaurus) = lookups.thesaurus else { return Ok(Vec::new()) };
        let target_id = thesaurus.id(&target.lemma, target.pos);
        let neighbours = target_id.into_iter().flat_map(|word| thesaurus.neighbours(word));
        Ok(neighbours.map(|other| RawCandidate::of_lemma(thesaurus.lemma(other.word))).collect())
    }
}
