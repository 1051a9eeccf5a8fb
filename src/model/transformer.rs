//! The forward pass of a transformer, written once for every architecture and backend.
//! `architecture` fills these structs from a checkpoint; the encoder and the decoder run them.
//!
//! Every sublayer is followed by a norm (post-norm). T5 and Pegasus have a norm before each
//! sublayer instead (pre-norm), which is the same chain shifted by one step: the first norm follows
//! the embedding, and the final norm follows the last sublayer. The two then differ only in whether
//! a norm's output replaces the residual.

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
    /// The token embeddings of a decoder that does not share the encoder's.
    pub own_embeddings: Option<B::Matrix>,
    /// Position embeddings, which are added to the token embeddings.
    pub positions: Option<B::Matrix>,
    /// The relative position bias, which is added to the self-attention scores (T5).
    pub position_bias: Option<B::Matrix>,
    pub input_norm: Option<Norm<B>>,
    pub layers: Vec<TransformerLayer<B>>,
}

pub struct TransformerLayer<B: Backend> {
    pub self_attention: AttentionBlock<B>,
    pub relative_positions: Option<RelativePositions<B>>,
    /// Attention over the source. Only decoder layers have it.
    pub cross_attention: Option<AttentionBlock<B>>,
    /// The first linear layer of the feed-forward sublayer; `contract` is the second.
    pub expand: B::Linear,
    pub contract: B::Linear,
    pub norm: Norm<B>,
}

/// What one layer's self-attention makes of the distance from a query to a key (XLNet). See
/// [`Attention`] for the layouts.
pub struct RelativePositions<B: Backend> {
    pub bias: B::Matrix,
    pub keys: B::Matrix,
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
    /// The last layer may have its own mask, which hides the end of the source.
    pub last_layer_mask: Option<AttentionMask<B>>,
}

/// What the rows of a pass attend to: their own stack's keys, and for a decoder the source.
type AttentionInputs<'a, B> = (&'a AttentionMask<B>, Option<&'a EncodedSource<'a, B>>);

impl<B: Backend> ForwardPass<'_, B> {
    fn inputs(&self) -> AttentionInputs<'_, B> {
        (&self.mask, self.source.as_ref())
    }
}

/// A batch of sequences, encoded as far as the input of the last layer.
pub struct EncodedSequences<B: Backend> {
    /// The keys and values of each layer, the last one included.
    pub kv_caches: Vec<B::Matrix>,
    /// The rows of each sequence.
    pub rows: Vec<Range<u32>>,
    hidden: HiddenStates<B>,
    mask: AttentionMask<B>,
}

