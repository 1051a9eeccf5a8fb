//! The forward pass of a transformer, written once for T5, BART and BERT and for any backend.
//! `architecture` fills these structs from a checkpoint; the encoder and the decoder run them.
//!
//! Every sublayer is followed by a norm (post-norm). T5 has a norm before each sublayer instead
//! (pre-norm), which is the same chain shifted by one step: its first norm follows the embedding,
//! and its final norm follows the last sublayer. The two then differ only in whether a norm's
//! output replaces the residual.

use std::ops::Range;

use super::backend::{Activation, Attention, AttentionMask, Backend, Norm, VisibleKeys};
use crate::error::{Error, Result};

/// The embeddings and the encoder, which every architecture has.
pub struct Transformer<B: Backend> {
    pub backend: B,
    /// The hidden size.
    pub width: usize,
    /// The number of tokens in the vocabulary.
    pub vocabulary: usize,
    pub embeddings: B::Matrix,
    pub embedding_scale: f32,
    /// The longest sequence that the position embeddings allow.
    pub max_positions: usize,
    pub encoder: LayerStack<B>,
}

/// The layers of an encoder or of a decoder.
pub struct LayerStack<B: Backend> {
    pub heads: usize,
    /// The width of all heads together.
    pub attention_width: usize,
    pub attention_scale: f32,
    pub activation: Activation,
    /// Position embeddings, which are added to the token embeddings (BART and BERT).
    pub positions: Option<B::Matrix>,
    /// The relative position bias, which is added to the self-attention scores (T5).
    pub position_bias: Option<B::Matrix>,
    pub input_norm: Norm<B>,
    pub layers: Vec<TransformerLayer<B>>,
}

pub struct TransformerLayer<B: Backend> {
    pub self_attention: AttentionBlock<B>,
    /// Attention over the source. Only decoder layers have it.
    pub cross_attention: Option<AttentionBlock<B>>,
    /// The first linear layer of the feed-forward sublayer; `contract` is the second.
    pub expand: B::Linear,
    pub contract: B::Linear,
    pub norm: Norm<B>,
}

pub struct AttentionBlock<B: Backend> {
    pub query: B::Linear,
    /// The key and value projections, fused into one layer.
    pub key_value: B::Linear,
    pub output: B::Linear,
    pub norm: Norm<B>,
}

/// An encoder's input.
#[derive(Clone, Debug, Default, Hash)]
pub struct Sequence {
    pub tokens: Vec<u32>,
    /// The index at which the second of BERT's two segments starts. Its tokens use the second half
    /// of the position table.
    pub second_segment: Option<u32>,
}

/// The input of one forward pass, with a row for each token.
pub struct ForwardPass<'a, B: Backend> {
    pub tokens: &'a [u32],
    pub positions: &'a [u32],
    /// The self-attention mask over the key-value cache, which by then includes this pass's rows.
    pub mask: AttentionMask<B>,
    pub source: Option<EncodedSource<'a, B>>,
}

/// The encoded source, as the decoder's cross-attention reads it.
pub struct EncodedSource<'a, B: Backend> {
    /// The source's keys and values for each layer.
    pub kv_caches: &'a [B::Matrix],
    pub mask: AttentionMask<B>,
    /// The last layer has its own mask, which may hide the end of the source.
    pub last_layer_mask: AttentionMask<B>,
}

impl<B: Backend> Transformer<B> {
    /// Returns an empty key-value cache for each layer of `stack`.
    pub fn new_kv_caches(&self, stack: &LayerStack<B>) -> Result<Vec<B::Matrix>> {
        stack.layers.iter().map(|_| self.backend.upload(&[], 2 * stack.attention_width)).collect()
    }

    /// Checks that tokens and positions are within their tables, so that the backends can trust
    /// them.
    pub fn check(&self, mut tokens: impl Iterator<Item = u32>, positions: &[u32]) -> Result<()> {
        if let Some(token) = tokens.find(|&token| token as usize >= self.vocabulary) {
            return Err(Error::Model(format!(
                "token {token} is beyond the model's vocabulary of {}",
                self.vocabulary
            )));
        }
        if positions.iter().any(|&position| position as usize >= self.max_positions) {
            return Err(Error::Model(format!(
                "a sentence needs more than the model's {} positions",
                self.max_positions
            )));
        }
        Ok(())
    }

