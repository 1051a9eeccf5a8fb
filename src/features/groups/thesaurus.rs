//! The feature group `thesaurus`: how similar the two words are in the corpus's distributional
//! thesaurus, and how well the candidate's usual contexts match this sentence.

use crate::candidates::Target;
use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row, ratio};
use crate::features::thesaurus_fit::{ContextFit, SentenceContexts, SentenceFit};
use crate::features::thesaurus_lists::{Overlaps, PoolComparison};
use crate::thesaurus::Thesaurus;

feature_row! {
    pub struct ThesaurusRow {
        /// One over the candidate's rank among the target's neighbours; 0 if it is not there
        dt_neighbour: FeatureValue,
        /// The same for the target among the candidate's neighbours
        dt_reverse_neighbour: FeatureValue,
        /// The cosine of the two words' salient contexts, weighted by the log of their significance
        dt_cosine: FeatureValue,
        /// The share of the target's dependencies here that are salient contexts of the candidate
        dt_dependency_share: FeatureValue,
        /// The significance of those contexts, as a share of the sum over all candidates
        dt_dependency_fit: FeatureValue,
        sentence_fit: SentenceFit,
        /// The candidate's salient contexts that are a dependency here, or one with a neighbour of
        /// the other word, over the root of the number of all
        dt_like_fit: FeatureValue,
        /// The same count as a share of the sum over all candidates
        dt_like_share: FeatureValue,
        overlaps: Overlaps,
    }
}

pub struct ThesaurusGroup;

impl FeatureGroup for ThesaurusGroup {
    type Row = ThesaurusRow;
    const SUMMARY: &str = "How alike the thesaurus finds the two words, and how well the candidate suits the \
        sentence.";
    const SMOOTHED: &[&str] = &["dt_dependency_share", "dt_like_fit", "dt_sentence_fit"];

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<ThesaurusRow>> {
        let Some(comparer) = batch.thesaurus else { return Ok(batch.nulls()) };
        let comparisons = batch.per_word(|target, pool| comparer.compare(target, pool));
        let by_target = batch.targets.iter().zip(comparisons);
        Ok(by_target.map(|(target, pool)| rows_for(comparer.thesaurus, target, &pool)).collect())
    }
}

fn rows_for(thesaurus: &Thesaurus, target: &Target, pool: &PoolComparison) -> Vec<ThesaurusRow> {
    let reciprocal = |rank: Option<usize>| rank.map_or(0.0, |rank| (rank as f32 + 1.0).recip());
    let sentence = SentenceContexts::new(thesaurus, target);
    let fits: Vec<_> =
        pool.words.iter().map(|&word| word.map(|word| (word, sentence.fit(word)))).collect();
    let total =
        |part: fn(&ContextFit) -> f32| fits.iter().flatten().map(|(_, fit)| part(fit)).sum();
    let (by_dependency, by_word) = (total(|fit| fit.by_dependency), total(|fit| fit.by_word));
    let by_likeness = total(|fit| fit.by_likeness);
    let rows = fits.iter().zip(&pool.pairs).map(|(candidate, pair)| {
        let Some((word, fit)) = candidate else { return ThesaurusRow::default() };
        let pair = pair.as_deref();
        ThesaurusRow {
            dt_neighbour: pair.map(|pair| reciprocal(pair.rank)),
            dt_reverse_neighbour: pair.map(|pair| reciprocal(pair.reverse_rank)),
            dt_cosine: pair.and_then(|pair| pair.cosine),
            dt_dependency_share: ratio(fit.dependencies as f32, sentence.dependency_count as f32),
            dt_dependency_fit: ratio(fit.by_dependency, by_dependency),
            sentence_fit: SentenceFit { dt_sentence_fit: ratio(fit.by_word, by_word) },
            dt_like_fit: ratio(fit.by_likeness, (thesaurus.contexts(*word).len() as f32).sqrt()),
            dt_like_share: ratio(fit.by_likeness, by_likeness),
            overlaps: pair.map(|pair| pair.overlaps).unwrap_or_default(),
        }
    });
    rows.collect()
}
