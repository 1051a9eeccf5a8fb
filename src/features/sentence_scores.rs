//! The two measures of the changed sentence by which Qiang et al. (2023) rank.

use super::{Batch, Features};
use crate::decode::Consultation;
use crate::error::Result;

pub const BARTSCORE: (&str, &str) =
    ("bartscore", "The mean log-probability by token of the changed sentence, given the original");
pub const BLEURT: (&str, &str) =
    ("bleurt", "The regression model's output for the original and the changed sentence");

pub fn extract_bartscore(
    consultation: &Consultation,
    batch: Batch,
    features: &mut [Features],
) -> Result<()> {
    let model = consultation.models.bartscore()?;
    model.score(&consultation.slots, &batch.forms(false)).map(|scores| append(scores, features))
}

pub fn extract_bleurt(
    consultation: &Consultation,
    batch: Batch,
    features: &mut [Features],
) -> Result<()> {
    let Some(model) = &consultation.models.bleurt else { return Ok(()) };
    model.score(&consultation.slots, &batch.forms(false)).map(|scores| append(scores, features))
}

fn append(scores: Vec<Vec<f32>>, features: &mut [Features]) {
    let rows = features.iter_mut().flat_map(|features| &mut features.rows);
    rows.zip(scores.into_iter().flatten()).for_each(|(row, score)| row.push(Some(score)));
}
