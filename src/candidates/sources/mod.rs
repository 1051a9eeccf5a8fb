//! The list of candidate sources. To add one, implement [`CandidateSource`] in a new file here and
//! add its line at the end of the list, whose order is that of the `sources` column.

use super::source::CandidateSource;
use crate::util::registry::registry;

registry! {
    #[serde(rename = "Source")]
    pub enum SourceId: CandidateSource {
        mod wordnet { Wordnet = WordnetSource, Synsets = SzarvasSource }
        mod similar_words { Similar = SimilarWordsSource }
        mod thesaurus { Thesaurus = ThesaurusSource }
        mod paraphraser { Paraphraser = ParaphraserSource }
        mod masked_lm { Masked = MaskedLmSource, Embeddings = EmbeddingSource }
        mod one_pass { OnePass = OnePassSource }
    }
}
