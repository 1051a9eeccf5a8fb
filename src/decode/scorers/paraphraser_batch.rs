//! The paraphraser's proposals and scores for a batch of slots.

use rayon::prelude::*;
use serde::Serialize;

use super::paraphraser::{Paraphraser, open_source};
use super::slot_tokens::{SlotTokenizer, SlotTokens};
use crate::decode::forest::PrefixForest;
use crate::decode::slot::Slot;
use crate::error::{Error, Result};
use crate::model::{Node, NodeId};

/// A proposed word is given up after this many pieces.
const MAX_PIECES: usize = 5;

#[derive(Debug, Serialize)]
pub struct Proposal {
    pub word: String,
    pub log_prob: f32,
    pub tokens: Vec<u32>,
}

#[derive(Debug, Serialize)]
pub struct ParaphraseScore {
    /// Of the word's tokens, given the sentence and the words before the slot.
    pub log_prob: f32,
    /// Of the words after the slot, given the word too.
    pub lookahead: f32,
    pub tokens: usize,
    /// Of both together: their sum, or their mean by token.
    #[serde(skip)]
    pub total: f32,
}

struct PreparedSlot<'a> {
    source: u32,
    source_limit: Option<u32>,
    speller: SlotTokenizer<'a>,
    /// With the target itself.
    original: SlotTokens,
    /// The end of the speller's opening.
    opened: Option<NodeId>,
}

/// A proposal that may still grow.
struct PartialWord {
    slot: usize,
    /// The node that predicted the last token.
    node: NodeId,
    tokens: Vec<u32>,
    log_prob: f32,
}

pub struct ParaphraserBatch<'a> {
    paraphraser: &'a Paraphraser,
    places: Vec<PreparedSlot<'a>>,
    forest: PrefixForest<'a>,
}

