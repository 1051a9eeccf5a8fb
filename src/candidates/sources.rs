//! The sources of candidates. Each gives lists of lemmas, the most promising first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::wordnet::paper_synsets;
use super::{Target, Wordnet};
use crate::decode::{Consultation, Models};
use crate::error::Result;
use crate::lexicon::{Lexicon, SimilarWords};
use crate::model::Embeddings;
use crate::text::{Word, is_capitalized, lookup_form};
use crate::thesaurus::Thesaurus;
use crate::vector::dot;

/// A model's list is led by words that fit but mean something else, so likeness weighs heavily.
pub const SIMILARITY_WEIGHT: f32 = 15.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Synonyms, hypernyms, hyponyms, siblings and more, by how usual the linking senses are.
    Wordnet,
    /// The candidate set of Szarvas et al.: synonyms, and the words of synsets linked by
    /// similar-to, entailment and also-see.
    Synsets,
    /// The target's row in the embedded table of similar words.
    Similar,
    /// The target's neighbours in the thesaurus.
    Thesaurus,
    /// What the paraphraser would write in the target's place.
    Paraphraser,
    /// What the masked-word model expects there, in each of its three views.
    Masked,
    /// The target's neighbours in the masked-word model's input embeddings.
    Embeddings,
}

const NAMES: [&str; 7] =
    ["wordnet", "synsets", "similar", "thesaurus", "paraphraser", "masked", "embeddings"];

/// A set of sources.
#[derive(Clone, Copy, Default)]
pub struct Sources(u8);

impl Sources {
    pub fn insert(&mut self, source: Source) {
        self.0 |= 1 << source as u8;
    }

    pub fn contains(self, source: Source) -> bool {
        self.0 >> source as u8 & 1 == 1
    }

    /// A candidate from no source is one that the user gave.
    pub fn names(self) -> Vec<&'static str> {
        let named = (0..).zip(NAMES).filter(|(at, _)| self.0 >> at & 1 == 1).map(|(_, name)| name);
        named.chain((self.0 == 0).then_some("given")).collect()
    }
}

pub struct Offer {
    pub lemma: Word,
    /// Empty until it is inflected, unless a model proposed one.
    pub form: Word,
}

fn best_first(mut scored: Vec<(Offer, f32)>) -> Vec<Offer> {
    scored.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.lemma.cmp(&b.0.lemma)));
    scored.into_iter().map(|(offer, _)| offer).collect()
}

impl Source {
    pub fn needs_model(self) -> bool {
        matches!(self, Self::Paraphraser | Self::Masked | Self::Embeddings)
    }

    /// What the source offers for the target's lemma in any sentence.
    pub(super) fn standing(
        self,
        target: &Target,
        wordnet: &Wordnet,
        thesaurus: Option<&Thesaurus>,
        models: &Models,
    ) -> Result<Vec<Offer>> {
        let (offer, lexicon) =
            (|lemma: &str| Offer { lemma: lemma.into(), form: Word::default() }, wordnet.lexicon);
        Ok(match self {
            Self::Wordnet => {
                let relatives = wordnet.relatives(target);
                let linked = relatives.values().filter(|relative| relative.strength > 0.0);
                // People propose common words, and most of WordNet's are rare.
                let scored = linked.map(|relative| {
                    let commonness = (relative.entry.count() as f32 + 1.0).sqrt();
                    (offer(&relative.entry.lemma), relative.strength * commonness)
                });
                best_first(scored.collect())
            }
            Self::Synsets => {
                let members = paper_synsets(target, lexicon).into_iter();
                let members = members.flat_map(|synset| lexicon.members(synset));
                members.map(|(entry, _)| offer(&entry.lemma)).collect()
            }
            Self::Similar => {
                let table = &SimilarWords::embedded()?[target.pos as usize];
                let row = table.id(&target.lemma).into_iter().flat_map(|own| table.row(own));
                row.map(|(other, _)| offer(table.word(other))).collect()
            }
            Self::Thesaurus => {
                let Some(thesaurus) = thesaurus else { return Ok(Vec::new()) };
                let own = thesaurus.id(&target.lemma, target.pos);
                let neighbours = own.into_iter().flat_map(|word| thesaurus.neighbours(word));
                neighbours.map(|other| offer(thesaurus.lemma(other.word))).collect()
            }
            Self::Embeddings => {
                let model = &models.masked()?.model;
                let nearest = model.embeddings.nearest(&target.lemma)?;
                let words =
                    nearest.iter().filter_map(|&(token, _)| model.tokenizer.whole_word(token));
                words
                    .filter_map(|word| lemma_of_proposal(word, target, lexicon))
                    .map(|lemma| offer(&lemma))
                    .collect()
            }
            Self::Paraphraser | Self::Masked => Vec::new(),
        })
    }
}

