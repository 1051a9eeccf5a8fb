//! The outputs of a batch as a forest, in which no prefix is computed twice.

use rustc_hash::FxHashMap;

use crate::error::Result;
use crate::model::{Decoder, Node, NodeId};

/// Nodes wait until a prediction is needed, and then all run in one pass.
pub struct Forest<'a> {
    decoder: Box<dyn Decoder + 'a>,
    ids: FxHashMap<Node, NodeId>,
    waiting: Vec<Node>,
}

impl<'a> Forest<'a> {
    pub fn new(decoder: Box<dyn Decoder + 'a>) -> Self {
        Self { decoder, ids: FxHashMap::default(), waiting: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn node(&mut self, node: Node) -> NodeId {
        let next = self.ids.len() as NodeId;
        *self.ids.entry(node).or_insert_with(|| {
            self.waiting.push(node);
            next
        })
    }

    pub fn child(&mut self, source: u32, parent: NodeId, token: u32) -> NodeId {
        self.node(Node { source, parent: Some(parent), token, source_limit: None })
    }

    /// The end of the path of `tokens` from the start of the output.
    pub fn path(&mut self, source: u32, tokens: &[u32]) -> Option<NodeId> {
        tokens.iter().fold(None, |parent, &token| {
            Some(self.node(Node { source, parent, token, source_limit: None }))
        })
    }

    fn run_waiting(&mut self) -> Result<()> {
        if self.waiting.is_empty() {
            Ok(())
        } else {
            self.decoder.extend(&std::mem::take(&mut self.waiting))
        }
    }

    /// The `k` likeliest tokens after each node in turn, with their log-probabilities.
    pub fn likeliest(&mut self, nodes: &[NodeId], k: usize) -> Result<Vec<(u32, f32)>> {
        self.run_waiting()?;
        Ok(self.decoder.predict(nodes, k, &[])?.top)
    }

    /// The log-probability of each token after its node. A node is projected once however often it is asked.
    pub fn log_probs(&mut self, steps: &[(NodeId, u32)]) -> Result<Vec<f32>> {
        self.run_waiting()?;
        let mut order: Vec<_> = (0..steps.len()).collect();
        order.sort_by_key(|&at| steps[at].0);
        let (mut nodes, mut picks) = (Vec::new(), Vec::new());
        for &(node, token) in order.iter().map(|&at| &steps[at]) {
            if nodes.last() != Some(&node) {
                nodes.push(node);
            }
            picks.push([nodes.len() as u32 - 1, token]);
        }
        let mut log_probs = vec![0.0; steps.len()];
        for (at, log_prob) in order.into_iter().zip(self.decoder.predict(&nodes, 0, &picks)?.picked)
        {
            log_probs[at] = log_prob;
        }
        Ok(log_probs)
    }
}
