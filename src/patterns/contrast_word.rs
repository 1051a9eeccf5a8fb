//! What the contrast network needs to know about one word of a pair. Gathering it takes dozens of
//! steps through WordNet, and a word is in many pairs, so it is worked out once.

use super::table::{WordPatterns, WordProfile};
use crate::error::Result;
use crate::lang::en;
use crate::lexicon::{Entry, Lexicon, Relation, SimilarWords, SynsetId, WordVector};
use crate::text::{Pos, Word};

/// The senses of each word whose place among the hypernyms is compared.
const SENSES_COMPARED: usize = 3;
/// The nouns whose kinds in WordNet exclude each other.
const SCALES: [&str; 6] = [
    "unit of measurement",
    "time unit",
    "day of the week",
    "calendar month",
    "integer",
    "chromatic color",
];

#[derive(Clone)]
pub struct ContrastWord<'a> {
    pub(super) lemma: Word,
    /// 0 for a word that WordNet lacks.
    pub(super) senses: usize,
    /// Whether one of its first senses has an antonym.
    pub(super) has_antonym: bool,
    /// The antonyms of all its senses.
    pub(super) opposites: Vec<&'a str>,
    /// The other words of its first senses.
    pub(super) synonyms: Vec<&'a str>,
    /// For each of its first senses that is no name, the synset and its chain of first hypernyms.
    pub(super) paths: Vec<Vec<SynsetId>>,
    /// For each of the first senses of a noun, which of the [`SCALES`] it belongs to.
    pub(super) scales: [Option<SynsetId>; SENSES_COMPARED],
    pub(super) is_place_or_number: bool,
    pub(super) profile: Option<&'static WordProfile>,
    pub(super) vector: Option<WordVector>,
}

impl<'a> ContrastWord<'a> {
    pub fn new(lemma: &str, pos: Pos, lexicon: &'a Lexicon) -> Result<Self> {
        let senses = lexicon.entry(lemma, pos).map_or(&[][..], |entry| &entry.senses);
        let first_senses = || senses.iter().take(SENSES_COMPARED).map(|sense| sense.synset);
        let antonyms = |synset| {
            let links = lexicon.links(synset).iter();
            links.filter(|link| link.0 == Relation::Antonym).map(|link| link.1)
        };
        let members =
            |synset| lexicon.members(synset).map(|(entry, _): (&Entry, _)| entry.lemma.as_str());
        let roots = SCALES.map(|noun| Some(lexicon.entry(noun, Pos::Noun)?.senses.first()?.synset));
        let scale_of = |at: usize| {
            let mut above = lexicon.hypernym_path(first_senses().nth(at)?).skip(1);
            above.find(|&synset| roots.contains(&Some(synset)))
        };
        let common = senses.iter().filter(|sense| !sense.is_name).take(SENSES_COMPARED);
        Ok(Self {
            lemma: lemma.into(),
            senses: senses.len(),
            has_antonym: first_senses().flat_map(antonyms).next().is_some(),
            opposites: senses
                .iter()
                .flat_map(|one| antonyms(one.synset))
                .flat_map(members)
                .collect(),
            synonyms: first_senses().flat_map(members).filter(|&other| other != lemma).collect(),
            paths: common.map(|sense| lexicon.hypernym_path(sense.synset).collect()).collect(),
            scales: std::array::from_fn(scale_of),
            is_place_or_number: en::is_place_or_number(lemma),
            profile: WordPatterns::embedded().profile(lemma, pos),
            vector: SimilarWords::embedded()?[pos as usize].vector(lemma),
        })
    }
}
