//! What a masked-word model expects in the target's place.

use super::{Batch, Features};
use crate::candidates::{SIMILARITY_WEIGHT, Target};
use crate::decode::Consultation;
use crate::error::Result;
use crate::model::{Encoder, Expectation};
use crate::text::lookup_form;
use crate::vector::{direction, dot};

/// The words that make up the expected meaning of a place.
const CONSENSUS_WORDS: usize = 8;

#[rustfmt::skip]
pub const DEFINITIONS: [(&str, &str); 18] = [
    ("mlm_tokens", "The number of the masked-word model's tokens in the candidate's form"),
    ("mlm_rarity", "The log of the greatest id among those tokens, since vocabularies list frequent tokens first"),
    ("mlm_similarity", "The cosine of the two lemmas in that model's mean-centred input embeddings"),
    ("mlm_hidden", "The log-probability of a form of one token, with the target hidden and the original text beside it"),
    ("mlm_hidden_gap", "mlm_hidden less the target's own"),
    ("mlm_hidden_blend", "mlm_hidden plus 15 times mlm_similarity"),
    ("mlm_hidden_start", "For a form of several tokens, the log-probability of the first"),
    ("mlm_hidden_consensus", "The cosine of the candidate with the mean of the eight other words that have the greatest such blend"),
    ("mlm_shown", "Like mlm_hidden, with the target shown"),
    ("mlm_shown_gap", "Like mlm_hidden_gap, with the target shown"),
    ("mlm_shown_blend", "Like mlm_hidden_blend, with the target shown"),
    ("mlm_shown_start", "Like mlm_hidden_start, with the target shown"),
    ("mlm_shown_consensus", "Like mlm_hidden_consensus, with the target shown"),
    ("mlm_blank", "Like mlm_hidden, without the original text"),
    ("mlm_blank_gap", "Like mlm_hidden_gap, without the original text"),
    ("mlm_blank_blend", "Like mlm_hidden_blend, without the original text"),
    ("mlm_blank_start", "Like mlm_hidden_start, without the original text"),
    ("mlm_blank_consensus", "Like mlm_hidden_consensus, without the original text"),
];

pub fn extract(
    consultation: &mut Consultation,
    batch: Batch,
    features: &mut [Features],
) -> Result<()> {
    let model: &Encoder = &consultation.models.masked()?.model;
    let tokens_of = |form: &str| model.tokenizer.encode(&format!(" {form}"));
    for ((target, pool, features), reading) in batch.each(features).zip(consultation.readings()?) {
        let (own, own_tokens) =
            (model.embeddings.of(&target.lemma)?, tokens_of(&target.token().form)?);
        let mut views = Vec::new();
        for view in reading {
            let view = view.as_ref().map(|view| {
                expected_meaning(model, view, target)
                    .map(|meaning| (model.log_probs(view), meaning))
            });
            views.push(view.transpose()?);
        }
        for (candidate, row) in pool.iter().zip(&mut features.rows) {
            let (vector, tokens) =
                (model.embeddings.of(&candidate.lemma)?, tokens_of(&candidate.form)?);
            let similarity = dot(&vector, &own);
            let rarity = tokens.iter().max().map(|&token| (token as f32).ln_1p());
            row.extend([Some(tokens.len() as f32), rarity, Some(similarity)]);
            for view in &views {
                let first = |tokens: &[u32]| view.as_ref()?.0(*tokens.first()?);
                let (start, is_whole) = (first(&tokens), tokens.len() == 1);
                let whole = start.filter(|_| is_whole);
                row.extend([
                    whole,
                    whole.zip(first(&own_tokens)).map(|(whole, own)| whole - own),
                    whole.map(|whole| whole + SIMILARITY_WEIGHT * similarity),
                    start.filter(|_| !is_whole),
                    view.as_ref().map(|(_, meaning)| dot(&vector, meaning)),
                ]);
            }
        }
    }
    Ok(())
}

/// The direction of the likeliest stand-ins. It speaks for candidates that are not one token, too.
fn expected_meaning(model: &Encoder, view: &Expectation, target: &Target) -> Result<Vec<f32>> {
    let (own, form) = (model.embeddings.of(&target.lemma)?, lookup_form(&target.token().form));
    let mut scored = Vec::new();
    for &(token, log_prob) in &view.top {
        let Some(word) = model.tokenizer.whole_word(token) else { continue };
        let plain = lookup_form(word);
        if plain != form && !plain.starts_with(target.lemma.as_str()) {
            let vector = model.embeddings.of(&plain)?;
            scored.push((log_prob + SIMILARITY_WEIGHT * dot(&vector, &own), vector));
        }
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(direction(scored.iter().take(CONSENSUS_WORDS).map(|one| one.1.as_slice()), model.width))
}
