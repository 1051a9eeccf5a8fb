//! From final states to log-probabilities over the vocabulary, a few rows at a time.

use super::backend::{Backend, Readout};
use super::transformer::Transformer;
use crate::error::{Error, Result};

/// Projects the chosen `rows` of `states` with `output`. A pick is an index into `rows` and a token;
/// picks are sorted by that index.
pub fn read_out<B: Backend>(
    model: &Transformer<B>,
    output: &B::Linear,
    states: &B::Matrix,
    rows: &[u32],
    top_k: usize,
    mut picks: &[[u32; 2]],
) -> Result<Readout> {
    let backend = &model.backend;
    model.check(picks.iter().map(|pick| pick[1]).chain([top_k.saturating_sub(1) as u32]), &[])?;
    let mut all = Readout::default();
    for (first, rows) in (0u32..).step_by(B::LOGIT_ROWS).zip(rows.chunks(B::LOGIT_ROWS)) {
        let here;
        (here, picks) =
            picks.split_at(picks.partition_point(|pick| pick[0] < first + rows.len() as u32));
        let here: Vec<_> = here.iter().map(|&[row, token]| [row - first, token]).collect();
        let states = backend.gather(states, &backend.upload_indices(rows)?, 1.0)?;
        let part = backend.read_out(&backend.linear(&states, output)?, top_k, &here)?;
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
