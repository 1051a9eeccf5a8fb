//! The candidate source that reads the table of similar words, which is embedded in the binary.

use crate::candidates::raw_candidate::RawCandidate;
use crate::candidates::source::{CandidateSource, Lookups};
use crate::candidates::target::Target;
use crate::error::Result;
use crate::lexicon::SimilarWords;

pub struct SimilarWordsSource;

impl CandidateSource for SimilarWordsSource {
    fn summary(&self) -> &'static str {
        "The target's row in the embedded table of similar words."
    }

    fn for_word(&self, target: &Target, _: &Lookups) -> Result<Vec<RawCandidate>> {
        let table = &SimilarWords::embedded()?[target.pos as usize];
        let row = table.id(&target.lemma).into_iter().flat_map(|own| table.row(own));
        Ok(row.map(|(other, _)| RawCandidate::of_lemma(table.word(other))).collect())
    }
}
