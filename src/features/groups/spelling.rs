//! Features that compare how the target and the candidate are spelled. This is the example of the
//! guide to adding a feature group, and only tests compile it.

use crate::decode::ModelScores;
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row, ratio};

feature_row! {
    pub struct SpellingRow {
        /// The candidate's length in characters, less the target's
        sp_length_gap: FeatureValue,
        /// The share of the shorter lemma with which both end
        sp_shared_end: FeatureValue,
    }
}

pub struct SpellingGroup;

impl FeatureGroup for SpellingGroup {
    type Row = SpellingRow;
    const SUMMARY: &str = "How alike the two lemmas are spelled.";

    fn extract(batch: &FeatureBatch, _: &mut ModelScores) -> Result<GroupRows<SpellingRow>> {
        Ok(batch.map_candidates(|target, candidate| {
            let (own, other) = (target.lemma.chars().rev(), candidate.lemma.chars().rev());
            let own_length = own.clone().count() as f32;
            let other_length = other.clone().count() as f32;
            let shared = own.zip(other).take_while(|(a, b)| a == b).count();
            SpellingRow {
                sp_length_gap: Some(other_length - own_length),
                sp_shared_end: ratio(shared as f32, own_length.min(other_length)),
            }
        }))
    }
}
