//! The list of feature groups. To add one, implement `FeatureGroup` in a new file here and add its
//! line to the list. `docs/guides/adding-a-feature-group.md` shows how, with `spelling.rs`.

use super::group::AnyGroup;
use crate::util::registry::registry;

registry! {
    #[serde(rename = "Group")]
    pub enum GroupId: AnyGroup {
        mod wordnet { Wordnet = WordnetGroup }
        mod similar_words { SimilarWords = SimilarWordsGroup }
        mod thesaurus { Thesaurus = ThesaurusGroup }
        mod ngrams { Ngrams = NgramGroup }
        mod pos { Pos = PosGroup }
        mod paraphraser { Proposals = ProposalGroup, Paraphraser = ParaphraserGroup }
        mod masked_lm { Masked = MaskedLmGroup }
        mod sentence_encoder {
            WordSimilarity = WordSimilarityGroup,
            ContextSimilarity = ContextSimilarityGroup,
        }
        mod sentence_scores { Bartscore = BartScoreGroup, Bleurt = BleurtGroup }
        mod delex {
            DelexWordnet = DelexWordnetGroup,
            DelexThesaurus = DelexThesaurusGroup,
            DelexNgrams = DelexNgramGroup,
            NgramSums = NgramSumGroup,
        }
        mod one_pass { OnePass = OnePassGroup }
        #[cfg(test)] mod spelling { #[cfg(test)] Spelling = SpellingGroup }
    }
}
