//! The sources of candidates. Each gives lemmas with a score that orders its own list.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Target;
use crate::decode::Proposal;
use crate::lexicon::{Lexicon, Relatives};
use crate::text::{Word, is_capitalized, lookup_form};
use crate::thesaurus::Thesaurus;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Wordnet,
    Thesaurus,
    Paraphraser,
}

impl Source {
    pub fn name(self) -> &'static str {
        ["wordnet", "thesaurus", "paraphraser"][self as usize]
    }
}

/// Scores are on the scale of log-probabilities.
pub type Scored = Vec<(Word, f32)>;

pub fn from_wordnet(relatives: &Relatives) -> Scored {
    let linked = relatives.values().filter(|relative| relative.strength > 0.0);
    // People propose common words, and most of WordNet's are rare.
    let scored = linked.map(|relative| {
        (
            relative.entry.lemma.clone(),
            relative.strength.ln() + 0.5 * (relative.entry.count() as f32 + 1.0).ln(),
        )
    });
    scored.collect()
}

pub fn from_thesaurus(thesaurus: &Thesaurus, target: &Target) -> Scored {
    let neighbours =
        thesaurus.id(&target.lemma, target.pos).map_or(&[][..], |word| thesaurus.neighbours(word));
    (1u16..=60)
        .zip(neighbours)
        .map(|(rank, other)| (thesaurus.lemma(other.word).into(), -f32::from(rank).ln()))
        .collect()
}

pub fn from_proposals(proposals: &[Proposal], target: &Target, lexicon: &Lexicon) -> Scored {
    // A capital where the target has none marks a name.
    let plain = proposals
        .iter()
        .filter(|proposal| is_capitalized(&target.token().form) || !is_capitalized(&proposal.word));
    let lemmas = plain.filter_map(|proposal| {
        let entry =
            lexicon.entry_of_form(&lookup_form(&proposal.word), target.pos, target.inflection)?;
        Some((entry.lemma.clone(), proposal.log_prob))
    });
    lemmas.collect()
}
