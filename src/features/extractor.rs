//! Runs a method's feature groups over a batch, and joins their columns into one vector for each
//! candidate.

use super::batch::FeatureBatch;
use super::groups::GroupId;
use super::pool_features::PoolFeatures;
use super::resources::CorpusResources;
use super::thesaurus_lists::ThesaurusComparer;
use crate::candidates::{CachedWordnet, Pool, Target};
use crate::decode::ModelScores;
use crate::error::Result;
use crate::ngrams::NgramIndex;

/// Holds the resources and their caches. It is shared by all threads.
pub struct FeatureExtractor<'a> {
    ngrams: Option<&'a NgramIndex>,
    thesaurus: Option<ThesaurusComparer<'a>>,
}

impl<'a> FeatureExtractor<'a> {
    pub fn new(resources: &'a CorpusResources) -> Self {
        let thesaurus = resources.thesaurus.as_ref().map(ThesaurusComparer::new);
        Self { ngrams: resources.ngrams.as_ref(), thesaurus }
    }

    pub fn batch<'b, 'w>(
        &'b self,
        targets: &'b [Target],
        pools: &'b [Pool],
        wordnet: &'b CachedWordnet<'w>,
    ) -> FeatureBatch<'b, 'w> {
        FeatureBatch::new(targets, pools, wordnet, self.ngrams, self.thesaurus.as_ref())
    }
}

/// The features of each target's pool, in the columns of [`definitions`]. `model_scores` must be
/// for the targets of `batch`.
pub fn extract_features(
    groups: &[GroupId],
    batch: &FeatureBatch,
    model_scores: &mut ModelScores,
) -> Result<Vec<PoolFeatures>> {
    let width = groups.iter().map(|group| group.width()).sum();
    let empty = |pool: &Pool| PoolFeatures {
        rows: pool.iter().map(|_| Vec::with_capacity(width)).collect(),
        penalties: pool.iter().map(|candidate| candidate.penalty).collect(),
        ..PoolFeatures::default()
    };
    let mut features: Vec<_> = batch.pools.iter().map(empty).collect();
    let mut first_column = 0;
    for group in groups {
        let columns = group.columns();
        group.get().append(batch, model_scores, columns.computed, &mut features)?;
        for column in &columns.smoothed {
            for (features, similarity) in features.iter_mut().zip(batch.similarities()?) {
                similarity.append_smoothed(&mut features.rows, first_column + column);
            }
        }
        first_column += group.width();
    }
    Ok(features)
}
