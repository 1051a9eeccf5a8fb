//! The resources that were built from a corpus, opened for lookups.

use crate::ngrams::NgramIndex;
use crate::thesaurus::Thesaurus;

/// What was built from a corpus. The features of a missing part are all null.
#[derive(Default)]
pub struct CorpusResources {
    pub ngrams: Option<NgramIndex>,
    pub thesaurus: Option<Thesaurus>,
}