/// A model's words for one slot, with their log-probabilities.
pub(super) struct Proposed<'a> {
    pub source: Source,
    words: Vec<(String, f32)>,
    /// If there are some, the words are reordered by their likeness to the target.
    embeddings: Option<&'a Embeddings>,
}

/// For each slot, the lists of those `sources` that read the sentence.
pub(super) fn consult<'a>(
    sources: &[Source],
    consultation: &mut Consultation<'a>,
) -> Result<Vec<Vec<Proposed<'a>>>> {
    let models = consultation.models;
    let mut lists: Vec<_> = consultation.slots.iter().map(|_| Vec::new()).collect();
    if sources.contains(&Source::Paraphraser) {
        // A paraphraser that is the only source keeps its own order, as in ParaLS.
        let embeddings =
            Some(&models.paraphraser()?.model.embeddings).filter(|_| sources.len() > 1);
        for (lists, proposals) in lists.iter_mut().zip(consultation.proposals()?) {
            let words = proposals.iter().map(|one| (one.word.clone(), one.log_prob)).collect();
            lists.push(Proposed { source: Source::Paraphraser, words, embeddings });
        }
    }
    if sources.contains(&Source::Masked) {
        let model = &models.masked()?.model;
        let word = |&(token, log_prob): &(u32, f32)| {
            Some((model.tokenizer.whole_word(token)?.to_owned(), log_prob))
        };
        for (lists, reading) in lists.iter_mut().zip(consultation.readings()?) {
            lists.extend(reading.iter().flatten().map(|view| Proposed {
                source: Source::Masked,
                words: view.top.iter().filter_map(word).collect(),
                embeddings: Some(&model.embeddings),
            }));
        }
    }
    Ok(lists)
}

impl Proposed<'_> {
    pub fn offers(self, target: &Target, lexicon: &Lexicon) -> Result<Vec<Offer>> {
        let mut scored = Vec::new();
        let own = self.embeddings.map(|embeddings| embeddings.of(&target.lemma)).transpose()?;
        for (word, mut score) in self.words {
            let lemma = match self.embeddings.zip(own.as_ref()) {
                Some((embeddings, own)) => {
                    let Some(lemma) = lemma_of_proposal(&word, target, lexicon) else { continue };
                    score += SIMILARITY_WEIGHT * dot(&embeddings.of(&lemma)?, own);
                    lemma
                }
                None => lexicon.lemmatize(&lookup_form(&word), target.pos, target.inflection),
            };
            scored.push((Offer { lemma, form: word.into() }, score));
        }
        Ok(best_first(scored))
    }
}

/// The lemma of a word that a model wrote, if the word can be read as one for the target's place.
pub fn lemma_of_proposal(word: &str, target: &Target, lexicon: &Lexicon) -> Option<Word> {
    // A capital where the target has none marks a name.
    if is_capitalized(word) && !is_capitalized(&target.token().form) {
        return None;
    }
    let (form, pos, inflection) = (lookup_form(word), target.pos, target.inflection);
    let lemma = lexicon.lemmatize(&form, pos, inflection);
    // The lemma of an unknown word is a guess, which must at least lead back to the word.
    (lexicon.entry(&lemma, pos).is_some() || lexicon.inflect(&lemma, pos, inflection) == form)
        .then_some(lemma)
}
