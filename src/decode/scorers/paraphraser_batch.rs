//! Runs the paraphraser on a batch of slots: proposes words for each slot, and scores given words.
//! Both steps share one [`PrefixForest`], so scoring reuses the prefixes that proposing decoded.

use rayon::prelude::*;
use serde::Serialize;

use super::paraphraser::{Paraphraser, source_tokens_without_end};
use super::slot_tokens::{SlotTokenizer, SlotTokens};
use crate::decode::forest::PrefixForest;
use crate::decode::slot::Slot;
use crate::error::{Error, Result};
use crate::model::{DecoderNode, NodeId};
use crate::text::Word;

/// A proposed word that needs more tokens than this is dropped.
const MAX_WORD_TOKENS: usize = 5;

/// A word that the paraphraser would write in a slot.
#[derive(Debug, Serialize)]
pub struct Proposal {
    pub word: Word,
    pub log_prob: f32,
    pub tokens: Vec<u32>,
}

/// The paraphraser's score for one word in one slot.
#[derive(Debug, Serialize)]
pub struct ParaphraseScore {
    /// The log-probability of the word's tokens, given the sentence and the output before the slot.
    pub log_prob: f32,
    /// The log-probability of the words after the slot, given the word too.
    pub lookahead: f32,
    /// The number of tokens in the word.
    pub tokens: usize,
    /// The sum of both log-probabilities, or with the `average` setting their mean per token.
    #[serde(skip)]
    pub total: f32,
}

/// A slot whose source and shared prefix are in the forest.
struct PreparedSlot<'a> {
    source: u32,
    /// With `hide_suffix`, the number of source tokens up to the end of the target.
    source_limit: Option<u32>,
    slot_tokenizer: SlotTokenizer<'a>,
    /// The tokens with the target itself in the slot.
    original: SlotTokens,
    /// The last node of [`SlotTokenizer::prefix`].
    prefix_end: Option<NodeId>,
}

/// A proposal that greedy decoding may still extend.
struct PartialWord {
    slot: usize,
    /// The node of the last token.
    node: NodeId,
    tokens: Vec<u32>,
    log_prob: f32,
}

/// The paraphraser's decoding state for one batch of slots.
pub struct ParaphraserBatch<'a> {
    paraphraser: &'a Paraphraser,
    prepared_slots: Vec<PreparedSlot<'a>>,
    forest: PrefixForest<'a>,
}

