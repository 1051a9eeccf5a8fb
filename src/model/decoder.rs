//! Incremental decoding with an encoder-decoder, over a forest of output tokens. `decode` builds
//! the forest and drives the [`Decoder`].
//!
//! Each source sentence is encoded once. Outputs that share a prefix share its rows of the
//! key-value cache, so a candidate costs only the tokens in which it differs.

use std::ops::Range;

use super::architecture::EncoderDecoder;
use super::backend::{AttentionMask, Backend, VisibleKeys};
use super::projection::{LogProbs, project_to_vocabulary};
use super::transformer::{EncodedSource, ForwardPass, Sequence};
use crate::error::Result;

/// Nodes are numbered in the order in which they are added.
pub type NodeId = u32;

/// One output token in the forest. Its ancestors are the tokens before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct DecoderNode {
    /// The index of the source sentence.
    pub source: u32,
    pub parent: Option<NodeId>,
    pub token: u32,
    /// How many source tokens the last layer may attend to. The limit changes this node's
    /// prediction, and not those of its descendants.
    pub source_limit: Option<u32>,
}

/// Hides the backend's type, so that `Seq2SeqModel` need not be generic.
pub trait Seq2SeqNetwork: Send + Sync {
    fn start<'a>(&'a self) -> Result<Box<dyn Decoder + 'a>>;
}

/// The decoding state of one batch. Its memory grows with every source and node until it is
/// dropped.
pub trait Decoder {
    /// Encodes more source sentences, which are numbered in the order in which they are added.
    fn add_sources(&mut self, sources: &[&Sequence]) -> Result<()>;
    /// Runs new nodes through the decoder in one forward pass. A parent may be among them, before
    /// its child.
    fn extend(&mut self, nodes: &[DecoderNode]) -> Result<()>;
    /// Returns log-probabilities of the token that follows each of `nodes`. A pick is an index into
    /// `nodes` and a token; `picks` must be sorted by that index.
    fn predict(&self, nodes: &[NodeId], top_k: usize, picks: &[[u32; 2]]) -> Result<LogProbs>;
}

struct DecoderState<'a, B: Backend> {
    model: &'a EncoderDecoder<B>,
    /// The rows of each source in `source_caches`.
    source_rows: Vec<Range<u32>>,
    /// The keys and values of the source tokens, for the cross-attention of each layer.
    source_caches: Vec<B::Matrix>,
    /// The self-attention keys and values of each layer, with a row for each node.
    kv_caches: Vec<B::Matrix>,
    /// The final hidden state of each node.
    states: B::Matrix,
    /// The cache rows that each node attends to, which are its ancestors and itself.
    visible: Vec<VisibleKeys>,
    /// The row lists that `visible` refers to.
    scattered: Vec<u32>,
}

impl<B: Backend> Seq2SeqNetwork for EncoderDecoder<B> {
    fn start<'a>(&'a self) -> Result<Box<dyn Decoder + 'a>> {
        let base = &self.base;
        Ok(Box::new(DecoderState {
            model: self,
            source_rows: Vec::new(),
            source_caches: base.new_kv_caches(&self.decoder)?,
            kv_caches: base.new_kv_caches(&self.decoder)?,
            states: base.backend.upload(&[], base.width)?,
            visible: Vec::new(),
            scattered: Vec::new(),
        }))
    }
}

impl<B: Backend> DecoderState<'_, B> {
    /// Records the keys of a new node: those of its parent, and its own. The parent's contiguous
    /// range grows if the new row directly follows it.
    fn push_visible_keys(&mut self, parent: Option<NodeId>) {
        let row = self.visible.len() as u32;
        let keys = match parent.map(|parent| self.visible[parent as usize]) {
            None => VisibleKeys { first_row: row, rows: 1, ..VisibleKeys::default() },
            Some(parent) if parent.scattered == 0 && parent.first_row + parent.rows == row => {
                VisibleKeys { rows: parent.rows + 1, position: parent.position + 1, ..parent }
            }
            Some(parent) => {
                let from = parent.first_scattered as usize;
                let inherited = from..from + parent.scattered as usize;
                // A node that directly follows its parent extends the parent's list.
                if inherited.end != self.scattered.len() {
                    self.scattered.extend_from_within(inherited.clone());
                }
                let first_scattered = (self.scattered.len() - inherited.len()) as u32;
                self.scattered.push(row);
                VisibleKeys {
                    first_scattered,
                    scattered: parent.scattered + 1,
                    position: parent.position + 1,
                    ..parent
                }
            }
        };
        self.visible.push(keys);
    }

    /// The cross-attention mask of `nodes`. With `limited`, each `source_limit` applies.
    fn source_mask(&self, nodes: &[DecoderNode], limited: bool) -> Result<AttentionMask<B>> {
        let keys = |node: &DecoderNode| {
            let source = &self.source_rows[node.source as usize];
            let limit = node.source_limit.filter(|_| limited).unwrap_or(u32::MAX);
            VisibleKeys {
                first_row: source.start,
                rows: limit.clamp(1, source.end - source.start),
                ..VisibleKeys::default()
            }
        };
        AttentionMask::upload(
            &self.model.base.backend,
            &nodes.iter().map(keys).collect::<Vec<_>>(),
            &[],
        )
    }
}

impl<B: Backend> Decoder for DecoderState<'_, B> {
    fn add_sources(&mut self, sources: &[&Sequence]) -> Result<()> {
        let EncoderDecoder { base, decoder, .. } = self.model;
        let (encoded, spans) = base.encode(sources)?;
        let first = self.source_rows.last().map_or(0, |rows| rows.end);
        self.source_rows.extend(spans.into_iter().map(|rows| first + rows.start..first + rows.end));
        let blocks = decoder.layers.iter().filter_map(|layer| layer.cross_attention.as_ref());
        blocks.zip(&mut self.source_caches).try_for_each(|(block, kv_cache)| {
            base.backend.append_linear(kv_cache, &encoded, &block.key_value)
        })
    }

    fn extend(&mut self, nodes: &[DecoderNode]) -> Result<()> {
        let (model, first) = (&self.model.base, self.visible.len());
        nodes.iter().for_each(|node| self.push_visible_keys(node.parent));
        let tokens: Vec<_> = nodes.iter().map(|node| node.token).collect();
        let positions: Vec<_> = self.visible[first..].iter().map(|keys| keys.position).collect();
        model.check(tokens.iter().copied(), &positions)?;
        let is_limited = nodes.iter().any(|node| node.source_limit.is_some());
        let source = EncodedSource {
            kv_caches: &self.source_caches,
            mask: self.source_mask(nodes, false)?,
            last_layer_mask: is_limited.then(|| self.source_mask(nodes, true)).transpose()?,
        };
        let mask = AttentionMask::upload(&model.backend, &self.visible[first..], &self.scattered)?;
        let pass =
            ForwardPass { tokens: &tokens, positions: &positions, mask, source: Some(source) };
        let states = model.forward(&self.model.decoder, &pass, &mut self.kv_caches)?;
        model.backend.append(&mut self.states, &states)
    }

    fn predict(&self, nodes: &[NodeId], top_k: usize, picks: &[[u32; 2]]) -> Result<LogProbs> {
        assert!(
            nodes.iter().all(|&node| (node as usize) < self.visible.len()),
            "a node has not been run"
        );
        project_to_vocabulary(
            &self.model.base,
            &self.model.output,
            &self.states,
            nodes,
            top_k,
            picks,
        )
    }
}
