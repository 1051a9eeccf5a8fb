//! The forward passes of an adapted encoder, on any backend.
//!
//! The sentences are encoded once, by the pretrained layers. Each target then sends its own first
//! token through the adapted layers, as one more row that reads the sentence's keys and values. No
//! token attends to that row, so all the targets of a sentence can share its encoding.

use crate::error::Result;
use crate::model::architecture::AdaptedLayers;
use crate::model::backend::{AttentionMask, Backend, VisibleKeys};
use crate::model::projection::top_outputs;
use crate::model::transformer::{ForwardPass, Sequence};
use crate::text::Pos;

/// A target's first token in a batch of sequences.
#[derive(Clone, Copy)]
pub struct TargetToken {
    /// An index into the batch.
    pub sequence: usize,
    /// An index into that sequence.
    pub position: u32,
}

/// The input of the output layer in two views, each with a row for each target.
pub struct HeadStates {
    /// The target's first token, through the adapted layers.
    pub adapted: Vec<f32>,
    /// The same token, through the pretrained layers.
    pub shown: Vec<f32>,
}

/// Hides the backend's type, so that `AdaptedEncoder` need not be generic.
pub trait AdaptedNetwork: Send + Sync {
    fn read(&self, sequences: &[&Sequence], targets: &[TargetToken]) -> Result<HeadStates>;
    /// For each row of `queries`, the `k` likeliest rows of the lemma table of `pos`, with their
    /// log-probabilities.
    fn top_lemmas(&self, pos: Pos, queries: &[f32], k: usize) -> Result<Vec<(u32, f32)>>;
    /// The last layer's hidden state of every token.
    fn states(&self, sequences: &[&Sequence]) -> Result<Vec<f32>>;
}

pub struct LemmaNetwork<B: Backend> {
    pub layers: AdaptedLayers<B>,
    /// The output layer for each part of speech.
    pub outputs: Vec<B::Linear>,
}

impl<B: Backend> AdaptedNetwork for LemmaNetwork<B> {
    fn read(&self, sequences: &[&Sequence], targets: &[TargetToken]) -> Result<HeadStates> {
        let AdaptedLayers { base, head, adapted, adapted_head } = &self.layers;
        let (backend, encoded) = (&base.backend, base.encode_keys(sequences)?);
        let (mut tokens, mut positions) = (Vec::new(), Vec::new());
        let (mut rows, mut visible) = (Vec::new(), Vec::new());
        for &TargetToken { sequence, position } in targets {
            let sentence = &encoded.rows[sequence];
            tokens.push(sequences[sequence].tokens[position as usize]);
            positions.push(position);
            rows.push(sentence.start + position);
            visible.push(VisibleKeys {
                first_row: sentence.start,
                rows: sentence.len() as u32,
                position,
                ..VisibleKeys::default()
            });
        }
        let mask = AttentionMask::upload(backend, &visible, &[])?;
        let shown = base.finish_rows(&encoded, &rows, &mask)?;
        let pass = ForwardPass { tokens: &tokens, positions: &positions, mask, source: None };
        let adapted = base.query(adapted, &pass, &encoded.kv_caches)?;
        let heads = [&adapted_head.apply(base, &adapted)?, &head.apply(base, &shown)?];
        let mut both = backend.download_all(&heads)?;
        Ok(HeadStates { shown: both.remove(1), adapted: both.remove(0) })
    }

    fn top_lemmas(&self, pos: Pos, queries: &[f32], k: usize) -> Result<Vec<(u32, f32)>> {
        let base = &self.layers.base;
        top_outputs(&base.backend, &self.outputs[pos as usize], queries, base.width, k)
    }

    fn states(&self, sequences: &[&Sequence]) -> Result<Vec<f32>> {
        let base = &self.layers.base;
        base.backend.download(&base.encode(sequences)?.0)
    }
}
