//! Decoding a batch as a forest: the sources are encoded once, and outputs that share a prefix
//! share its rows.

use std::ops::Range;

use super::backend::{Backend, Readout, Sight, Sights};
use super::readout::read_out;
use super::transformer::{Pass, Sequence, Source, Stack, Transformer};
use crate::error::Result;

/// Nodes are numbered in the order in which they are added.
pub type NodeId = u32;

/// One token of an output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub source: u32,
    pub parent: Option<NodeId>,
    pub token: u32,
    /// How many source tokens the last layer may see. It changes this node's prediction only.
    pub source_limit: Option<u32>,
}

pub struct EncoderDecoder<B: Backend> {
    pub base: Transformer<B>,
    pub decoder: Stack<B>,
    pub output: B::Linear,
}

/// An encoder-decoder on some device.
pub trait Network: Send + Sync {
    fn start<'a>(&'a self) -> Result<Box<dyn Decoder + 'a>>;
}

pub trait Decoder {
    /// Encodes more sources, which are numbered in the order in which they come.
    fn add_sources(&mut self, sources: &[&Sequence]) -> Result<()>;
    /// Runs new nodes in one pass. A parent may be among them, before its child.
    fn extend(&mut self, nodes: &[Node]) -> Result<()>;
    /// What may follow each of `nodes`. A pick is an index into `nodes` and a token; picks are sorted
    /// by that index.
    fn predict(&self, nodes: &[NodeId], top_k: usize, picks: &[[u32; 2]]) -> Result<Readout>;
}

struct Session<'a, B: Backend> {
    model: &'a EncoderDecoder<B>,
    source_rows: Vec<Range<u32>>,
    source_memories: Vec<B::Matrix>,
    /// Keys and values by layer, and final states: a row for each node.
    memories: Vec<B::Matrix>,
    states: B::Matrix,
    sights: Vec<Sight>,
    scattered: Vec<u32>,
}

impl<B: Backend> Network for EncoderDecoder<B> {
    fn start<'a>(&'a self) -> Result<Box<dyn Decoder + 'a>> {
        let base = &self.base;
        Ok(Box::new(Session {
            model: self,
            source_rows: Vec::new(),
            source_memories: base.new_memories(&self.decoder)?,
            memories: base.new_memories(&self.decoder)?,
            states: base.backend.upload(&[], base.width)?,
            sights: Vec::new(),
            scattered: Vec::new(),
        }))
    }
}

impl<B: Backend> Session<'_, B> {
    /// The next node sees what its parent sees, and itself.
    fn add_sight(&mut self, parent: Option<NodeId>) {
        let row = self.sights.len() as u32;
        let sight = match parent.map(|parent| self.sights[parent as usize]) {
            None => Sight { first_row: row, rows: 1, ..Sight::default() },
            Some(parent) if parent.scattered == 0 && parent.first_row + parent.rows == row => {
                Sight { rows: parent.rows + 1, position: parent.position + 1, ..parent }
            }
            Some(parent) => {
                let (from, first_scattered) =
                    (parent.first_scattered as usize, self.scattered.len() as u32);
                self.scattered.extend_from_within(from..from + parent.scattered as usize);
                self.scattered.push(row);
                Sight {
                    first_scattered,
                    scattered: parent.scattered + 1,
                    position: parent.position + 1,
                    ..parent
                }
            }
        };
        self.sights.push(sight);
    }

    fn source_sights(&self, nodes: &[Node], limited: bool) -> Result<Sights<B>> {
        let sight = |node: &Node| {
            let source = &self.source_rows[node.source as usize];
            let limit = node.source_limit.filter(|_| limited).unwrap_or(u32::MAX);
            Sight {
                first_row: source.start,
                rows: limit.clamp(1, source.end - source.start),
                ..Sight::default()
            }
        };
        Sights::upload(&self.model.base.backend, &nodes.iter().map(sight).collect::<Vec<_>>(), &[])
    }
}

impl<B: Backend> Decoder for Session<'_, B> {
    fn add_sources(&mut self, sources: &[&Sequence]) -> Result<()> {
        let EncoderDecoder { base, decoder, .. } = self.model;
        let (encoded, spans) = base.encode(sources)?;
        let first = self.source_rows.last().map_or(0, |rows| rows.end);
        self.source_rows.extend(spans.into_iter().map(|rows| first + rows.start..first + rows.end));
        let blocks = decoder.layers.iter().filter_map(|layer| layer.cross.as_ref());
        blocks.zip(&mut self.source_memories).try_for_each(|(block, memory)| {
            base.backend.append(memory, &base.backend.linear(&encoded, &block.key_value)?)
        })
    }

    fn extend(&mut self, nodes: &[Node]) -> Result<()> {
        let (model, first) = (&self.model.base, self.sights.len());
        nodes.iter().for_each(|node| self.add_sight(node.parent));
        let tokens: Vec<_> = nodes.iter().map(|node| node.token).collect();
        let positions: Vec<_> = self.sights[first..].iter().map(|sight| sight.position).collect();
        model.check(tokens.iter().copied(), &positions)?;
        let source = Source {
            memories: &self.source_memories,
            sights: self.source_sights(nodes, false)?,
            last_layer_sights: self.source_sights(nodes, true)?,
        };
        let sights = Sights::upload(&model.backend, &self.sights[first..], &self.scattered)?;
        let pass = Pass { tokens: &tokens, positions: &positions, sights, source: Some(source) };
        let states = model.forward(&self.model.decoder, &pass, &mut self.memories)?;
        model.backend.append(&mut self.states, &states)
    }

    fn predict(&self, nodes: &[NodeId], top_k: usize, picks: &[[u32; 2]]) -> Result<Readout> {
        assert!(
            nodes.iter().all(|&node| (node as usize) < self.sights.len()),
            "a node has not been run"
        );
        read_out(&self.model.base, &self.model.output, &self.states, nodes, top_k, picks)
    }
}