/// The rows of a pass, between two layers.
struct HiddenStates<B: Backend> {
    residual: B::Matrix,
    /// The normalised residual, which the next layer reads.
    states: B::Matrix,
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
        let EncodedSequences { kv_caches, rows, hidden, mask } = self.encode_keys(sequences)?;
        Ok((self.run_last_layer(&kv_caches, &mask, hidden)?, rows))
    }

    /// The final hidden states of only some `rows` of `encoded`, which `mask` has an entry for.
    pub fn finish_rows(
        &self,
        encoded: &EncodedSequences<B>,
        rows: &[u32],
        mask: &AttentionMask<B>,
    ) -> Result<B::Matrix> {
        let rows = self.backend.upload_indices(rows)?;
        let hidden = HiddenStates {
            residual: self.backend.gather(&encoded.hidden.residual, &rows, 1.0)?,
            states: self.backend.gather(&encoded.hidden.states, &rows, 1.0)?,
        };
        self.run_last_layer(&encoded.kv_caches, mask, hidden)
    }

    fn run_last_layer(
        &self,
        kv_caches: &[B::Matrix],
        mask: &AttentionMask<B>,
        mut hidden: HiddenStates<B>,
    ) -> Result<B::Matrix> {
        let last = kv_caches.len() - 1;
        self.run_layer(&self.encoder, last, (mask, None), &kv_caches[last], &mut hidden)?;
        Ok(hidden.states)
    }

    /// Runs the encoder until it has the keys and values of every layer.
    pub fn encode_keys(&self, sequences: &[&Sequence]) -> Result<EncodedSequences<B>> {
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
        let (stack, mut kv_caches) = (&self.encoder, Vec::new());
        let mut hidden = self.embed(stack, &pass)?;
        for (index, layer) in stack.layers.iter().enumerate() {
            kv_caches.push(self.backend.linear(&hidden.states, &layer.self_attention.key_value)?);
            if index + 1 < stack.layers.len() {
                self.run_layer(stack, index, pass.inputs(), &kv_caches[index], &mut hidden)?;
            }
        }
        Ok(EncodedSequences { kv_caches, rows: spans, hidden, mask: pass.mask })
    }

    /// Runs the rows of `pass` through `stack`, appends their keys and values to `kv_caches`, and
    /// returns their final hidden states.
    pub fn forward(
        &self,
        stack: &LayerStack<B>,
        pass: &ForwardPass<B>,
        kv_caches: &mut [B::Matrix],
    ) -> Result<B::Matrix> {
        let mut hidden = self.embed(stack, pass)?;
        for (index, (layer, kv_cache)) in stack.layers.iter().zip(kv_caches).enumerate() {
            self.backend.append_linear(
                kv_cache,
                &hidden.states,
                &layer.self_attention.key_value,
            )?;
            self.run_layer(stack, index, pass.inputs(), kv_cache, &mut hidden)?;
        }
        Ok(hidden.states)
    }

    /// Like [`Self::forward`], for rows that only read `kv_caches`: no row attends to them, not
    /// even they themselves.
    pub fn query(
        &self,
        stack: &LayerStack<B>,
        pass: &ForwardPass<B>,
        kv_caches: &[B::Matrix],
    ) -> Result<B::Matrix> {
        let mut hidden = self.embed(stack, pass)?;
        for (index, kv_cache) in kv_caches.iter().enumerate() {
            self.run_layer(stack, index, pass.inputs(), kv_cache, &mut hidden)?;
        }
        Ok(hidden.states)
    }

    /// XLNet's query stream: for each of `rows`, which index the tokens of all `sequences`
    /// concatenated, the final state of a row that has only that token's position.
    pub fn query_stream(&self, sequences: &[&Sequence], rows: &[u32]) -> Result<B::Matrix> {
        let encoded = self.encode_keys(sequences)?;
        let keys = |&row: &u32| {
            let text = &encoded.rows[encoded.rows.partition_point(|text| text.end <= row)];
            let (first_row, rows) = (text.start, text.len() as u32);
            VisibleKeys { first_row, rows, position: row - first_row, ..VisibleKeys::default() }
        };
        let mask =
            AttentionMask::upload(&self.backend, &Vec::from_iter(rows.iter().map(keys)), &[])?;
        let tokens = vec![self.vocabulary as u32; rows.len()];
        let pass = ForwardPass { tokens: &tokens, positions: &[], mask, source: None };
        self.query(&self.encoder, &pass, &encoded.kv_caches)
    }

    fn embed(&self, stack: &LayerStack<B>, pass: &ForwardPass<B>) -> Result<HiddenStates<B>> {
        let backend = &self.backend;
        let look_up =
            |table, rows, scale| backend.gather(table, &backend.upload_indices(rows)?, scale);
        let embeddings = stack.own_embeddings.as_ref().unwrap_or(&self.embeddings);
        let mut residual = look_up(embeddings, pass.tokens, self.embedding_scale)?;
        let positions = stack
            .positions
            .as_ref()
            .map(|table| look_up(table, pass.positions, 1.0))
            .transpose()?;
        let states = match &stack.input_norm {
            Some(norm) => backend.add_norm(&mut residual, positions.as_ref(), norm)?,
            None => backend.add(&mut residual, positions.as_ref())?,
        };
        Ok(HiddenStates { residual, states })
    }

    /// Runs the layer `index` of `stack`, whose keys and values are in `kv_cache` already.
    fn run_layer(
        &self,
        stack: &LayerStack<B>,
        index: usize,
        (mask, source): AttentionInputs<B>,
        kv_cache: &B::Matrix,
        HiddenStates { residual, states }: &mut HiddenStates<B>,
    ) -> Result<()> {
        let (backend, layer) = (&self.backend, &stack.layers[index]);
        let mut attend = |block: &AttentionBlock<B>,
                          states: &B::Matrix,
                          kv_cache,
                          mask,
                          (position_bias, relative_keys)| {
            let (heads, scale) = (stack.heads, stack.attention_scale);
            let attention = Attention { heads, scale, mask, position_bias, relative_keys };
            let attended =
                backend.attend(&backend.linear(states, &block.query)?, kv_cache, &attention)?;
            backend.add_norm(
                residual,
                Some(&backend.linear(&attended, &block.output)?),
                &block.norm,
            )
        };
        let by_distance = match &layer.relative_positions {
            Some(RelativePositions { bias, keys }) => (Some(bias), Some(keys)),
            None => (stack.position_bias.as_ref(), None),
        };
        *states = attend(&layer.self_attention, states, kv_cache, mask, by_distance)?;
        if let (Some(block), Some(source)) = (&layer.cross_attention, source) {
            let is_last = index + 1 == stack.layers.len();
            let mask = source.last_layer_mask.as_ref().filter(|_| is_last).unwrap_or(&source.mask);
            *states = attend(block, states, &source.kv_caches[index], mask, (None, None))?;
        }
        let inner = backend.activate(backend.linear(states, &layer.expand)?, stack.activation)?;
        let change = backend.linear(&inner, &layer.contract)?;
        *states = backend.add_norm(residual, Some(&change), &layer.norm)?;
        Ok(())
    }
}
