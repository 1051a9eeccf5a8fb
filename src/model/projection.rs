//! The output projection, which encoders and decoders share: from final hidden states to
//! log-probabilities over the vocabulary. A row of logits is as wide as the vocabulary, so only a
//! limited number of rows is projected at a time.

use super::backend::Backend;
use super::transformer::Transformer;
use crate::error::{Error, Result};

#[derive(Debug, Default)]
pub struct LogProbs {
    /// For each row, its `top_k` tokens with their log-probabilities. Ties go to the lower token.
    pub top: Vec<(u32, f32)>,
    /// The log-probability of each pick.
    pub picked: Vec<f32>,
}

/// Projects the chosen `rows` of `states` through the layer `output`. A pick is an index into
/// `rows` and a token; `picks` must be sorted by that index.
pub fn project_to_vocabulary<B: Backend>(
    model: &Transformer<B>,
    output: &B::Linear,
    states: &B::Matrix,
    rows: &[u32],
    top_k: usize,
    picks: &[[u32; 2]],
) -> Result<LogProbs> {
    model.check(picks.iter().map(|pick| pick[1]).chain([top_k.saturating_sub(1) as u32]), &[])?;
    project(&model.backend, output, states, rows, top_k, picks)
}

/// The `k` likeliest outputs of a layer for each row of `queries`, which is `width` wide. The layer
/// must have at least `k` outputs.
pub fn top_outputs<B: Backend>(
    backend: &B,
    layer: &B::Linear,
    queries: &[f32],
    width: usize,
    k: usize,
) -> Result<Vec<(u32, f32)>> {
    let rows: Vec<_> = (0..(queries.len() / width) as u32).collect();
    Ok(project(backend, layer, &backend.upload(queries, width)?, &rows, k, &[])?.top)
}

fn project<B: Backend>(
    backend: &B,
    output: &B::Linear,
    states: &B::Matrix,
    rows: &[u32],
    top_k: usize,
    mut picks: &[[u32; 2]],
) -> Result<LogProbs> {
    let mut parts = Vec::new();
    for (first, rows) in (0u32..).step_by(B::LOGIT_ROWS).zip(rows.chunks(B::LOGIT_ROWS)) {
        let end = first + rows.len() as u32;
        let (chunk_picks, later_picks) =
            picks.split_at(picks.partition_point(|&[row, _]| row < end));
        picks = later_picks;
        let chunk_picks: Vec<_> =
            chunk_picks.iter().map(|&[row, token]| [row - first, token]).collect();
        let states = backend.gather(states, &backend.upload_indices(rows)?, 1.0)?;
        parts.push(backend.log_softmax(&backend.linear(&states, output)?, top_k, &chunk_picks)?);
    }
    let mut all = LogProbs::default();
    let parts = backend.download_all(&parts.iter().collect::<Vec<_>>())?;
    for (values, rows) in parts.iter().zip(rows.chunks(B::LOGIT_ROWS)) {
        require_finite(values)?;
        let (top, picked) = values.split_at(2 * top_k * rows.len());
        all.top.extend(top.as_chunks().0.iter().map(|&[token, log_prob]| (token as u32, log_prob)));
        all.picked.extend(picked);
    }
    Ok(all)
}

pub fn require_finite(values: &[f32]) -> Result<()> {
    // Unlike `all`, a fold has no early exit, and so is vectorised.
    match values.iter().fold(true, |so_far, value| so_far & value.is_finite()) {
        true => Ok(()),
        false => {
            Err(Error::Model("the model's output is not finite; its weights may be damaged".into()))
        }
    }
}
