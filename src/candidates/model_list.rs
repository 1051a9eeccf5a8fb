//! Turns the words that a model predicts for a slot into lemmas, ordered by how probable they are
//! and how similar to the target.

use super::raw_candidate::{RawCandidate, best_first};
use super::target::Target;
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::model::Embeddings;
use crate::text::{Word, is_capitalized, lookup_form};
use crate::util::vector::dot;

/// The weight of a word's cosine with the target, against its log-probability. It is high because a
/// model's top words often fit the sentence but mean something else.
pub const SIMILARITY_WEIGHT: f32 = 15.0;

/// What a model proposes for one slot.
pub enum ModelList<'a> {
    /// Words as they would stand there, with their log-probabilities.
    Words {
        words: Vec<(String, f32)>,
        /// If set, the words are reordered by adding their similarity to the target in these
        /// embeddings.
        embeddings: Option<&'a Embeddings>,
    },
    /// Lemmas, with the best first.
    Lemmas(Vec<&'a Word>),
}

/// The candidates for the fields of [`ModelList::Words`].
pub fn lemmatize_words(
    words: Vec<(String, f32)>,
    embeddings: Option<&Embeddings>,
    target: &Target,
    lexicon: &Lexicon,
) -> Result<Vec<RawCandidate>> {
    let mut scored = Vec::new();
    let own = embeddings.map(|embeddings| embeddings.of(&target.lemma)).transpose()?;
    for (word, mut score) in words {
        let lemma = match embeddings.zip(own.as_ref()) {
            Some((embeddings, own)) => {
                let Some(lemma) = lemma_of_proposal(&word, target, lexicon) else { continue };
                score += SIMILARITY_WEIGHT * dot(&embeddings.of(&lemma)?, own);
                lemma
            }
            None => lexicon.lemmatize(&lookup_form(&word), target.pos, target.inflection),
        };
        scored.push((RawCandidate { lemma, form: word.into() }, score));
    }
    Ok(best_first(scored))
}

/// The lemma of a word that a model proposed, or `None` if the word cannot stand in the target's
/// place.
pub fn lemma_of_proposal(word: &str, target: &Target, lexicon: &Lexicon) -> Option<Word> {
    // A capital where the target has none marks a name.
    if is_capitalized(word) && !is_capitalized(&target.token().form) {
        return None;
    }
    let (form, pos, inflection) = (lookup_form(word), target.pos, target.inflection);
    let lemma = lexicon.lemmatize(&form, pos, inflection);
    // The lemma of an unknown word is a guess, which must at least inflect back to the word.
    (lexicon.entry(&lemma, pos).is_some() || lexicon.inflect(&lemma, pos, inflection) == form)
        .then_some(lemma)
}
