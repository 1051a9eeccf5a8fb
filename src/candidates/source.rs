//! The interface of a candidate source. The sources themselves are listed in `sources/mod.rs`.

use super::model_list::ModelList;
use super::raw_candidate::RawCandidate;
use super::target::Target;
use super::wordnet::CachedWordnet;
use crate::decode::{ModelScores, Scorers};
use crate::error::Result;
use crate::thesaurus::Thesaurus;

/// Proposes words that might replace a target. A source implements one of the two methods that
/// return lists, and orders each list with the most promising word first.
pub trait CandidateSource: Sync {
    /// One sentence for the schema of method files.
    fn summary(&self) -> &'static str;

    /// The names of the scorers that it queries.
    fn scorers(&self) -> &'static [&'static str] {
        &[]
    }

    /// The list that depends on the target's word alone. It is cached and reused in every sentence.
    fn for_word(&self, _target: &Target, _lookups: &Lookups) -> Result<Vec<RawCandidate>> {
        Ok(Vec::new())
    }

    /// For each slot of the batch, the lists that depend on its sentence.
    fn for_slots<'a>(
        &self,
        _model_scores: &mut ModelScores<'a>,
        _is_only_source: bool,
    ) -> Result<Vec<Vec<ModelList<'a>>>> {
        Ok(Vec::new())
    }
}

/// Where a source can look a word up.
pub struct Lookups<'a, 'w> {
    pub wordnet: &'a CachedWordnet<'w>,
    pub thesaurus: Option<&'a Thesaurus>,
    pub scorers: &'a Scorers,
}
