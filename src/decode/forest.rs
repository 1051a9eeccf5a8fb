//! Lazy decoding for encoder-decoder models, which the paraphraser and BARTScore use.
//!
//! The output sequences of a batch form a forest of prefix trees, with one node per token, so no
//! shared prefix is computed twice. Adding a source or a node runs nothing. When a prediction is
//! requested, all the nodes that it needs run in one forward pass, and a prediction that is in the
//! model cache runs nothing at all.

use rustc_hash::FxHashMap;

use super::cached_model::CachedModel;
use crate::error::Result;
use crate::model::{Decoder, DecoderNode, NodeId, Seq2SeqModel, Sequence};
use crate::store::io::CacheKey;

/// A source or a node that is run only when a prediction needs it.
struct Deferred<T> {
    content: T,
    key: CacheKey,
    /// The id that the decoder gave the content when it was run.
    decoder_id: Option<u32>,
}

/// The sources and output prefixes of one batch. A *step* is a node and a token that may follow it.
pub struct PrefixForest<'a> {
    model: &'a CachedModel<Seq2SeqModel>,
    decoder: Box<dyn Decoder + 'a>,
    source_ids: FxHashMap<CacheKey, u32>,
    sources: Vec<Deferred<Sequence>>,
    node_ids: FxHashMap<DecoderNode, NodeId>,
    nodes: Vec<Deferred<DecoderNode>>,
    /// The log-probabilities found so far, by step.
    known_log_probs: FxHashMap<(NodeId, u32), f32>,
    sources_run: u32,
    nodes_run: u32,
}

impl<'a> PrefixForest<'a> {
    pub fn new(model: &'a CachedModel<Seq2SeqModel>) -> Result<Self> {
        Ok(Self {
            model,
            decoder: model.start()?,
            source_ids: FxHashMap::default(),
            sources: Vec::new(),
            node_ids: FxHashMap::default(),
            nodes: Vec::new(),
            known_log_probs: FxHashMap::default(),
            sources_run: 0,
            nodes_run: 0,
        })
    }

    /// The number of nodes, whether or not they have been run.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Adds an encoder input unless it is already there, and returns its id.
    pub fn source(&mut self, tokens: Vec<u32>) -> u32 {
        let key = self.model.key.and(&tokens);
        *self.source_ids.entry(key).or_insert_with(|| {
            self.sources.push(Deferred {
                content: Sequence { tokens, second_segment: None },
                key,
                decoder_id: None,
            });
            self.sources.len() as u32 - 1
        })
    }

    /// Adds a node unless it is already there, and returns its id.
    pub fn node(&mut self, node: DecoderNode) -> NodeId {
        *self.node_ids.entry(node).or_insert_with(|| {
            let parent_key = match node.parent {
                Some(parent) => self.nodes[parent as usize].key,
                None => self.sources[node.source as usize].key,
            };
            let key = parent_key.and((node.token, node.source_limit));
            self.nodes.push(Deferred { content: node, key, decoder_id: None });
            self.nodes.len() as NodeId - 1
        })
    }

    pub fn child(&mut self, source: u32, parent: NodeId, token: u32) -> NodeId {
        self.node(DecoderNode { source, parent: Some(parent), token, source_limit: None })
    }

    /// Adds a chain of nodes for `tokens` after `from`, or from the start of the output, and
    /// returns the last node.
    pub fn path(&mut self, source: u32, from: Option<NodeId>, tokens: &[u32]) -> Option<NodeId> {
        tokens.iter().fold(from, |parent, &token| {
            Some(self.node(DecoderNode { source, parent, token, source_limit: None }))
        })
    }

    /// Appends to `steps` one step for each of `tokens`, as they follow `node`.
    pub fn steps_along(
        &mut self,
        mut node: NodeId,
        tokens: &[u32],
        steps: &mut Vec<(NodeId, u32)>,
    ) {
        let source = self.nodes[node as usize].content.source;
        for (at, &token) in tokens.iter().enumerate() {
            steps.push((node, token));
            if at + 1 < tokens.len() {
                node = self.child(source, node, token);
            }
        }
    }

