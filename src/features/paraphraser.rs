//! What the paraphraser makes of the candidate in the target's place.

use super::Row;
use crate::candidates::{Pool, Source, Target};
use crate::lexicon::indefinite_article;
use crate::text::lookup_form;

pub const DEFINITIONS: [(&str, &str); 10] = [
    (
        "para_log_prob",
        "The log-probability of the candidate's form after the words before the target",
    ),
    ("para_lookahead", "The log-probability of the next words after the candidate"),
    ("para_total", "The sum of those two"),
    ("para_log_prob_gap", "para_log_prob less the target's own"),
    ("para_lookahead_gap", "para_lookahead less the target's own"),
    ("para_tokens", "The number of the model's tokens in the candidate's form"),
    (
        "para_similarity",
        "The cosine of the two lemmas in the model's mean-centred input embeddings",
    ),
    ("para_blend", "para_total plus 15 times para_similarity"),
    (
        "para_proposal",
        "One over the candidate's place among the paraphraser's own proposals; 0 if it is not there",
    ),
    (
        "para_new_article",
        "1 if the candidate was scored after a changed \"a\" or \"an\", which makes it likelier",
    ),
];

pub fn extract(target: &Target, pool: &Pool, rows: &mut [Row]) {
    let previous =
        target.sentence.tokens[..target.index].last().map(|token| lookup_form(&token.form));
    let article = previous.filter(|word| word == "a" || word == "an");
    for (candidate, row) in pool.candidates.iter().zip(rows) {
        let proposal = candidate.sources.iter().find(|(source, _)| *source == Source::Paraphraser);
        let values: Option<[f32; DEFINITIONS.len()]> =
            candidate.evidence.zip(pool.original).map(|(own, original)| {
                let total = own.log_prob + own.lookahead;
                [
                    own.log_prob,
                    own.lookahead,
                    total,
                    own.log_prob - original.log_prob,
                    own.lookahead - original.lookahead,
                    own.tokens as f32,
                    own.similarity,
                    total + 15.0 * own.similarity,
                    proposal.map_or(0.0, |&(_, rank)| (rank as f32).recip()),
                    article
                        .as_ref()
                        .is_some_and(|article| {
                            article != indefinite_article(&lookup_form(&candidate.form))
                        })
                        .into(),
                ]
            });
        row.extend(values.map_or([None; DEFINITIONS.len()], |values| values.map(Some)));
    }
}