impl<'a> ParaphraserBatch<'a> {
    pub fn start(paraphraser: &'a Paraphraser, slots: &[Slot<'a>]) -> Result<Self> {
        let Paraphraser { model, settings } = paraphraser;
        let open = |text: &str| open_source(model, settings.prompt.as_deref(), text);
        let (mut forest, mut places) = (PrefixForest::new(model)?, Vec::new());
        for &slot in slots {
            let through_target = &slot.text()[..slot.text().len() - slot.after().len()];
            let visible = settings.hide_suffix.then(|| open(through_target)).transpose()?;
            let source = forest.source([open(slot.text())?, vec![model.framing.end]].concat());
            let speller = SlotTokenizer::new(paraphraser, slot)?;
            let original = speller.spell(slot.target())?;
            // With the shared prefixes laid down first, each is one stretch of the cache.
            let opened = forest.path(source, None, &speller.opening);
            forest.path(source, opened, &original.tokens[..original.word.start - 1]);
            let source_limit = visible.map(|tokens| tokens.len() as u32);
            places.push(PreparedSlot { source, source_limit, speller, original, opened });
        }
        Ok(Self { paraphraser, places, forest })
    }

    /// For each slot, the words that start with its likeliest tokens, the likeliest first.
    pub fn propose(&mut self) -> Result<Vec<Vec<Proposal>>> {
        let Paraphraser { model, settings } = self.paraphraser;
        let tokenizer = &model.tokenizer;
        let is_hyphen = |token| settings.hyphens && tokenizer.is_hyphen(token);
        let (mut drafts, mut finished) = (self.first_pieces()?, Vec::new());
        if !settings.finish_words {
            finished = std::mem::take(&mut drafts);
        }
        for piece in 0..MAX_PIECES {
            for PartialWord { slot, node, tokens, .. } in &mut drafts {
                *node = self.forest.child(self.places[*slot].source, *node, tokens[piece]);
            }
            // Most words end here, and their lookahead then starts as the target's does.
            let ahead = |PreparedSlot { original, .. }: &PreparedSlot| {
                original.tokens.get(original.word.end).copied()
            };
            let nodes: Vec<_> =
                drafts.iter().map(|draft| (draft.node, ahead(&self.places[draft.slot]))).collect();
            let next = self.forest.likeliest(&nodes, 1)?.into_iter().flatten();
            for (mut draft, (token, log_prob)) in std::mem::take(&mut drafts).into_iter().zip(next)
            {
                if !tokenizer.follows_space(token)
                    && (tokenizer.is_word_piece(token) || is_hyphen(token))
                {
                    draft.tokens.push(token);
                    draft.log_prob += log_prob;
                    drafts.push(draft);
                } else {
                    finished.push(draft);
                }
            }
        }
        finished.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob));
        let mut proposals: Vec<Vec<Proposal>> = self.places.iter().map(|_| Vec::new()).collect();
        for PartialWord { slot, tokens, log_prob, .. } in finished {
            let word = tokenizer.decode(&tokens).trim().to_owned();
            if !word.is_empty() && word.chars().all(|c| c.is_alphabetic() || c == '-') {
                proposals[slot].push(Proposal { word, log_prob, tokens });
            }
        }
        Ok(proposals)
    }

    /// One forced pass gives the next-token distribution at every slot.
    fn first_pieces(&mut self) -> Result<Vec<PartialWord>> {
        let Self { paraphraser, places, forest } = self;
        let Paraphraser { model, settings } = paraphraser;
        let tokenizer = &model.tokenizer;
        let nodes = places.iter().map(|place| (slot_node(forest, place, &place.original), None));
        let nodes: Vec<_> = nodes.collect();
        let k = usize::from(settings.first_tokens).max(1);
        let mut drafts = Vec::new();
        for (slot, top) in forest.likeliest(&nodes, k)?.into_iter().enumerate() {
            // After an opening quote, or at BART's start, a word has no space marker.
            let SlotTokens { tokens, word } = &places[slot].original;
            let spaced = tokens.get(word.start).is_some_and(|&own| tokenizer.follows_space(own));
            for (token, log_prob) in top {
                if (!settings.match_space || tokenizer.follows_space(token) == spaced)
                    && tokenizer.is_word_piece(token)
                {
                    drafts.push(PartialWord {
                        slot,
                        node: nodes[slot].0,
                        tokens: vec![token],
                        log_prob,
                    });
                }
            }
        }
        Ok(drafts)
    }

    /// Scores each slot's `words`, which are written as they would stand there.
    pub fn score(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<ParaphraseScore>>> {
        let paraphraser = self.paraphraser;
        let spell_all = |(place, words): (&PreparedSlot, &Vec<&str>)| {
            words.iter().map(|word| place.speller.spell(word)).collect()
        };
        let spellings: Vec<Vec<SlotTokens>> =
            self.places.par_iter().zip(words).map(spell_all).collect::<Result<_, Error>>()?;
        let mut steps = Vec::new();
        for (place, spellings) in self.places.iter().zip(&spellings) {
            for spelling in spellings {
                let node = slot_node(&mut self.forest, place, spelling);
                self.forest.steps_along(node, &spelling.tokens[spelling.word.start..], &mut steps);
            }
        }
        let mut log_probs = self.forest.log_probs(&steps)?.into_iter();
        let mut score = |SlotTokens { tokens, word }: &SlotTokens| {
            let log_prob: f32 = log_probs.by_ref().take(word.len()).sum();
            let lookahead: f32 = log_probs.by_ref().take(tokens.len() - word.end).sum();
            let steps = if paraphraser.settings.average { tokens.len() - word.start } else { 1 };
            let total = (log_prob + lookahead) / steps.max(1) as f32;
            ParaphraseScore { log_prob, lookahead, tokens: word.len(), total }
        };
        Ok(spellings.iter().map(|spellings| spellings.iter().map(&mut score).collect()).collect())
    }
}

/// The node that predicts the word's first token.
fn slot_node(forest: &mut PrefixForest, place: &PreparedSlot, spelling: &SlotTokens) -> NodeId {
    let last = spelling.word.start - 1;
    let parent = forest.path(place.source, place.opened, &spelling.tokens[..last]);
    forest.node(Node {
        source: place.source,
        parent,
        token: spelling.tokens[last],
        source_limit: place.source_limit,
    })
}