impl<'a> ParaphraserBatch<'a> {
    /// Tokenises the slots, without running the model yet.
    pub fn start(paraphraser: &'a Paraphraser, slots: &[Slot<'a>]) -> Result<Self> {
        let Paraphraser { model, settings } = paraphraser;
        let source_tokens =
            |text: &str| source_tokens_without_end(model, settings.prompt.as_deref(), text);
        let (mut forest, mut prepared_slots) = (PrefixForest::new(model)?, Vec::new());
        for &slot in slots {
            let through_target = &slot.text()[..slot.text().len() - slot.after().len()];
            let visible =
                settings.hide_suffix.then(|| source_tokens(through_target)).transpose()?;
            let source = forest
                .source(&[source_tokens(slot.text())?, vec![model.special_tokens.end]].concat());
            let slot_tokenizer = SlotTokenizer::new(paraphraser, slot)?;
            let original = slot_tokenizer.tokenize(slot.target())?;
            // Adding the shared prefixes first keeps each contiguous in the key-value cache.
            let prefix_end = forest.path(source, None, &slot_tokenizer.prefix);
            forest.path(source, prefix_end, &original.tokens[..original.word.start - 1]);
            let source_limit = visible.map(|tokens| tokens.len() as u32);
            prepared_slots.push(PreparedSlot {
                source,
                source_limit,
                slot_tokenizer,
                original,
                prefix_end,
            });
        }
        Ok(Self { paraphraser, prepared_slots, forest })
    }

    /// For each slot, the words that start with its likeliest tokens, the likeliest first.
    pub fn propose(&mut self) -> Result<Vec<Vec<Proposal>>> {
        let Paraphraser { model, settings } = self.paraphraser;
        let tokenizer = &model.tokenizer;
        let is_hyphen = |token| settings.hyphens && tokenizer.is_hyphen(token);
        let (mut partials, mut finished) = (self.first_tokens()?, Vec::new());
        if !settings.finish_words {
            finished = std::mem::take(&mut partials);
        }
        for _ in 0..MAX_WORD_TOKENS {
            finished.extend(partials.extract_if(.., |partial| {
                partial.tokens.last().is_some_and(|&last| tokenizer.ends_word(last))
            }));
            // Most words end at this token, and are then followed by the same token as the target.
            // Requesting that token now saves work when they are scored.
            let first_lookahead_token = |PreparedSlot { original, .. }: &PreparedSlot| {
                original.tokens.get(original.word.end).copied()
            };
            let nodes: Vec<_> = partials
                .iter()
                .map(|partial| {
                    (partial.node, first_lookahead_token(&self.prepared_slots[partial.slot]))
                })
                .collect();
            let next = self.forest.likeliest(&nodes, 1)?.into_iter().flatten();
            for (mut partial, (token, log_prob)) in
                std::mem::take(&mut partials).into_iter().zip(next)
            {
                let node = self.forest.child_with(partial.node, token, log_prob);
                if !tokenizer.follows_space(token)
                    && (tokenizer.is_word_piece(token) || is_hyphen(token))
                {
                    partial.node = node;
                    partial.tokens.push(token);
                    partial.log_prob += log_prob;
                    partials.push(partial);
                } else {
                    finished.push(partial);
                }
            }
        }
        let mut proposals: Vec<Vec<Proposal>> =
            self.prepared_slots.iter().map(|_| Vec::new()).collect();
        for PartialWord { slot, tokens, log_prob, .. } in finished {
            let word = tokenizer.decode_word(&tokens);
            if !word.is_empty() && word.chars().all(|c| c.is_alphabetic() || c == '-') {
                proposals[slot].push(Proposal { word, log_prob, tokens });
            }
        }
        proposals.iter_mut().for_each(|own| own.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob)));
        Ok(proposals)
    }

    /// Starts a word from each of a slot's likeliest tokens that can begin one. One teacher-forced
    /// pass gives the next-token distribution at every slot.
    fn first_tokens(&mut self) -> Result<Vec<PartialWord>> {
        let Self { paraphraser, prepared_slots, forest } = self;
        let Paraphraser { model, settings } = paraphraser;
        let tokenizer = &model.tokenizer;
        let nodes = prepared_slots
            .iter()
            .map(|prepared| (slot_node(forest, prepared, &prepared.original), None));
        let nodes: Vec<_> = nodes.collect();
        let k = usize::from(settings.first_tokens).max(1);
        let mut partials = Vec::new();
        for (slot, top) in forest.likeliest(&nodes, k)?.into_iter().enumerate() {
            // After an opening quote, or at BART's start, a word has no space marker.
            let SlotTokens { tokens, word } = &prepared_slots[slot].original;
            let has_space_marker =
                tokens.get(word.start).is_some_and(|&first| tokenizer.follows_space(first));
            for (token, log_prob) in top {
                if (!settings.match_space || tokenizer.follows_space(token) == has_space_marker)
                    && tokenizer.is_word_piece(token)
                {
                    partials.push(PartialWord {
                        slot,
                        node: forest.child_with(nodes[slot].0, token, log_prob),
                        tokens: vec![token],
                        log_prob,
                    });
                }
            }
        }
        Ok(partials)
    }

    /// Scores each slot's `words`, which must be inflected and cased as they would appear there.
    pub fn score(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<ParaphraseScore>>> {
        let paraphraser = self.paraphraser;
        let tokenize_all = |(prepared, words): (&PreparedSlot, &Vec<&str>)| {
            words.iter().map(|word| prepared.slot_tokenizer.tokenize(word)).collect()
        };
        let tokenized: Vec<Vec<SlotTokens>> = self
            .prepared_slots
            .par_iter()
            .zip(words)
            .map(tokenize_all)
            .collect::<Result<_, Error>>()?;
        let mut steps = Vec::new();
        for (prepared, tokenized) in self.prepared_slots.iter().zip(&tokenized) {
            for word_tokens in tokenized {
                let node = slot_node(&mut self.forest, prepared, word_tokens);
                self.forest.steps_along(
                    node,
                    &word_tokens.tokens[word_tokens.word.start..],
                    &mut steps,
                );
            }
        }
        let mut log_probs = self.forest.log_probs(&steps)?.into_iter();
        let mut score = |SlotTokens { tokens, word }: &SlotTokens| {
            let log_prob: f32 = log_probs.by_ref().take(word.len()).sum();
            let lookahead: f32 = log_probs.by_ref().take(tokens.len() - word.end).sum();
            let divisor = if paraphraser.settings.average { tokens.len() - word.start } else { 1 };
            let total = (log_prob + lookahead) / divisor.max(1) as f32;
            ParaphraseScore { log_prob, lookahead, tokens: word.len(), total }
        };
        Ok(tokenized.iter().map(|tokenized| tokenized.iter().map(&mut score).collect()).collect())
    }
}

/// The node that predicts the word's first token.
fn slot_node(
    forest: &mut PrefixForest,
    prepared: &PreparedSlot,
    word_tokens: &SlotTokens,
) -> NodeId {
    let last = word_tokens.word.start - 1;
    let parent = forest.path(prepared.source, prepared.prefix_end, &word_tokens.tokens[..last]);
    forest.node(DecoderNode {
        source: prepared.source,
        parent,
        token: word_tokens.tokens[last],
        source_limit: prepared.source_limit,
    })
}
