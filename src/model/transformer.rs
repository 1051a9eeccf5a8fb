//! A transformer, in the one shape that T5, BART and BERT all fit.
//!
//! Every sublayer is followed by a norm. T5 norms before each sublayer instead, which is the same
//! chain seen one step later: its first norm follows the embedding and its final norm the last
//! sublayer. The two then differ only in whether a norm's output replaces the residual.

use std::ops::Range;

use super::backend::{Activation, Attention, Backend, Norm, Sight, Sights};
use crate::error::{Error, Result};

/// The embeddings and the encoder, which every architecture has.
pub struct Transformer<B: Backend> {
    pub backend: B,
    pub width: usize,
    pub vocabulary: usize,
    pub embeddings: B::Matrix,
    pub embedding_scale: f32,
    /// The longest sequence that the position embeddings allow.
    pub max_positions: usize,
    pub encoder: Stack<B>,
}

pub struct Stack<B: Backend> {
    pub heads: usize,
    /// The width of all heads together.
    pub attention_width: usize,
    pub attention_scale: f32,
    pub activation: Activation,
    /// Added to the embeddings (BART and BERT).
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

/// An encoder's input.
#[derive(Clone, Debug, Default, Hash)]
pub struct Sequence {
    pub tokens: Vec<u32>,
    /// Where the second of BERT's two segments starts. Its positions are the second half of the table.
    pub second: Option<u32>,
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

    /// Every token and position is checked here, so the backends can trust them.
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

    /// The encoder's final states for all `sequences` together, and the rows of each.
    pub fn encode(&self, sequences: &[&Sequence]) -> Result<(B::Matrix, Vec<Range<u32>>)> {
        let (mut spans, mut sights, mut tokens) = (Vec::new(), Vec::new(), Vec::new());
        let mut positions = Vec::new();
        for sequence in sequences {
            let (first_row, rows) = (sights.len() as u32, sequence.tokens.len() as u32);
            self.check(sequence.tokens.iter().copied(), &[rows.saturating_sub(1)])?;
            spans.push(first_row..first_row + rows);
            sights.extend((0..rows).map(|position| Sight {
                first_row,
                rows,
                position,
                ..Sight::default()
            }));
            tokens.extend(&sequence.tokens);
            let second = sequence.second.unwrap_or(rows);
            positions.extend(
                (0..rows).map(|at| if at < second { at } else { at + self.max_positions as u32 }),
            );
        }
        let sights = Sights::upload(&self.backend, &sights, &[])?;
        let pass = Pass { tokens: &tokens, positions: &positions, sights, source: None };
        Ok((self.forward(&self.encoder, &pass, &mut self.new_memories(&self.encoder)?)?, spans))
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
