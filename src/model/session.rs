//! Decoding a batch as a forest: the sources are encoded once, and outputs that share a prefix
//! share its rows. Every token and position is checked here, so the backends can trust them.

use std::ops::Range;

use super::backend::{Backend, Readout, Sight, Sights};
use super::transformer::{Pass, Source, Transformer};
use crate::error::{Error, Result};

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

/// A model on some device.
pub trait Network: Send + Sync {
    fn encode<'a>(&'a self, sources: &[Vec<u32>]) -> Result<Box<dyn Decoder + 'a>>;
}

pub trait Decoder {
    /// Runs new nodes in one pass. A parent may be among them, before its child.
    fn extend(&mut self, nodes: &[Node]) -> Result<()>;
    /// What may follow each of `nodes`. A pick is an index into `nodes` and a token; picks are sorted
    /// by that index.
    fn predict(&self, nodes: &[NodeId], top_k: usize, picks: &[[u32; 2]]) -> Result<Readout>;
}

struct Session<'a, B: Backend> {
    model: &'a Transformer<B>,
    source_rows: Vec<Range<u32>>,
    source_memories: Vec<B::Matrix>,
    /// Keys and values by layer, and final states: a row for each node.
    memories: Vec<B::Matrix>,
    states: B::Matrix,
    sights: Vec<Sight>,
    scattered: Vec<u32>,
}

impl<B: Backend> Transformer<B> {
    fn check(&self, mut tokens: impl Iterator<Item = u32>, positions: &[u32]) -> Result<()> {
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
}

impl<B: Backend> Network for Transformer<B> {
    fn encode<'a>(&'a self, sources: &[Vec<u32>]) -> Result<Box<dyn Decoder + 'a>> {
        let (mut source_rows, mut sights) = (Vec::new(), Vec::new());
        for source in sources {
            let (first_row, rows) = (sights.len() as u32, source.len() as u32);
            source_rows.push(first_row..first_row + rows);
            sights.extend((0..rows).map(|position| Sight {
                first_row,
                rows,
                position,
                ..Sight::default()
            }));
        }
        let (tokens, positions) =
            (sources.concat(), sights.iter().map(|sight| sight.position).collect::<Vec<_>>());
        self.check(tokens.iter().copied(), &positions)?;
        let pass = Pass {
            tokens: &tokens,
            positions: &positions,
            sights: Sights::upload(&self.backend, &sights, &[])?,
            source: None,
        };
        let encoded = self.forward(&self.encoder, &pass, &mut self.new_memories(&self.encoder)?)?;
        Ok(Box::new(Session {
            model: self,
            source_rows,
            source_memories: self.source_memories(&encoded)?,
            memories: self.new_memories(&self.decoder)?,
            states: self.backend.upload(&[], self.width)?,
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
        Sights::upload(&self.model.backend, &nodes.iter().map(sight).collect::<Vec<_>>(), &[])
    }
}

impl<B: Backend> Decoder for Session<'_, B> {
    fn extend(&mut self, nodes: &[Node]) -> Result<()> {
        let (model, first) = (self.model, self.sights.len());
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
        let states = model.forward(&model.decoder, &pass, &mut self.memories)?;
        model.backend.append(&mut self.states, &states)
    }

    fn predict(&self, nodes: &[NodeId], top_k: usize, mut picks: &[[u32; 2]]) -> Result<Readout> {
        let (model, backend) = (self.model, &self.model.backend);
        model
            .check(picks.iter().map(|pick| pick[1]).chain([top_k.saturating_sub(1) as u32]), &[])?;
        assert!(
            nodes.iter().all(|&node| (node as usize) < self.sights.len()),
            "a node has not been run"
        );
        let mut all = Readout::default();
        for (first, nodes) in (0u32..).step_by(B::LOGIT_ROWS).zip(nodes.chunks(B::LOGIT_ROWS)) {
            let here;
            (here, picks) =
                picks.split_at(picks.partition_point(|pick| pick[0] < first + nodes.len() as u32));
            let here: Vec<_> = here.iter().map(|&[row, token]| [row - first, token]).collect();
            let states = backend.gather(&self.states, &backend.upload_indices(nodes)?, 1.0)?;
            let part = backend.read_out(&backend.linear(&states, &model.output)?, top_k, &here)?;
            all.top.extend(part.top);
            all.picked.extend(part.picked);
        }
        if all
            .top
            .iter()
            .map(|(_, log_prob)| log_prob)
            .chain(&all.picked)
            .all(|log_prob| log_prob.is_finite())
        {
            Ok(all)
        } else {
            Err(Error::Model("the model's output is not finite; its weights may be damaged".into()))
        }
    }
}
