//! The outputs of a batch as a forest, in which no prefix is computed twice.
//!
//! Sources and nodes cost nothing until a prediction needs them. Then all that it needs runs in one
//! pass, and what the memo already knows does not run at all.

use rustc_hash::FxHashMap;

use super::cached_model::CachedModel;
use crate::error::Result;
use crate::model::{Decoder, Node, NodeId, Seq2SeqModel, Sequence};
use crate::store::io::CacheKey;

/// A source or a node, with its number in the decoder once it has been run.
struct Deferred<T> {
    content: T,
    key: CacheKey,
    run: Option<u32>,
}

pub struct PrefixForest<'a> {
    model: &'a CachedModel<Seq2SeqModel>,
    decoder: Box<dyn Decoder + 'a>,
    source_ids: FxHashMap<CacheKey, u32>,
    sources: Vec<Deferred<Sequence>>,
    node_ids: FxHashMap<Node, NodeId>,
    nodes: Vec<Deferred<Node>>,
    steps: FxHashMap<(NodeId, u32), f32>,
    /// How many sources and nodes have been run.
    run: [u32; 2],
}

impl<'a> PrefixForest<'a> {
    pub fn new(model: &'a CachedModel<Seq2SeqModel>) -> Result<Self> {
        let (source_ids, sources, node_ids, nodes, steps, run) = Default::default();
        Ok(Self {
            model,
            decoder: model.start()?,
            source_ids,
            sources,
            node_ids,
            nodes,
            steps,
            run,
        })
    }

    /// The nodes named so far, whether or not they have been run.
    pub fn len(&self) -> usize {
        self.nodes.len()
    }

    pub fn source(&mut self, tokens: Vec<u32>) -> u32 {
        let key = self.model.key.and(&tokens);
        *self.source_ids.entry(key).or_insert_with(|| {
            self.sources.push(Deferred {
                content: Sequence { tokens, second: None },
                key,
                run: None,
            });
            self.sources.len() as u32 - 1
        })
    }

    pub fn node(&mut self, node: Node) -> NodeId {
        *self.node_ids.entry(node).or_insert_with(|| {
            let above = match node.parent {
                Some(parent) => self.nodes[parent as usize].key,
                None => self.sources[node.source as usize].key,
            };
            let key = above.and((node.token, node.source_limit));
            self.nodes.push(Deferred { content: node, key, run: None });
            self.nodes.len() as NodeId - 1
        })
    }

    pub fn child(&mut self, source: u32, parent: NodeId, token: u32) -> NodeId {
        self.node(Node { source, parent: Some(parent), token, source_limit: None })
    }

    /// The end of the path of `tokens` after `from`, or from the start of the output.
    pub fn path(&mut self, source: u32, from: Option<NodeId>, tokens: &[u32]) -> Option<NodeId> {
        tokens.iter().fold(from, |parent, &token| {
            Some(self.node(Node { source, parent, token, source_limit: None }))
        })
    }

    /// The steps by which `tokens` follow `node`.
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

    /// Runs `wanted` and all that they depend on. Returns their numbers in the decoder.
    fn run(&mut self, wanted: &[NodeId]) -> Result<Vec<NodeId>> {
        let mut needed = vec![false; self.nodes.len()];
        for mut next in wanted.iter().copied().map(Some) {
            while let Some(at) = next.map(|node| node as usize)
                && self.nodes[at].run.is_none()
                && !std::mem::replace(&mut needed[at], true)
            {
                next = self.nodes[at].content.parent;
            }
        }
        // In the order of naming, parents come first and a shared prefix stays one stretch.
        let (mut new_sources, mut new_nodes) = (Vec::new(), Vec::new());
        let [sources_run, nodes_run] = &mut self.run;
        let next = |count: &mut u32| std::mem::replace(count, *count + 1);
        for at in (0..needed.len()).filter(|&at| needed[at]) {
            let node = self.nodes[at].content;
            let source = *self.sources[node.source as usize].run.get_or_insert_with(|| {
                new_sources.push(node.source as usize);
                next(sources_run)
            });
            let parent = node.parent.and_then(|parent| self.nodes[parent as usize].run);
            new_nodes.push(Node { source, parent, ..node });
            self.nodes[at].run = Some(next(nodes_run));
        }
        if !new_sources.is_empty() {
            let sources: Vec<_> = new_sources.iter().map(|&at| &self.sources[at].content).collect();
            self.decoder.add_sources(&sources)?;
        }
        if !new_nodes.is_empty() {
            self.decoder.extend(&new_nodes)?;
        }
        Ok(wanted.iter().filter_map(|&node| self.nodes[node as usize].run).collect())
    }

    /// The `k` likeliest tokens after each node, with their log-probabilities. A node comes with
    /// the token that may be asked of it later, which spares projecting it again.
    pub fn likeliest(
        &mut self,
        nodes: &[(NodeId, Option<u32>)],
        k: usize,
    ) -> Result<Vec<Vec<(u32, f32)>>> {
        let keys: Vec<_> =
            nodes.iter().map(|&(node, _)| self.nodes[node as usize].key.and(("top", k))).collect();
        let model = self.model;
        let tops: Vec<Vec<_>> = model.cache.get_or_compute(keys, |missing| {
            let (new, expected): (Vec<_>, Vec<_>) = missing.iter().map(|&at| nodes[at]).unzip();
            let picks: Vec<_> =
                (0..).zip(expected).filter_map(|(row, token)| Some([row, token?])).collect();
            let rows = self.run(&new)?;
            let found = self.decoder.predict(&rows, k, &picks)?;
            let steps: Vec<_> =
                picks.iter().map(|&[row, token]| (new[row as usize], token)).collect();
            model
                .cache
                .insert_all(steps.iter().map(|&step| self.key_of(step)).zip(&found.picked))?;
            self.steps.extend(steps.into_iter().zip(found.picked));
            Ok(found.top.chunks(k).map(Vec::from).collect())
        })?;
        for (&(node, _), top) in nodes.iter().zip(&tops) {
            self.steps.extend(top.iter().map(|&(token, log_prob)| ((node, token), log_prob)));
        }
        Ok(tops)
    }

    fn key_of(&self, (node, token): (NodeId, u32)) -> CacheKey {
        self.nodes[node as usize].key.and(token)
    }

    /// The log-probability of each token after its node.
    pub fn log_probs(&mut self, steps: &[(NodeId, u32)]) -> Result<Vec<f32>> {
        let mut new: Vec<_> =
            steps.iter().copied().filter(|step| !self.steps.contains_key(step)).collect();
        new.sort_unstable();
        new.dedup();
        let keys: Vec<_> = new.iter().map(|&step| self.key_of(step)).collect();
        let model = self.model;
        let found = model.cache.get_or_compute(keys, |missing| {
            // A node is projected once however many tokens are asked of it.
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
        self.steps.extend(new.into_iter().zip(found));
        Ok(steps.iter().map(|step| self.steps[step]).collect())
    }
}
