//! The feature group `one-pass`: how well each candidate suits the target's place, by the encoder
//! that reads each sentence once (see `decode/scorers/one_pass.rs`). A candidate costs a few dot
//! products.

use crate::candidates::{Pool, Target};
use crate::decode::{ModelScores, OnePass};
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row};
use crate::model::{AdaptedEncoder, TargetReading};
use crate::util::vector::{add_scaled, dot, four_dots, vectorised};

/// How many of the adapter's best lemmas are averaged for `op_consensus`.
const CONSENSUS_LEMMAS: usize = 10;
/// In `op_shown_blend`, the weight of the cosine with the target. It is high because the words
/// that a pretrained model expects often fit the sentence but mean something else.
const BLEND_WEIGHT: f32 = 15.0;

feature_row! {
    pub struct OnePassRow {
        /// The log-probability of the lemma as a substitute here, among the likeliest by the adapted encoder; null if
        /// the lemma is not in the adapter's vocabulary
        op_log_prob: FeatureValue,
        /// The term of its logit that comes from the sentence
        op_context: FeatureValue,
        /// The term that says how readily people propose the lemma anywhere
        op_bias: FeatureValue,
        /// The cosine of the two lemmas in the encoder's mean-centred input embeddings
        op_similarity: FeatureValue,
        /// The dot product of the lemma with the ten likeliest other lemmas, weighted by their
        /// probabilities
        op_consensus: FeatureValue,
        /// The number of the encoder's tokens in the candidate's form
        op_tokens: FeatureValue,
        /// The pretrained encoder's logit of a form of one token at the target, less that of the
        /// likeliest candidate
        op_shown: FeatureValue,
        /// op_shown plus 15 times op_similarity
        op_shown_blend: FeatureValue,
        /// The logit of the form's first token, less that of the target's
        op_shown_gap: FeatureValue,
        /// The dot product of the lemma with the pretrained head's state at the target
        op_shown_lemma: FeatureValue,
    }
}

pub struct OnePassGroup;

impl FeatureGroup for OnePassGroup {
    type Row = OnePassRow;
    const SUMMARY: &str = "What the adapted encoder expects. It costs one pass per sentence.";
    const SCORERS: &[&str] = &[OnePass::NAME];
    const SMOOTHED: &[&str] = &["op_log_prob", "op_shown_blend"];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<OnePassRow>> {
        let model = &model_scores.scorers.get::<OnePass>()?.model;
        let by_target = batch.iter().zip(model_scores.readings()?).map(
            |((target, pool), reading)| match reading {
                Some(reading) => vectorised(
                    #[inline(always)]
                    || rows_for(model, target, pool, reading),
                ),
                None => Ok(vec![OnePassRow::default(); pool.len()]),
            },
        );
        by_target.collect()
    }
}

#[inline(always)]
fn rows_for(
    model: &AdaptedEncoder,
    target: &Target,
    pool: &Pool,
    reading: &TargetReading,
) -> Result<Vec<OnePassRow>> {
    let (table, own) = (model.table(target.pos), model.lemma_vector(&target.lemma, target.pos)?);
    let logit = |context: f32, similarity: f32, bias: f32| {
        context + model.similarity_weight * similarity + bias
    };
    let log_sum = reading.top.first().map(|&(row, probability)| {
        let vector = table.vector(row);
        logit(dot(vector, &reading.context), dot(vector, &own), table.bias(row)) - probability.ln()
    });
    let best = &reading.top[..reading.top.len().min(CONSENSUS_LEMMAS)];
    let mut expected = vec![0.0; model.width];
    for &(row, probability) in best {
        add_scaled(&mut expected, probability, table.vector(row));
    }
    let tokens_of = |form: &str| model.tokenizer.encode_word(form);
    let first_logit = |tokens: &[u32]| model.token_logit(*tokens.first()?, &reading.shown);
    let own_logit = first_logit(&tokens_of(&target.token().form)?);

    let mut rows = Vec::with_capacity(pool.len());
    for candidate in pool {
        let (row, vector) =
            (table.row_of(&candidate.lemma), model.lemma_vector(&candidate.lemma, target.pos)?);
        let [context, similarity, consensus, shown_lemma] =
            four_dots(&vector, [&reading.context, &own, &expected, &reading.shown]);
        let bias = row.map(|row| table.bias(row));
        // A vector has unit length, so its own part of the dot product is its probability.
        let own_share = best.iter().find(|one| Some(one.0) == row).map_or(0.0, |one| one.1);
        let tokens = tokens_of(&candidate.form)?;
        let shown = first_logit(&tokens);
        rows.push(OnePassRow {
            op_log_prob: bias
                .zip(log_sum)
                .map(|(bias, log_sum)| logit(context, similarity, bias) - log_sum),
            op_context: Some(context),
            op_bias: bias,
            op_similarity: Some(similarity),
            op_consensus: Some(consensus - own_share),
            op_tokens: Some(tokens.len() as f32),
            op_shown: shown.filter(|_| tokens.len() == 1),
            op_shown_blend: None,
            op_shown_gap: shown.zip(own_logit).map(|(value, own)| value - own),
            op_shown_lemma: Some(shown_lemma),
        });
    }
    compare_within_pool(&mut rows);
    Ok(rows)
}

/// A logit means nothing by itself, and normalising it over the whole vocabulary would cost as much
/// as the encoder does. So it is taken relative to the best in the pool.
fn compare_within_pool(rows: &mut [OnePassRow]) {
    let best = rows.iter().filter_map(|row| row.op_shown).fold(f32::MIN, f32::max);
    for row in rows {
        row.op_shown = row.op_shown.map(|logit| logit - best);
        let terms = row.op_shown.zip(row.op_similarity);
        row.op_shown_blend = terms.map(|(logit, similarity)| logit + BLEND_WEIGHT * similarity);
    }
}
