//! A pair of synonyms, and the score that orders the pairs.

use serde::Serialize;

use crate::patterns::WordPatterns;
use crate::text::{Pos, Word, lookup_form};

/// What each doubling of the support adds to a score, up to [`MOST_DOUBLINGS`].
const SUPPORT_WEIGHT: f32 = 0.01;
/// The same for each doubling of the ratio of a term's rate in the corpus to that in general text.
const DOMAIN_WEIGHT: f32 = 0.06;
const MOST_DOUBLINGS: f32 = 6.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Substitutes,
    /// "X, also known as Y"
    Definition,
    /// "magnetic resonance imaging (MRI)"
    Abbreviation,
    /// Two names of one thing in WordNet, of which one is a phrase, and which the corpus both uses.
    Wordnet,
}

impl Evidence {
    pub fn name(self) -> &'static str {
        ["substitutes", "definition", "abbreviation", "wordnet"][self as usize]
    }
}

/// A row of the table of synonyms, whose schema describes the fields.
#[derive(Clone, Debug, Serialize)]
pub struct SynonymPair {
    pub term: Word,
    pub synonym: Word,
    pub pos: &'static str,
    pub mutual: bool,
    pub evidence: Evidence,
    pub support: u64,
    pub occurrences: u64,
    pub forward: Option<f32>,
    pub backward: Option<f32>,
    pub score: f32,
}

impl SynonymPair {
    /// Raises a score that so far says how sure the pair is, by its support and by how much more the
    /// corpus of `tokens` uses its term than general text does. A domain's own terms thus come first.
    pub fn weighted(self, tokens: u64) -> Self {
        // A phrase is no commoner than its rarest word.
        let words = self.term.split([' ', '-']).map(lookup_form);
        let usual = words.map(|word| WordPatterns::embedded().per_million(&word));
        let own = self.occurrences as f32 * 1e6 / tokens.max(1) as f32;
        let ratio = own / usual.fold(f32::INFINITY, f32::min).max(1.0);
        let doublings = |value: f32| value.log2().clamp(0.0, MOST_DOUBLINGS);
        let bonus =
            SUPPORT_WEIGHT * doublings(self.support as f32) + DOMAIN_WEIGHT * doublings(ratio);
        Self { score: self.score + bonus, ..self }
    }

    /// A mutual pair of nouns that no ranker has judged.
    pub fn of_terms([term, synonym]: [&Word; 2], evidence: Evidence, score: f32) -> Self {
        let (term, synonym, pos) = (term.clone(), synonym.clone(), Pos::Noun.letter());
        let (support, occurrences, forward, backward) = Default::default();
        Self {
            term,
            synonym,
            pos,
            mutual: true,
            evidence,
            support,
            occurrences,
            forward,
            backward,
            score,
        }
    }
}
