//! The thesaurus features of Szarvas et al. (2013), section 4.3.2: how much the two words'
//! neighbours and contexts overlap, in general and in this sentence.

use crate::candidates::{Pool, Target};
use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::pool_features::FeatureVector;
use crate::features::row::{FeatureDefinition, FeatureRow, FeatureValue, feature_row, ratio};
use crate::features::thesaurus_fit::{SentenceContexts, SentenceFit};
use crate::features::thesaurus_lists::{
    CONTEXT_DEPTHS, Overlaps, PoolComparison, ThesaurusComparer,
};

const SIMILAR_DEPTH: usize = 100;

feature_row! {
    pub struct DelexThesaurusRow {
        sentence_fit: SentenceFit,
        /// 1 if the candidate is among the target's top 100 neighbours
        dt_is_similar: FeatureValue,
        overlaps: Overlaps,
        overlaps_here: SentenceOverlaps,
    }
}

/// At each depth, the contexts that both words have and that name a word of the sentence.
#[derive(Clone, Default)]
struct SentenceOverlaps([FeatureValue; CONTEXT_DEPTHS.len()]);

impl FeatureRow for SentenceOverlaps {
    fn definitions(_: &str, _: &str) -> Vec<FeatureDefinition> {
        let definitions = CONTEXT_DEPTHS.map(|depth| {
            let shared = format!("The top {depth} contexts that the two have in common");
            let description =
                format!("{shared} and that name a word of the sentence, over its other words");
            (format!("dt_shared_here_{depth}"), description)
        });
        definitions.into()
    }

    fn append_to(&self, vector: &mut FeatureVector) {
        vector.extend(self.0);
    }
}

pub struct DelexThesaurusGroup;

impl FeatureGroup for DelexThesaurusGroup {
    type Row = DelexThesaurusRow;
    const SUMMARY: &str = "Szarvas et al., section 4.3.2.";

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<DelexThesaurusRow>> {
        let Some(comparer) = batch.thesaurus else { return Ok(batch.nulls()) };
        Ok(batch.iter().map(|(target, pool)| rows_for(comparer, target, pool)).collect())
    }
}

fn rows_for(comparer: &ThesaurusComparer, target: &Target, pool: &Pool) -> Vec<DelexThesaurusRow> {
    let sentence = SentenceContexts::new(comparer.thesaurus, target);
    let PoolComparison { own, words, pairs } = comparer.compare(target, pool);
    let other_words = target.sentence.tokens.len() as f32 - 1.0;
    let own_here: Vec<_> = own.iter().flat_map(|&own| sentence.contexts_here(own)).collect();
    let fits: Vec<_> =
        words.iter().map(|&word| word.map(|word| (word, sentence.fit(word)))).collect();
    let total = fits.iter().flatten().map(|(_, fit)| fit.by_word).sum();
    let rows = fits.into_iter().zip(pairs).map(|(candidate, pair)| {
        let Some((word, fit)) = candidate else { return DelexThesaurusRow::default() };
        // A shared context counts from the depth at which both words' lists have reached it.
        let ranks = sentence.contexts_here(word).filter_map(|(rank, context)| {
            let (own_rank, _) = own_here.iter().find(|(_, own)| own.key() == context.key())?;
            Some(rank.max(*own_rank))
        });
        let ranks: Vec<_> = ranks.collect();
        let overlaps_here = CONTEXT_DEPTHS.map(|depth| {
            let shared = ranks.iter().filter(|&&rank| rank < depth).count();
            pair.as_ref().and(ratio(shared as f32, other_words))
        });
        let is_similar = |rank: Option<usize>| rank.is_some_and(|rank| rank < SIMILAR_DEPTH);
        DelexThesaurusRow {
            sentence_fit: SentenceFit { dt_sentence_fit: ratio(fit.by_word, total) },
            dt_is_similar: pair.as_ref().map(|pair| is_similar(pair.rank).into()),
            overlaps: pair.as_ref().map(|pair| pair.overlaps).unwrap_or_default(),
            overlaps_here: SentenceOverlaps(overlaps_here),
        }
    });
    rows.collect()
}
