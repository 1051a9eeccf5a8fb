//! The output projection, which encoders and decoders share: from final hidden states to
//! log-probabilities over the vocabulary. A row of logits is as wide as the vocabulary, so only a
//! limited number of rows is projected at a time.

use super::backend::{Backend, LogProbs};
use super::transformer::Transformer;
use crate::error::{Error, Result};

/// Projects the chosen `rows` of `states` through the layer `output`. A pick is an index into
/// `rows` and a token; `picks` must be sorted by that index.
pub fn project_to_vocabulary<B: Backend>(
    model: &Transformer<B>,
    output: &B::Linear,
    states: &B::Matrix,
    rows: &[u32],
    top_k: usize,
    mut picks: &[[u32; 2]],
) -> Result<LogProbs> {
    let backend = &model.backend;
    model.check(picks.iter().map(|pick| pick[1]).chain([top_k.saturating_sub(1) as u32]), &[])?;
    let mut all = LogProbs::default();
    for (first, rows) in (0u32..).step_by(B::LOGIT_ROWS).zip(rows.chunks(B::LOGIT_ROWS)) {
        let end = first + rows.len() as u32;
        let (chunk_picks, later_picks) =
            picks.split_at(picks.partition_point(|&[row, _]| row < end));
        picks = later_picks;
        let chunk_picks: Vec<_> =
            chunk_picks.iter().map(|&[row, token]| [row - first, token]).collect();
        let states = backend.gather(states, &backend.upload_indices(rows)?, 1.0)?;
        let part = backend.log_softmax(&backend.linear(&states, output)?, top_k, &chunk_picks)?;
        all.top.extend(part.top);
        all.picked.extend(part.picked);
    }
    require_finite(all.top.iter().map(|(_, log_prob)| log_prob).chain(&all.picked))?;
    Ok(all)
}

pub fn require_finite<'a>(values: impl IntoIterator<Item = &'a f32>) -> Result<()> {
    match values.into_iter().all(|value| value.is_finite()) {
        true => Ok(()),
        false => {
            Err(Error::Model("the model's output is not finite; its weights may be damaged".into()))
        }
    }
}
