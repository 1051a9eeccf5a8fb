//! An encoder-decoder transformer, in the one shape that T5 and BART both fit.
//!
//! Every sublayer is followed by a norm. T5 norms before each sublayer instead, which is the same
//! chain seen one step later: its first norm follows the embedding and its final norm the last
//! sublayer. The two then differ only in whether a norm's output replaces the residual.

use super::backend::{Activation, Attention, Backend, Norm, Sights};
use crate::error::Result;

pub struct Transformer<B: Backend> {
    pub backend: B,
    pub width: usize,
    pub vocabulary: usize,
    pub embeddings: B::Matrix,
    pub embedding_scale: f32,
    /// The longest sequence that the position embeddings allow.
    pub max_positions: usize,
    pub encoder: Stack<B>,
    pub decoder: Stack<B>,
    pub output: B::Linear,
}

pub struct Stack<B: Backend> {
    pub heads: usize,
    /// The width of all heads together.
    pub attention_width: usize,
    pub attention_scale: f32,
    pub activation: Activation,
    /// Added to the embeddings (BART).
    pub positions: Option<B::Matrix>,
    /// Added to the scores of self-attention (T5).
    pub position_bias: Option<B::Matrix>,
    pub input_norm: Norm<B>,
    pub layers: Vec<Layer<B>>,
}

pub struct Layer<B: Backend> {
    pub own: AttentionBlock<B>,
    /// Attention over the source, in the decoder.
    pub cross: Option<AttentionBlock<B>>,
    pub expand: B::Linear,
    pub contract: B::Linear,
    pub norm: Norm<B>,
}

pub struct AttentionBlock<B: Backend> {
    pub query: B::Linear,
    pub key_value: B::Linear,
    pub output: B::Linear,
    pub norm: Norm<B>,
}

/// The rows that one pass adds.
pub struct Pass<'a, B: Backend> {
    pub tokens: &'a [u32],
    pub positions: &'a [u32],
    /// Over the memory, which by then includes these rows.
    pub sights: Sights<B>,
    pub source: Option<Source<'a, B>>,
}

/// What the decoder sees of the source.
pub struct Source<'a, B: Backend> {
    /// Keys and values by layer.
    pub memories: &'a [B::Matrix],
    pub sights: Sights<B>,
    pub last_layer_sights: Sights<B>,
}

impl<B: Backend> Transformer<B> {
    /// Empty keys and values for each layer of `stack`.
    pub fn new_memories(&self, stack: &Stack<B>) -> Result<Vec<B::Matrix>> {
        stack.layers.iter().map(|_| self.backend.upload(&[], 2 * stack.attention_width)).collect()
    }

    /// The keys and values that each decoder layer takes from the encoder's output.
    pub fn source_memories(&self, encoded: &B::Matrix) -> Result<Vec<B::Matrix>> {
        let blocks = self.decoder.layers.iter().filter_map(|layer| layer.cross.as_ref());
        blocks.map(|block| self.backend.linear(encoded, &block.key_value)).collect()
    }

    /// Runs rows through `stack`, adds their keys and values to `memories`, and returns their states.
    pub fn forward(
        &self,
        stack: &Stack<B>,
        pass: &Pass<B>,
        memories: &mut [B::Matrix],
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
                      memory: &B::Matrix,
                      sights,
                      position_bias| {
            let attention = Attention {
                heads: stack.heads,
                scale: stack.attention_scale,
                sights,
                position_bias,
            };
            let mixed =
                backend.attend(&backend.linear(states, &block.query)?, memory, &attention)?;
            backend.add_norm(residual, Some(&backend.linear(&mixed, &block.output)?), &block.norm)
        };
        for (number, (layer, memory)) in stack.layers.iter().zip(memories).enumerate() {
            backend.append(memory, &backend.linear(&states, &layer.own.key_value)?)?;
            states = attend(
                &layer.own,
                &states,
                &mut residual,
                memory,
                &pass.sights,
                stack.position_bias.as_ref(),
            )?;
            if let (Some(block), Some(source)) = (&layer.cross, &pass.source) {
                let sights = if number + 1 == stack.layers.len() {
                    &source.last_layer_sights
                } else {
                    &source.sights
                };
                states =
                    attend(block, &states, &mut residual, &source.memories[number], sights, None)?;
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
