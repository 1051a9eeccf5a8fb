//! What the paraphraser makes of the candidate in the target's place.

use rustc_hash::FxHashMap;

use super::{Batch, Features};
use crate::candidates::{SIMILARITY_WEIGHT, lemma_of_proposal};
use crate::decode::Consultation;
use crate::error::Result;
use crate::lexicon::Lexicon;
use crate::vector::dot;

#[rustfmt::skip]
pub const PROPOSALS: [(&str, &str); 3] = [
    ("para_proposed", "The log-probability of the paraphraser's likeliest proposal with this lemma"),
    ("para_similarity", "The cosine of the two lemmas in the paraphraser's mean-centred input embeddings"),
    ("para_proposed_blend", "para_proposed plus 15 times para_similarity"),
];

#[rustfmt::skip]
pub const DEFINITIONS: [(&str, &str); 8] = [
    ("para_log_prob", "The log-probability of the candidate's form after the words before the target"),
    ("para_lookahead", "The log-probability of the next words after the candidate"),
    ("para_total", "The sum of those two, or with `average` their mean by token"),
    ("para_log_prob_gap", "para_log_prob less the target's own"),
    ("para_lookahead_gap", "para_lookahead less the target's own"),
    ("para_tokens", "The number of the paraphraser's tokens in the candidate's form"),
    ("para_blend", "para_total plus 15 times the cosine of the two lemmas' input embeddings"),
    ("para_new_article", "1 if an \"a\" or \"an\" before the target must change, which makes the candidate likelier"),
];

pub fn extract_proposals(
    consultation: &mut Consultation,
    lexicon: &Lexicon,
    batch: Batch,
    features: &mut [Features],
) -> Result<()> {
    let embeddings = &consultation.models.paraphraser()?.model.embeddings;
    for ((target, pool, features), proposals) in batch.each(features).zip(consultation.proposals()?)
    {
        // The likeliest comes last, and stays.
        let lemmas = proposals.iter().rev().filter_map(|proposal| {
            Some((lemma_of_proposal(&proposal.word, target, lexicon)?, proposal.log_prob))
        });
        let (log_probs, own): (FxHashMap<_, _>, _) =
            (lemmas.collect(), embeddings.of(&target.lemma)?);
        for (candidate, row) in pool.iter().zip(&mut features.rows) {
            let log_prob = log_probs.get(&candidate.lemma).copied();
            let similarity = dot(&embeddings.of(&candidate.lemma)?, &own);
            let blend = log_prob.map(|log_prob| log_prob + SIMILARITY_WEIGHT * similarity);
            row.extend::<[_; PROPOSALS.len()]>([log_prob, Some(similarity), blend]);
        }
    }
    Ok(())
}

pub fn extract(
    consultation: &mut Consultation,
    batch: Batch,
    features: &mut [Features],
) -> Result<()> {
    let embeddings = &consultation.models.paraphraser()?.model.embeddings;
    let scores = consultation.paraphrase_scores(&batch.forms(true))?;
    for ((target, pool, features), scores) in batch.each(features).zip(scores) {
        let (original, own) = (&scores[0], embeddings.of(&target.lemma)?);
        for ((candidate, score), row) in pool.iter().zip(&scores[1..]).zip(&mut features.rows) {
            let values: [f32; DEFINITIONS.len()] = [
                score.log_prob,
                score.lookahead,
                score.total,
                score.log_prob - original.log_prob,
                score.lookahead - original.lookahead,
                score.tokens as f32,
                score.total + SIMILARITY_WEIGHT * dot(&embeddings.of(&candidate.lemma)?, &own),
                target.article_for(&candidate.form).is_some().into(),
            ];
            row.extend(values.map(Some));
        }
    }
    Ok(())
}
