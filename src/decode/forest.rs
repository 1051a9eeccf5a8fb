//! Lazy decoding for encoder-decoder models, which the paraphraser and BARTScore use.
//!
//! The output sequences of a batch form a forest of prefix trees, with one node per token, so no
//! shared prefix is computed twice. Adding a source or a node runs nothing. When a prediction is
//! requested, all the nodes that it needs run in one forward pass, and a prediction that is in the
//! model cache runs nothing at all.
//!
//! A target may add over a thousand nodes, nearly all in chains. So a node's first child is found
//! without hashing, and cache keys are made only if there is a cache.

use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cached_model::CachedModel;
use crate::error::Result;
use crate::model::{Decoder, DecoderNode, NodeId, Seq2SeqModel, Sequence};
use crate::store::io::CacheKey;

/// A source, which is encoded only when a prediction needs it.
struct DeferredSource {
    sequence: Sequence,
    /// The id that the decoder gave it when it was run.
    decoder_id: Option<u32>,
}

/// A node, which is run only when a prediction after it is needed.
struct DeferredNode {
    content: DecoderNode,
    decoder_id: Option<NodeId>,
    first_child: Option<NodeId>,
    /// The log-probability of its token after its parent, once that is known.
    log_prob: Option<f32>,
}

/// The sources and output prefixes of one batch.
pub struct PrefixForest<'a> {
    model: &'a CachedModel<Seq2SeqModel>,
    decoder: Box<dyn Decoder + 'a>,
    source_ids: FxHashMap<Vec<u32>, u32>,
    sources: Vec<DeferredSource>,
    /// The roots, and every node that is not its parent's first child.
    node_ids: FxHashMap<DecoderNode, NodeId>,
    nodes: Vec<DeferredNode>,
    /// The cache key of each node; empty without a cache.
    keys: Vec<CacheKey>,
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
            keys: Vec::new(),
            sources_run: 0,
            nodes_run: 0,
        })
    }

    /// The number of nodes, whether or not they have been run.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    /// Adds an encoder input unless it is already there, and returns its id.
    pub fn source(&mut self, tokens: &[u32]) -> u32 {
        self.source_ids.get(tokens).copied().unwrap_or_else(|| {
            let sequence = Sequence { tokens: tokens.into(), second_segment: None };
            self.sources.push(DeferredSource { sequence, decoder_id: None });
            *self.source_ids.entry(tokens.into()).or_insert(self.sources.len() as u32 - 1)
        })
    }

    /// Adds a node unless it is already there, and returns its id.
    #[inline]
    pub fn node(&mut self, content: DecoderNode) -> NodeId {
        let new = self.nodes.len() as NodeId;
        let first_child = content
            .parent
            .map(|parent| *self.nodes[parent as usize].first_child.get_or_insert(new));
        let id = match first_child {
            Some(first) if first == new || self.nodes[first as usize].content == content => first,
            _ => *self.node_ids.entry(content).or_insert(new),
        };
        if id == new {
            self.nodes.push(DeferredNode {
                content,
                decoder_id: None,
                first_child: None,
                log_prob: None,
            });
            if self.model.cache.is_enabled() {
                self.keys.push(self.key_of(content));
            }
        }
        id
    }

    fn key_of(&self, node: DecoderNode) -> CacheKey {
        let parent_key = match node.parent {
            Some(parent) => self.keys[parent as usize],
            None => self.model.key.and(&self.sources[node.source as usize].sequence.tokens),
        };
        parent_key.and((node.token, node.source_limit))
    }

    #[inline]
    pub fn child(&mut self, parent: NodeId, token: u32) -> NodeId {
        let source = self.nodes[parent as usize].content.source;
        self.node(DecoderNode { source, parent: Some(parent), token, source_limit: None })
    }

    /// Adds a chain of nodes for `tokens` after `from`, or from the start of the output, and
    /// returns the last node.
    pub fn path(&mut self, source: u32, from: Option<NodeId>, tokens: &[u32]) -> Option<NodeId> {
        tokens.iter().fold(from, |parent, &token| {
            Some(self.node(DecoderNode { source, parent, token, source_limit: None }))
        })
    }

    /// Adds a chain of nodes for `tokens` after `node`, and appends each to `steps`.
    pub fn steps_along(&mut self, mut node: NodeId, tokens: &[u32], steps: &mut Vec<NodeId>) {
        steps.extend(tokens.iter().map(|&token| {
            node = self.child(node, token);
            node
        }));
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
        let (mut new_sources, mut new_nodes) = (Vec::new(), Vec::with_capacity(wanted.len()));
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
            let sources: Vec<_> =
                new_sources.iter().map(|&at| &self.sources[at].sequence).collect();
            self.decoder.add_sources(&sources)?;
        }
        if !new_nodes.is_empty() {
            self.decoder.extend(&new_nodes)?;
        }
        Ok(wanted.iter().filter_map(|&node| self.nodes[node as usize].decoder_id).collect())
    }

    /// Calls `compute` with those of `items` that the model cache has no value for.
    fn cached<I: Copy, T: Clone + Serialize + DeserializeOwned>(
        &mut self,
        items: &[I],
        key: impl Fn(&Self, I) -> CacheKey,
        compute: impl FnOnce(&mut Self, &[I]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let cache = &self.model.cache;
        if !cache.is_enabled() {
            return compute(self, items);
        }
        let keys: Vec<_> = items.iter().map(|&item| key(self, item)).collect();
        cache.get_or_compute(keys, |missing| {
            compute(self, &missing.iter().map(|&at| items[at]).collect::<Vec<_>>())
        })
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
        let key =
            |forest: &Self, (node, _): (NodeId, _)| forest.keys[node as usize].and(("top", k));
        self.cached(nodes, key, |forest, missing| {
            let (new, expected): (Vec<_>, Vec<_>) = missing.iter().copied().unzip();
            let picks: Vec<_> =
                (0..).zip(expected).filter_map(|(row, token)| Some([row, token?])).collect();
            let rows = forest.run(&new)?;
            let found = forest.decoder.predict(&rows, k, &picks)?;
            let steps: Vec<_> =
                picks.iter().map(|&[row, token]| (new[row as usize], token)).collect();
            let keys = steps.iter().map(|&step| forest.step_key(step));
            forest.model.cache.insert_all(keys.zip(&found.picked))?;
            for ((node, token), log_prob) in steps.into_iter().zip(found.picked) {
                forest.child_with(node, token, log_prob);
            }
            Ok(found.top.chunks(k).map(Vec::from).collect())
        })
    }

    /// Like [`Self::child`], for a token whose log-probability is known.
    pub fn child_with(&mut self, parent: NodeId, token: u32, log_prob: f32) -> NodeId {
        let child = self.child(parent, token);
        self.nodes[child as usize].log_prob = Some(log_prob);
        child
    }

    fn step_key(&self, (parent, token): (NodeId, u32)) -> CacheKey {
        self.keys[parent as usize].and(token)
    }

    /// The log-probability of each of `steps`, from [`Self::steps_along`], after its parent.
    pub fn log_probs(&mut self, steps: &[NodeId]) -> Result<Vec<f32>> {
        let mut is_listed = vec![false; self.nodes.len()];
        let unknown = steps.iter().filter_map(|&step| {
            let DeferredNode { content, log_prob, .. } = &self.nodes[step as usize];
            let is_new =
                log_prob.is_none() && !std::mem::replace(&mut is_listed[step as usize], true);
            content.parent.filter(|_| is_new).map(|parent| ((parent, content.token), step))
        });
        let mut new: Vec<_> = unknown.collect();
        // Chains are in this order already, which a stable sort makes use of.
        new.sort_by_key(|&((parent, _), _)| parent);
        let found = self.cached(
            &new,
            |forest, one| forest.step_key(one.0),
            |forest, missing| {
                // A node is projected onto the vocabulary once, however many of its tokens are
                // requested.
                let (mut nodes, mut picks) = (Vec::new(), Vec::with_capacity(missing.len()));
                for &((node, token), _) in missing {
                    if nodes.last() != Some(&node) {
                        nodes.push(node);
                    }
                    picks.push([nodes.len() as u32 - 1, token]);
                }
                let rows = forest.run(&nodes)?;
                Ok(forest.decoder.predict(&rows, 0, &picks)?.picked)
            },
        )?;
        for ((_, step), log_prob) in new.into_iter().zip(found) {
            self.nodes[step as usize].log_prob = Some(log_prob);
        }
        Ok(steps.iter().filter_map(|&step| self.nodes[step as usize].log_prob).collect())
    }
}
