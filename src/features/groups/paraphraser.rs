//! The two feature groups from the paraphraser. `proposals` reuses the words that it generated for
//! the slot, and `paraphraser` runs it on each candidate and the words after.

use rustc_hash::FxHashMap;

use crate::candidates::SIMILARITY_WEIGHT;
use crate::decode::{ModelScores, Paraphraser};
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row};

feature_row! {
    pub struct ProposalRow {
        /// The log-probability of the paraphraser's likeliest proposal with this lemma
        para_proposed: FeatureValue,
        /// The cosine of the two lemmas in the paraphraser's mean-centred input embeddings
        para_similarity: FeatureValue,
        /// para_proposed plus 15 times para_similarity
        para_proposed_blend: FeatureValue,
    }
}

pub struct ProposalGroup;

impl FeatureGroup for ProposalGroup {
    type Row = ProposalRow;
    const SUMMARY: &str =
        "What the paraphraser's own list and its embeddings say. It costs no pass per candidate.";
    const SCORERS: &[&str] = &[Paraphraser::NAME];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<ProposalRow>> {
        let embeddings = &model_scores.scorers.get::<Paraphraser>()?.model.embeddings;
        let by_target =
            batch.iter().zip(model_scores.proposals()?).map(|((target, pool), proposals)| {
                // In reverse, so that the most probable proposal of a lemma is the one left in the
                // map.
                let lemmas = proposals.iter().rev().filter_map(|proposal| {
                    let lemma = batch.wordnet.lemma_of_proposal(&proposal.word, target)?;
                    Some((lemma, proposal.log_prob))
                });
                let log_probs: FxHashMap<_, _> = lemmas.collect();
                let lemmas = pool.iter().map(|candidate| candidate.lemma.as_str());
                let similarities = embeddings.cosines(&target.lemma, lemmas.clone())?;
                let rows = lemmas.zip(similarities).map(|(lemma, similarity)| {
                    let log_prob = log_probs.get(lemma).copied();
                    ProposalRow {
                        para_proposed: log_prob,
                        para_similarity: Some(similarity),
                        para_proposed_blend: log_prob
                            .map(|value| value + SIMILARITY_WEIGHT * similarity),
                    }
                });
                Ok(rows.collect())
            });
        by_target.collect()
    }
}

feature_row! {
    pub struct ParaphraserRow {
        /// The log-probability of the candidate's form after the words before the target
        para_log_prob: FeatureValue,
        /// The log-probability of the next words after the candidate
        para_lookahead: FeatureValue,
        /// The sum of those two, or with `average` their mean by token
        para_total: FeatureValue,
        /// para_log_prob less the target's own
        para_log_prob_gap: FeatureValue,
        /// para_lookahead less the target's own
        para_lookahead_gap: FeatureValue,
        /// The number of the paraphraser's tokens in the candidate's form
        para_tokens: FeatureValue,
        /// para_total plus 15 times the cosine of the two lemmas' input embeddings
        para_blend: FeatureValue,
        /// 1 if an "a" or "an" before the target must change, which makes the candidate likelier
        para_new_article: FeatureValue,
    }
}

pub struct ParaphraserGroup;

impl FeatureGroup for ParaphraserGroup {
    type Row = ParaphraserRow;
    const SUMMARY: &str = "The paraphraser forced through the candidate and the words after it.";
    const SCORERS: &[&str] = &[Paraphraser::NAME];
    const SMOOTHED: &[&str] = &["para_total"];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<ParaphraserRow>> {
        let embeddings = &model_scores.scorers.get::<Paraphraser>()?.model.embeddings;
        // The target itself is scored too, ahead of its candidates.
        let mut forms = batch.candidate_forms();
        for (forms, target) in forms.iter_mut().zip(batch.targets) {
            forms.insert(0, &target.token().form);
        }
        let scores = model_scores.paraphrase_scores(&forms)?;
        let by_target = batch.iter().zip(scores).map(|((target, pool), scores)| {
            let lemmas = pool.iter().map(|candidate| candidate.lemma.as_str());
            let (original, similarities) = (&scores[0], embeddings.cosines(&target.lemma, lemmas)?);
            let rows = pool.iter().zip(&scores[1..]).zip(similarities).map(
                |((candidate, score), similarity)| {
                    Ok(ParaphraserRow {
                        para_log_prob: Some(score.log_prob),
                        para_lookahead: Some(score.lookahead),
                        para_total: Some(score.total),
                        para_log_prob_gap: Some(score.log_prob - original.log_prob),
                        para_lookahead_gap: Some(score.lookahead - original.lookahead),
                        para_tokens: Some(score.tokens as f32),
                        para_blend: Some(score.total + SIMILARITY_WEIGHT * similarity),
                        para_new_article: Some(
                            target.article_for(&candidate.form).is_some().into(),
                        ),
                    })
                },
            );
            rows.collect()
        });
        by_target.collect()
    }
}
