//! Proposing and scoring words for a batch of slots.

use std::ops::Range;

use indexmap::IndexSet;
use rayon::prelude::*;
use serde::Serialize;

use super::forest::Forest;
use super::{Paraphraser, window};
use crate::error::{Error, Result};
use crate::lexicon::indefinite_article;
use crate::model::{Node, NodeId};
use crate::text::{lookup_form, match_case};

/// A proposed word is given up after this many pieces.
const MAX_PIECES: usize = 5;

/// A word in its sentence.
#[derive(Clone)]
pub struct Slot<'a> {
    pub text: &'a str,
    pub span: Range<usize>,
}

#[derive(Debug, Serialize)]
pub struct Proposal {
    pub word: String,
    pub log_prob: f32,
    pub tokens: Vec<u32>,
}

#[derive(Debug, Serialize)]
pub struct Score {
    /// Of the word's tokens, given the sentence and the words before the slot.
    pub log_prob: f32,
    /// Of the words after the slot, given the word too.
    pub lookahead: f32,
    pub tokens: usize,
}

/// A slot within its window.
struct Place<'a> {
    source: u32,
    source_limit: Option<u32>,
    before: &'a str,
    target: &'a str,
    after: &'a str,
}

/// The output up to the end of the lookahead, with the word's tokens at `word`.
struct Spelling {
    tokens: Vec<u32>,
    word: Range<usize>,
}

/// A proposal that may still grow.
struct Draft {
    slot: usize,
    /// The node that predicted the last token.
    node: NodeId,
    tokens: Vec<u32>,
    log_prob: f32,
}

pub struct Batch<'a> {
    paraphraser: &'a Paraphraser,
    places: Vec<Place<'a>>,
    forest: Forest<'a>,
}

impl<'a> Batch<'a> {
    /// Encodes each distinct window once.
    pub(super) fn start(paraphraser: &'a Paraphraser, slots: &[Slot<'a>]) -> Result<Self> {
        let Paraphraser { model, settings, prompt } = paraphraser;
        let frame = |text: &str| {
            Ok([
                model.framing.source_start.clone(),
                model.tokenizer.encode(&format!("{prompt}{text}"))?,
            ]
            .concat())
        };
        let mut windows = IndexSet::new();
        let mut places = Vec::new();
        for Slot { text, span } in slots {
            let window = window::around(text, span);
            let visible =
                settings.hide_suffix.then(|| frame(&text[window.start..span.end])).transpose()?;
            places.push(Place {
                source: windows.insert_full(&text[window.clone()]).0 as u32,
                source_limit: visible.map(|tokens: Vec<u32>| tokens.len() as u32),
                before: &text[window.start..span.start],
                target: &text[span.clone()],
                after: &text[span.end..window.end],
            });
        }
        let sources =
            windows.iter().map(|text| Ok([frame(text)?, vec![model.framing.end]].concat()));
        let forest = Forest::new(model.encode(&sources.collect::<Result<Vec<_>>>()?)?);
        Ok(Self { paraphraser, places, forest })
    }

    /// The decoder rows run so far.
    pub fn rows(&self) -> usize {
        self.forest.len()
    }

    /// For each slot, the likeliest tokens that begin a word there, each finished greedily.
    pub fn propose(&mut self) -> Result<Vec<Vec<Proposal>>> {
        let tokenizer = &self.paraphraser.model.tokenizer;
        let mut proposals: Vec<Vec<Proposal>> = self.places.iter().map(|_| Vec::new()).collect();
        let mut drafts = self.first_pieces()?;
        for piece in 0..MAX_PIECES {
            for Draft { slot, node, tokens, .. } in &mut drafts {
                *node = self.forest.child(self.places[*slot].source, *node, tokens[piece]);
            }
            let nodes: Vec<_> = drafts.iter().map(|draft| draft.node).collect();
            let next = self.forest.likeliest(&nodes, 1)?;
            for (mut draft, (token, log_prob)) in std::mem::take(&mut drafts).into_iter().zip(next)
            {
                if !tokenizer.follows_space(token) && tokenizer.is_word_piece(token) {
                    draft.tokens.push(token);
                    draft.log_prob += log_prob;
                    drafts.push(draft);
                    continue;
                }
                let Draft { slot, tokens, log_prob, .. } = draft;
                let word = tokenizer.decode(&tokens).trim().to_owned();
                if !word.is_empty() && word.chars().all(char::is_alphabetic) {
                    proposals[slot].push(Proposal { word, log_prob, tokens });
                }
            }
        }
        proposals
            .iter_mut()
            .for_each(|list| list.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob)));
        Ok(proposals)
    }

    /// One forced pass gives the next-token distribution at every slot.
    fn first_pieces(&mut self) -> Result<Vec<Draft>> {
        let Self { paraphraser, places, forest } = self;
        let tokenizer = &paraphraser.model.tokenizer;
        let originals = places.par_iter().map(|place| spell(paraphraser, place, place.target));
        let originals = originals.collect::<Result<Vec<_>>>()?;
        // With the shared prefixes laid down first, each is one stretch of the cache.
        for (place, original) in places.iter().zip(&originals) {
            forest.path(place.source, &original.tokens[..original.word.start - 1]);
        }
        let nodes = places.iter().zip(&originals).map(|(place, own)| slot_node(forest, place, own));
        let nodes: Vec<_> = nodes.collect();

        let k = usize::from(paraphraser.settings.first_tokens).max(1);
        let mut drafts = Vec::new();
        for (slot, top) in forest.likeliest(&nodes, k)?.chunks(k).enumerate() {
            // After an opening quote, or at BART's start, a word has no space marker.
            let Spelling { tokens, word } = &originals[slot];
            let spaced = tokens.get(word.start).is_some_and(|&own| tokenizer.follows_space(own));
            for &(token, log_prob) in top {
                if tokenizer.follows_space(token) == spaced && tokenizer.is_word_piece(token) {
                    drafts.push(Draft { slot, node: nodes[slot], tokens: vec![token], log_prob });
                }
            }
        }
        Ok(drafts)
    }

    /// Scores each slot's `words`, which are written as they would stand there.
    pub fn score(&mut self, words: &[Vec<&str>]) -> Result<Vec<Vec<Score>>> {
        let paraphraser = self.paraphraser;
        let spell_all = |(place, words): (&Place, &Vec<&str>)| {
            words.iter().map(|word| spell(paraphraser, place, word)).collect()
        };
        let spellings: Vec<Vec<Spelling>> =
            self.places.par_iter().zip(words).map(spell_all).collect::<Result<_, Error>>()?;
        let mut steps = Vec::new();
        for (place, spellings) in self.places.iter().zip(&spellings) {
            for spelling in spellings {
                let mut node = slot_node(&mut self.forest, place, spelling);
                let scored = &spelling.tokens[spelling.word.start..];
                for (at, &token) in scored.iter().enumerate() {
                    steps.push((node, token));
                    if at + 1 < scored.len() {
                        node = self.forest.child(place.source, node, token);
                    }
                }
            }
        }
        let mut log_probs = self.forest.log_probs(&steps)?.into_iter();
        let mut score = |Spelling { tokens, word }: &Spelling| Score {
            log_prob: log_probs.by_ref().take(word.len()).sum(),
            lookahead: log_probs.by_ref().take(tokens.len() - word.end).sum(),
            tokens: word.len(),
        };
        Ok(spellings.iter().map(|spellings| spellings.iter().map(&mut score).collect()).collect())
    }
}