    /// Runs `wanted`, and any of their ancestors and sources that have not been run. Returns the
    /// decoder's ids for `wanted`.
    fn run(&mut self, wanted: &[NodeId]) -> Result<Vec<NodeId>> {
        let mut needed = vec![false; self.nodes.len()];
        for mut next in wanted.iter().copied().map(Some) {
            while let Some(at) = next.map(|node| node as usize)
                && self.nodes[at].decoder_id.is_none()
                && !std::mem::replace(&mut needed[at], true)
            {
                next = self.nodes[at].content.parent;
            }
        }
        // In order of insertion, parents precede their children, and a shared prefix stays
        // contiguous in the decoder's key-value cache.
        let (mut new_sources, mut new_nodes) = (Vec::new(), Vec::new());
        let take_id = |count: &mut u32| std::mem::replace(count, *count + 1);
        for at in (0..needed.len()).filter(|&at| needed[at]) {
            let node = self.nodes[at].content;
            let source = *self.sources[node.source as usize].decoder_id.get_or_insert_with(|| {
                new_sources.push(node.source as usize);
                take_id(&mut self.sources_run)
            });
            let parent = node.parent.and_then(|parent| self.nodes[parent as usize].decoder_id);
            new_nodes.push(DecoderNode { source, parent, ..node });
            self.nodes[at].decoder_id = Some(take_id(&mut self.nodes_run));
        }
        if !new_sources.is_empty() {
            let sources: Vec<_> = new_sources.iter().map(|&at| &self.sources[at].content).collect();
            self.decoder.add_sources(&sources)?;
        }
        if !new_nodes.is_empty() {
            self.decoder.extend(&new_nodes)?;
        }
        Ok(wanted.iter().filter_map(|&node| self.nodes[node as usize].decoder_id).collect())
    }

    /// The `k` likeliest tokens after each node, with their log-probabilities.
    ///
    /// Each node may come with a token whose log-probability is likely to be requested later.
    /// Reading it now saves projecting the node onto the vocabulary a second time.
    pub fn likeliest(
        &mut self,
        nodes: &[(NodeId, Option<u32>)],
        k: usize,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        let keys: Vec<_> =
            nodes.iter().map(|&(node, _)| self.nodes[node as usize].key.and(("top", k))).collect();
        let model = self.model;
        let top_tokens: Vec<Vec<_>> = model.cache.get_or_compute(keys, |missing| {
            let (new, expected): (Vec<_>, Vec<_>) = missing.iter().map(|&at| nodes[at]).unzip();
            let picks: Vec<_> =
                (0..).zip(expected).filter_map(|(row, token)| Some([row, token?])).collect();
            let rows = self.run(&new)?;
            let found = self.decoder.predict(&rows, k, &picks)?;
            let steps: Vec<_> =
                picks.iter().map(|&[row, token]| (new[row as usize], token)).collect();
            model
                .cache
                .insert_all(steps.iter().map(|&step| self.step_key(step)).zip(&found.picked))?;
            self.known_log_probs.extend(steps.into_iter().zip(found.picked));
            Ok(found.top.chunks(k).map(Vec::from).collect())
        })?;
        for (&(node, _), top) in nodes.iter().zip(&top_tokens) {
            self.known_log_probs
                .extend(top.iter().map(|&(token, log_prob)| ((node, token), log_prob)));
        }
        Ok(top_tokens)
    }

    fn step_key(&self, (node, token): (NodeId, u32)) -> CacheKey {
        self.nodes[node as usize].key.and(token)
    }

    /// The log-probability of each step's token after its node.
    pub fn log_probs(&mut self, steps: &[(NodeId, u32)]) -> Result<Vec<f32>> {
        let mut new: Vec<_> =
            steps.iter().copied().filter(|step| !self.known_log_probs.contains_key(step)).collect();
        new.sort_unstable();
        new.dedup();
        let keys: Vec<_> = new.iter().map(|&step| self.step_key(step)).collect();
        let model = self.model;
        let found = model.cache.get_or_compute(keys, |missing| {
            // A node is projected onto the vocabulary once, however many of its tokens are
            // requested.
            let (mut nodes, mut picks) = (Vec::new(), Vec::new());
            for (node, token) in missing.iter().map(|&at| new[at]) {
                if nodes.last() != Some(&node) {
                    nodes.push(node);
                }
                picks.push([nodes.len() as u32 - 1, token]);
            }
            let rows = self.run(&nodes)?;
            Ok(self.decoder.predict(&rows, 0, &picks)?.picked)
        })?;
        self.known_log_probs.extend(new.into_iter().zip(found));
        Ok(steps.iter().map(|step| self.known_log_probs[step]).collect())
    }
}
