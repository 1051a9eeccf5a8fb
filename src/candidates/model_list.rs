//! Turns the words that a model predicts for a slot into lemmas, ordered by how probable they are
//! and how similar to the target.

use super::raw_candidate::{RawCandidate, best_first};
use super::target::Target;
use super::wordnet::CachedWordnet;
use crate::error::Result;
use crate::model::Embeddings;
use crate::text::Word;

/// The weight of a word's cosine with the target, against its log-probability. It is high because a
/// model's top words often fit the sentence but mean something else.
pub const SIMILARITY_WEIGHT: f32 = 15.0;

/// What a model proposes for one slot.
pub enum ModelList<'a> {
    /// Words as they would stand there, with their log-probabilities.
    Words {
        words: Vec<(Word, f32)>,
        /// If set, the words are reordered by adding their similarity to the target in these
        /// embeddings.
        embeddings: Option<&'a Embeddings>,
    },
    /// Lemmas, with the best first.
    Lemmas(Vec<&'a Word>),
}

/// The candidates for the fields of [`ModelList::Words`].
pub fn lemmatize_words(
    words: Vec<(Word, f32)>,
    embeddings: Option<&Embeddings>,
    target: &Target,
    wordnet: &CachedWordnet,
) -> Result<Vec<RawCandidate>> {
    let mut scored = Vec::with_capacity(words.len());
    for (form, score) in words {
        let lemma = match embeddings {
            Some(_) => wordnet.lemma_of_proposal(&form, target),
            None => Some(wordnet.lemmatize(&form, target)),
        };
        scored.extend(lemma.map(|lemma| (RawCandidate { lemma, form }, score)));
    }
    if let Some(embeddings) = embeddings {
        let cosines =
            embeddings.cosines(&target.lemma, scored.iter().map(|one| one.0.lemma.as_str()))?;
        scored
            .iter_mut()
            .zip(cosines)
            .for_each(|(one, cosine)| one.1 += SIMILARITY_WEIGHT * cosine);
    }
    Ok(best_first(scored))
}
