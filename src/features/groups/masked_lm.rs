//! The feature group `masked`: how probable a masked language model finds each candidate in the
//! target's place, in three views of the sentence (see `decode/scorers/masked_lm.rs`).

use crate::candidates::{Pool, SIMILARITY_WEIGHT, Target};
use crate::decode::{MaskedLm, MaskedViews, ModelScores};
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row};
use crate::model::{Embedding, Encoder, MaskedPrediction};
use crate::text::lookup_form;
use crate::util::vector::{direction, dots_with};

/// How many of the model's best predictions are averaged for the `_consensus` features.
const CONSENSUS_WORDS: usize = 8;

feature_row! {
    pub struct MaskedLmRow {
        /// The number of the masked-word model's tokens in the candidate's form
        mlm_tokens: FeatureValue,
        /// The log of the greatest id among those tokens, since vocabularies list frequent tokens
        /// first
        mlm_rarity: FeatureValue,
        /// The cosine of the two lemmas in that model's mean-centred input embeddings
        mlm_similarity: FeatureValue,
        /// The log-probability of a form of one token, with the target hidden and the original text
        /// beside it
        mlm_hidden: FeatureValue,
        /// mlm_hidden less the target's own
        mlm_hidden_gap: FeatureValue,
        /// mlm_hidden plus 15 times mlm_similarity
        mlm_hidden_blend: FeatureValue,
        /// For a form of several tokens, the log-probability of the first
        mlm_hidden_start: FeatureValue,
        /// The cosine of the candidate with the mean of the eight other words that have the
        /// greatest such blend
        mlm_hidden_consensus: FeatureValue,
        /// Like mlm_hidden, with the target shown
        mlm_shown: FeatureValue,
        /// Like mlm_hidden_gap, with the target shown
        mlm_shown_gap: FeatureValue,
        /// Like mlm_hidden_blend, with the target shown
        mlm_shown_blend: FeatureValue,
        /// Like mlm_hidden_start, with the target shown
        mlm_shown_start: FeatureValue,
        /// Like mlm_hidden_consensus, with the target shown
        mlm_shown_consensus: FeatureValue,
        /// Like mlm_hidden, without the original text
        mlm_blank: FeatureValue,
        /// Like mlm_hidden_gap, without the original text
        mlm_blank_gap: FeatureValue,
        /// Like mlm_hidden_blend, without the original text
        mlm_blank_blend: FeatureValue,
        /// Like mlm_hidden_start, without the original text
        mlm_blank_start: FeatureValue,
        /// Like mlm_hidden_consensus, without the original text
        mlm_blank_consensus: FeatureValue,
    }
}

pub struct MaskedLmGroup;

impl FeatureGroup for MaskedLmGroup {
    type Row = MaskedLmRow;
    const SUMMARY: &str = "What the masked-word model expects. It costs no pass per candidate.";
    const SCORERS: &[&str] = &[MaskedLm::NAME];
    const SMOOTHED: &[&str] = &["mlm_blank_blend", "mlm_shown_blend"];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<MaskedLmRow>> {
        let model = &model_scores.scorers.get::<MaskedLm>()?.model;
        let by_target = batch.iter().zip(model_scores.masked_views()?);
        by_target.map(|((target, pool), views)| rows_for(model, target, pool, views)).collect()
    }
}

/// One candidate's scores in one of the three views of the sentence.
#[derive(Default)]
struct ViewScores {
    log_prob: FeatureValue,
    gap: FeatureValue,
    blend: FeatureValue,
    start: FeatureValue,
    consensus: FeatureValue,
}

