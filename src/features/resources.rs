//! The resources that were built from a corpus, opened for lookups.

use crate::ngrams::NgramIndex;
use crate::thesaurus::Thesaurus;

/// The n-gram index and the thesaurus. If one is missing, its features are all null.
#[derive(Default)]
pub struct CorpusResources {
    pub ngrams: Option<NgramIndex>,
    pub thesaurus: Option<Thesaurus>,
}
