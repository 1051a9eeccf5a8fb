//! The two feature groups from the sentence encoder. `word-similarity` encodes each candidate
//! alone, and `context-similarity` encodes the sentence with the candidate in the target's place.

use crate::decode::{ModelScores, SentenceEncoder};
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row};
use crate::util::vector::{dot, four_dots, sum_of, vectorised};

/// Smaller differences between two cosines are rounding error.
const LEAST_CHANGE: f32 = 1e-5;

feature_row! {
    pub struct WordSimilarityRow {
        /// The cosine of the two lemmas, each encoded alone
        enc_lemma: FeatureValue,
        /// The cosine of the candidate's lemma alone with the text around the target
        enc_lemma_to_text: FeatureValue,
        /// The same with the target's own tokens in that text
        enc_lemma_to_target: FeatureValue,
        /// The same with the other tokens of that text
        enc_lemma_to_rest: FeatureValue,
        /// The same with the mean of the other candidates
        enc_lemma_to_pool: FeatureValue,
    }
}

pub struct WordSimilarityGroup;

impl FeatureGroup for WordSimilarityGroup {
    type Row = WordSimilarityRow;
    const SUMMARY: &str =
        "The sentence encoder on the candidate alone, which is computed once per word.";
    const SCORERS: &[&str] = &[SentenceEncoder::NAME];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<WordSimilarityRow>> {
        let lemmas = batch.iter().map(|(target, pool)| {
            let candidates = pool.iter().map(|candidate| candidate.lemma.as_str());
            [target.lemma.as_str()].into_iter().chain(candidates).collect()
        });
        let encoder = model_scores.scorers.get::<SentenceEncoder>()?;
        let vectors = encoder.embed_words(&lemmas.collect::<Vec<_>>())?;
        let by_target = vectors.iter().zip(model_scores.originals()?).map(|(vectors, original)| {
            let (own, candidates) = (&*vectors[0], &vectors[1..]);
            let [text, target, rest] = original;
            let sum = sum_of(candidates.iter().map(|vector| vector.as_slice()), own.len());
            let mut others = vec![0.0; own.len()];
            let rows = candidates.iter().map(|vector| {
                vectorised(
                    #[inline(always)]
                    || {
                        others
                            .iter_mut()
                            .zip(sum.iter().zip(&**vector))
                            .for_each(|(to, (sum, own))| *to = sum - own);
                        let length = dot(&others, &others).sqrt().max(f32::MIN_POSITIVE);
                        let [lemma, text, target, rest] =
                            four_dots(vector, [own, text, target, rest]);
                        WordSimilarityRow {
                            enc_lemma: Some(lemma),
                            enc_lemma_to_text: Some(text),
                            enc_lemma_to_target: Some(target),
                            enc_lemma_to_rest: Some(rest),
                            enc_lemma_to_pool: Some(dot(vector, &others) / length),
                        }
                    },
                )
            });
            rows.collect()
        });
        Ok(by_target.collect())
    }
}

feature_row! {
    pub struct ContextSimilarityRow {
        /// The log of one less the cosine of the changed text with the original
        enc_text_change: FeatureValue,
        /// The same for the tokens in the target's place
        enc_word_change: FeatureValue,
        /// The same for the other tokens
        enc_rest_change: FeatureValue,
    }
}

pub struct ContextSimilarityGroup;

impl FeatureGroup for ContextSimilarityGroup {
    type Row = ContextSimilarityRow;
    const SUMMARY: &str = "The sentence encoder on the candidate in the target's place.";
    const SCORERS: &[&str] = &[SentenceEncoder::NAME];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<ContextSimilarityRow>> {
        let change = |cosine: f32| Some((1.0 - cosine).max(LEAST_CHANGE).ln());
        let row = |&[text, word, rest]: &[f32; 3]| ContextSimilarityRow {
            enc_text_change: change(text),
            enc_word_change: change(word),
            enc_rest_change: change(rest),
        };
        let by_target = model_scores.similarities(&batch.candidate_forms())?;
        Ok(by_target.iter().map(|cosines| cosines.iter().map(row).collect()).collect())
    }
}
