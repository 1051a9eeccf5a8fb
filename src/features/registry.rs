//! Every feature group, with the names of its features. `docs/features.md` is generated from here.

use std::sync::LazyLock;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    delex, masked, ngrams, paraphraser, sentence_scores, similar, similarity, support, thesaurus,
    wordnet,
};

/// A numeric feature's name and description.
pub type Definition = (String, String);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Group {
    /// How WordNet relates the two words.
    Wordnet,
    /// What the embedded table of similar words says. It needs no model.
    SimilarWords,
    /// How alike the thesaurus finds the two words, and how well the candidate suits the sentence.
    Thesaurus,
    /// How often the corpus has the candidate among the words around the target.
    Ngrams,
    /// Categories only: the target's Penn tag as `tag=JJ`, and the main parts of speech in each window of up to three words over it, as `pattern=D[J]N`.
    Pos,
    /// What the paraphraser's own list and its embeddings say. It costs no pass per candidate.
    Proposals,
    /// The paraphraser forced through the candidate and the words after it.
    Paraphraser,
    /// What the masked-word model expects. It costs no pass per candidate.
    Masked,
    /// The sentence encoder on the candidate alone, which is computed once per word.
    WordSimilarity,
    /// The sentence encoder on the candidate in the target's place.
    ContextSimilarity,
    /// BARTScore of the changed sentence.
    Bartscore,
    /// BLEURT of the changed sentence.
    Bleurt,
    /// Szarvas et al., section 4.3.1. Its categories are the hypernyms of each synset that holds both words, as `hypernym=animal.n.1`.
    DelexWordnet,
    /// Szarvas et al., section 4.3.2.
    DelexThesaurus,
    /// Szarvas et al., section 4.3.3.
    DelexNgrams,
    /// The counts by which the baseline of Szarvas et al. ranks.
    NgramSums,
}

impl Group {
    #[rustfmt::skip]
    pub const ALL: [Self; 16] = [
        Self::Wordnet, Self::SimilarWords, Self::Thesaurus, Self::Ngrams, Self::Pos, Self::Proposals,
        Self::Paraphraser,
        Self::Masked, Self::WordSimilarity, Self::ContextSimilarity, Self::Bartscore, Self::Bleurt,
        Self::DelexWordnet, Self::DelexThesaurus, Self::DelexNgrams, Self::NgramSums,
    ];

    /// As a method file spells it.
    pub fn name(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().into()
    }

    pub fn width(self) -> usize {
        static WIDTHS: LazyLock<[usize; Group::ALL.len()]> =
            LazyLock::new(|| Group::ALL.map(|group| group.definitions().len()));
        WIDTHS[self as usize]
    }

    /// The features that are followed, at the group's end, by their [`support`] from similar candidates.
    fn supported(self) -> &'static [&'static str] {
        match self {
            Self::Wordnet => &["wn_log_strength"],
            Self::SimilarWords => &["sim_vector", "sim_sentence", "sim_nearby"],
            Self::Thesaurus => &["dt_dependency_share", "dt_like_fit", "dt_sentence_fit"],
            Self::Ngrams => &["ng_found", "ng_left_surplus", "ng_right_surplus", "ng_both_surplus"],
            Self::Masked => &["mlm_blank_blend", "mlm_shown_blend"],
            Self::Paraphraser => &["para_total"],
            _ => &[],
        }
    }

    /// The places of those within the group.
    pub(super) fn supported_columns(self) -> &'static [usize] {
        static COLUMNS: LazyLock<[Vec<usize>; Group::ALL.len()]> = LazyLock::new(|| {
            Group::ALL.map(|group| {
                let own = group.own_definitions();
                let place = |name: &&str| own.iter().position(|one| one.0 == *name);
                group.supported().iter().filter_map(place).collect()
            })
        });
        &COLUMNS[self as usize]
    }

    fn definitions(self) -> Vec<Definition> {
        let supports = self.supported().iter().map(|name| support::definition(name));
        self.own_definitions().into_iter().chain(supports).collect()
    }

    fn own_definitions(self) -> Vec<Definition> {
        match self {
            Self::Wordnet => define(&wordnet::DEFINITIONS),
            Self::SimilarWords => define(&similar::DEFINITIONS),
            Self::Thesaurus => thesaurus::definitions(),
            Self::Ngrams => ngrams::definitions(),
            Self::Pos => Vec::new(),
            Self::Proposals => define(&paraphraser::PROPOSALS),
            Self::Paraphraser => define(&paraphraser::DEFINITIONS),
            Self::Masked => define(&masked::DEFINITIONS),
            Self::WordSimilarity => define(&similarity::ALONE),
            Self::ContextSimilarity => define(&similarity::IN_PLACE),
            Self::Bartscore => define(&[sentence_scores::BARTSCORE]),
            Self::Bleurt => define(&[sentence_scores::BLEURT]),
            Self::DelexWordnet => define(&delex::wordnet::DEFINITIONS),
            Self::DelexThesaurus => delex::thesaurus::definitions(),
            Self::DelexNgrams => delex::ngrams::definitions(),
            Self::NgramSums => delex::ngrams::sum_definitions(),
        }
    }
}

pub fn definitions(groups: &[Group]) -> Vec<Definition> {
    groups.iter().flat_map(|group| group.definitions()).collect()
}

pub(super) fn define(definitions: &[(&str, &str)]) -> Vec<Definition> {
    definitions.iter().map(|&(name, description)| (name.into(), description.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_means_one_thing_in_every_group() {
        assert!(Group::ALL.iter().enumerate().all(|(at, &group)| group as usize == at));
        assert!(
            Group::ALL
                .iter()
                .all(|group| group.supported().len() == group.supported_columns().len())
        );
        let mut meanings = std::collections::BTreeMap::new();
        for (name, description) in definitions(&Group::ALL) {
            assert_eq!(*meanings.entry(name).or_insert(description.clone()), description);
        }
    }
}
