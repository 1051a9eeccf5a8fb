//! The feature groups `bartscore` and `bleurt`. Each scores the whole sentence with the candidate
//! in it, against the original, as Qiang et al. (2023) do.

use crate::decode::{BartScore, Bleurt, ModelScores};
use crate::error::Result;
use crate::features::batch::FeatureBatch;
use crate::features::group::{FeatureGroup, GroupRows};
use crate::features::row::{FeatureValue, feature_row};

feature_row! {
    pub struct BartScoreRow {
        /// The mean log-probability by token of the changed sentence, given the original
        bartscore: FeatureValue,
    }
}

pub struct BartScoreGroup;

impl FeatureGroup for BartScoreGroup {
    type Row = BartScoreRow;
    const SUMMARY: &str = "BARTScore of the changed sentence.";
    const SCORERS: &[&str] = &[BartScore::NAME];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<BartScoreRow>> {
        let scorer = model_scores.scorers.get::<BartScore>()?;
        let scores = scorer.score(&model_scores.slots, &batch.candidate_forms())?;
        let row = |&score| BartScoreRow { bartscore: Some(score) };
        Ok(scores.iter().map(|scores| scores.iter().map(row).collect()).collect())
    }
}

feature_row! {
    pub struct BleurtRow {
        /// The regression model's output for the original and the changed sentence
        bleurt: FeatureValue,
    }
}

pub struct BleurtGroup;

impl FeatureGroup for BleurtGroup {
    type Row = BleurtRow;
    const SUMMARY: &str = "BLEURT of the changed sentence.";
    const SCORERS: &[&str] = &[Bleurt::NAME];

    fn extract(
        batch: &FeatureBatch,
        model_scores: &mut ModelScores,
    ) -> Result<GroupRows<BleurtRow>> {
        // A method may name neither BLEURT nor a stand-in.
        let Some(scorer) = model_scores.scorers.find::<Bleurt>() else { return Ok(batch.nulls()) };
        let scores = scorer.score(&model_scores.slots, &batch.candidate_forms())?;
        let row = |&score| BleurtRow { bleurt: Some(score) };
        Ok(scores.iter().map(|scores| scores.iter().map(row).collect()).collect())
    }
}