    /// Runs the encoder. Returns the final hidden states of all `sequences` concatenated, and the
    /// range of rows of each sequence.
    pub fn encode(&self, sequences: &[&Sequence]) -> Result<(B::Matrix, Vec<Range<u32>>)> {
        let (mut spans, mut visible, mut tokens) = (Vec::new(), Vec::new(), Vec::new());
        let mut positions = Vec::new();
        for sequence in sequences {
            let (first_row, rows) = (visible.len() as u32, sequence.tokens.len() as u32);
            self.check(sequence.tokens.iter().copied(), &[rows.saturating_sub(1)])?;
            spans.push(first_row..first_row + rows);
            visible.extend((0..rows).map(|position| VisibleKeys {
                first_row,
                rows,
                position,
                ..VisibleKeys::default()
            }));
            tokens.extend(&sequence.tokens);
            let second = sequence.second_segment.unwrap_or(rows);
            positions.extend(
                (0..rows).map(|at| if at < second { at } else { at + self.max_positions as u32 }),
            );
        }
        let mask = AttentionMask::upload(&self.backend, &visible, &[])?;
        let pass = ForwardPass { tokens: &tokens, positions: &positions, mask, source: None };
        Ok((self.forward(&self.encoder, &pass, &mut self.new_kv_caches(&self.encoder)?)?, spans))
    }

    /// Runs the rows of `pass` through `stack`, appends their keys and values to `kv_caches`, and
    /// returns their final hidden states.
    pub fn forward(
        &self,
        stack: &LayerStack<B>,
        pass: &ForwardPass<B>,
        kv_caches: &mut [B::Matrix],
    ) -> Result<B::Matrix> {
        let backend = &self.backend;
        let look_up =
            |table, rows, scale| backend.gather(table, &backend.upload_indices(rows)?, scale);
        let mut residual = look_up(&self.embeddings, pass.tokens, self.embedding_scale)?;
        let positions = stack
            .positions
            .as_ref()
            .map(|table| look_up(table, pass.positions, 1.0))
            .transpose()?;
        let mut states = backend.add_norm(&mut residual, positions.as_ref(), &stack.input_norm)?;

        let attend = |block: &AttentionBlock<B>,
                      states: &B::Matrix,
                      residual: &mut B::Matrix,
                      kv_cache: &B::Matrix,
                      mask,
                      position_bias| {
            let attention =
                Attention { heads: stack.heads, scale: stack.attention_scale, mask, position_bias };
            let attended =
                backend.attend(&backend.linear(states, &block.query)?, kv_cache, &attention)?;
            backend.add_norm(
                residual,
                Some(&backend.linear(&attended, &block.output)?),
                &block.norm,
            )
        };
        for (index, (layer, kv_cache)) in stack.layers.iter().zip(kv_caches).enumerate() {
            backend.append(kv_cache, &backend.linear(&states, &layer.self_attention.key_value)?)?;
            states = attend(
                &layer.self_attention,
                &states,
                &mut residual,
                kv_cache,
                &pass.mask,
                stack.position_bias.as_ref(),
            )?;
            if let (Some(block), Some(source)) = (&layer.cross_attention, &pass.source) {
                let mask = if index + 1 == stack.layers.len() {
                    &source.last_layer_mask
                } else {
                    &source.mask
                };
                states =
                    attend(block, &states, &mut residual, &source.kv_caches[index], mask, None)?;
            }
            let inner =
                backend.activate(backend.linear(&states, &layer.expand)?, stack.activation)?;
            states = backend.add_norm(
                &mut residual,
                Some(&backend.linear(&inner, &layer.contract)?),
                &layer.norm,
            )?;
        }
        Ok(states)
    }
}