fn rows_for(
    model: &Encoder,
    target: &Target,
    pool: &Pool,
    views: &MaskedViews,
) -> Result<Vec<MaskedLmRow>> {
    let forms = [&target.token().form].into_iter().chain(pool.iter().map(|one| &one.form));
    let tokens = forms.map(|form| model.tokenizer.encode_word(form)).collect::<Result<Vec<_>>>()?;
    let firsts: Vec<_> =
        tokens.iter().map(|one| one.first().copied().unwrap_or(u32::MAX)).collect();
    let vectors = pool.iter().map(|candidate| model.embeddings.of(&candidate.lemma));
    let vectors = vectors.collect::<Result<Vec<_>>>()?;
    let similarities = dots_with(&model.embeddings.of(&target.lemma)?, &vectors);
    // For each view, the log-probabilities of the target and its candidates, and their consensus.
    let views = views.iter().map(|view| {
        let Some(view) = view else { return Ok(None) };
        let meaning = match view.consensus.get() {
            Some(known) => known,
            None => {
                let found = expected_meaning(model, view, target)?;
                view.consensus.get_or_init(|| found)
            }
        };
        Ok(Some((model.log_probs(view, &firsts), dots_with(meaning, &vectors))))
    });
    let views = views.collect::<Result<Vec<_>>>()?;

    let rows =
        tokens[1..].iter().zip(similarities).enumerate().map(|(at, (tokens, similarity))| {
            let [hidden, shown, blank] = std::array::from_fn(|view| {
                let Some((log_probs, consensus)) = &views[view] else {
                    return ViewScores::default();
                };
                let (start, is_one_token) = (log_probs[at + 1], tokens.len() == 1);
                let log_prob = start.filter(|_| is_one_token);
                ViewScores {
                    log_prob,
                    gap: log_prob.zip(log_probs[0]).map(|(value, own)| value - own),
                    blend: log_prob.map(|value| value + SIMILARITY_WEIGHT * similarity),
                    start: start.filter(|_| !is_one_token),
                    consensus: Some(consensus[at]),
                }
            });
            Ok(MaskedLmRow {
                mlm_tokens: Some(tokens.len() as f32),
                mlm_rarity: tokens.iter().max().map(|&token| (token as f32).ln_1p()),
                mlm_similarity: Some(similarity),
                mlm_hidden: hidden.log_prob,
                mlm_hidden_gap: hidden.gap,
                mlm_hidden_blend: hidden.blend,
                mlm_hidden_start: hidden.start,
                mlm_hidden_consensus: hidden.consensus,
                mlm_shown: shown.log_prob,
                mlm_shown_gap: shown.gap,
                mlm_shown_blend: shown.blend,
                mlm_shown_start: shown.start,
                mlm_shown_consensus: shown.consensus,
                mlm_blank: blank.log_prob,
                mlm_blank_gap: blank.gap,
                mlm_blank_blend: blank.blend,
                mlm_blank_start: blank.start,
                mlm_blank_consensus: blank.consensus,
            })
        });
    rows.collect()
}

/// The mean embedding of the model's best predictions, at unit length. Unlike a probability, a
/// cosine with it exists for candidates of several tokens too.
fn expected_meaning(model: &Encoder, view: &MaskedPrediction, target: &Target) -> Result<Vec<f32>> {
    let form = lookup_form(&target.token().form);
    let (mut log_probs, mut vectors) = (Vec::new(), Vec::with_capacity(view.top.len()));
    for &(token, log_prob) in &view.top {
        let Some(word) = model.tokenizer.whole_word(token) else { continue };
        let plain = lookup_form(word);
        if plain != form && !plain.starts_with(target.lemma.as_str()) {
            log_probs.push(log_prob);
            vectors.push(match model.embeddings.of_token(token).filter(|_| plain == word) {
                Some(row) => Embedding::OfToken(row),
                None => model.embeddings.of(&plain)?,
            });
        }
    }
    let cosines = dots_with(&model.embeddings.of(&target.lemma)?, &vectors);
    let blends =
        log_probs.iter().zip(cosines).map(|(value, cosine)| value + SIMILARITY_WEIGHT * cosine);
    let mut scored: Vec<_> = blends.zip(&vectors).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    Ok(direction(scored.iter().take(CONSENSUS_WORDS).map(|one| &**one.1), model.width))
}