/// The node that predicts the word's first token.
fn slot_node(forest: &mut Forest, place: &Place, spelling: &Spelling) -> NodeId {
    let last = spelling.word.start - 1;
    let parent = forest.path(place.source, &spelling.tokens[..last]);
    forest.node(Node {
        source: place.source,
        parent,
        token: spelling.tokens[last],
        source_limit: place.source_limit,
    })
}

/// Tokenises the changed text as a whole, so that a word's tokens are those that it has in context.
fn spell(paraphraser: &Paraphraser, place: &Place, word: &str) -> Result<Spelling> {
    let Paraphraser { model, settings, .. } = paraphraser;
    let before = match word == place.target {
        true => place.before.to_owned(),
        false => agree_article(place.before, word),
    };
    let (ahead, reaches_end) = window::lookahead(place.after, settings.lookahead.into());
    let text = format!("{before}{word}{ahead}");
    let tokens = model.tokenizer.encode(&text)?;
    let boundary = |text: &str| -> Result<usize> {
        let shared = model
            .tokenizer
            .encode(text)?
            .into_iter()
            .zip(&tokens)
            .take_while(|(a, b)| a == *b)
            .count();
        Ok(model.framing.output_start.len() + shared)
    };
    let start = boundary(before.trim_end())?;
    let end = boundary(&text[..before.len() + word.len()])?.max(start + 1);
    let mut tokens = [&model.framing.output_start[..], &tokens].concat();
    let word = start..end.min(tokens.len());
    tokens.extend(reaches_end.then_some(model.framing.end));
    Ok(Spelling { tokens, word })
}

/// Makes a final "a" or "an" suit `word`. The model would otherwise rule out "a able", and with it
/// half of the substitutes.
fn agree_article(before: &str, word: &str) -> String {
    let Some(phrase) = before.strip_suffix(' ') else { return before.to_owned() };
    let start = phrase.trim_end_matches(char::is_alphanumeric);
    match &phrase[start.len()..] {
        old @ ("a" | "an" | "A" | "An") => {
            format!("{start}{} ", match_case(indefinite_article(&lookup_form(word)), old))
        }
        _ => before.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_article_follows_the_word() {
        assert_eq!(super::agree_article("He was a ", "able"), "He was an ");
        assert_eq!(super::agree_article("An ", "useful"), "A ");
        assert_eq!(super::agree_article("The sea ", "otter"), "The sea ");
    }
}
