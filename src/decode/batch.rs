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
        let (tokenizer, k) = (
            &self.paraphraser.model.tokenizer,
            usize::from(self.paraphraser.settings.first_tokens).max(1),
        );
        let paraphraser = self.paraphraser;
        let originals = self
            .places
            .par_iter()
            .map(|place| spell(paraphraser, place, place.target))
            .collect::<Result<Vec<_>>>()?;
        // With the shared prefixes laid down first, each is one stretch of the cache.
        for (place, original) in self.places.iter().zip(&originals) {
            self.forest.path(place.source, None, &original.tokens[..original.word.start - 1]);
        }
        let slots: Vec<_> = self
            .places
            .iter()
            .zip(&originals)
            .map(|(place, original)| slot_node(&mut self.forest, place, original))
            .collect();

        let mut growing = Vec::new();
        for (slot, top) in self.forest.likeliest(&slots, k)?.chunks(k).enumerate() {
            let spaced = originals[slot]
                .tokens
                .get(originals[slot].word.start)
                .is_some_and(|&token| tokenizer.follows_space(token));
            let starts = top.iter().filter(|&&(token, _)| {
                tokenizer.follows_space(token) == spaced && tokenizer.is_word_piece(token)
            });
            growing.extend(starts.map(|&(token, log_prob)| {
                (slot, slots[slot], Proposal { word: String::new(), log_prob, tokens: vec![token] })
            }));
        }
        let mut proposals: Vec<Vec<Proposal>> = slots.iter().map(|_| Vec::new()).collect();
        for pieces in 1..=MAX_PIECES {
            for (slot, node, proposal) in &mut growing {
                let (source, token) = (self.places[*slot].source, proposal.tokens[pieces - 1]);
                *node = self.forest.node(Node {
                    source,
                    parent: Some(*node),
                    token,
                    source_limit: None,
                });
            }
            let nodes: Vec<_> = growing.iter().map(|(_, node, _)| *node).collect();
            let next = self.forest.likeliest(&nodes, 1)?;
            for ((slot, node, mut proposal), (token, log_prob)) in
                std::mem::take(&mut growing).into_iter().zip(next)
            {
                if !tokenizer.follows_space(token) && tokenizer.is_word_piece(token) {
                    proposal.tokens.push(token);
                    proposal.log_prob += log_prob;
                    growing.push((slot, node, proposal));
                } else {
                    proposal.word = tokenizer.decode(&proposal.tokens).trim().to_owned();
                    proposals[slot].push(proposal);
                }
            }
        }
        for found in &mut proposals {
            found.retain(|proposal| {
                !proposal.word.is_empty() && proposal.word.chars().all(char::is_alphabetic)
            });
            found.sort_by(|a, b| b.log_prob.total_cmp(&a.log_prob));
        }
        Ok(proposals)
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
                        node = self.forest.node(Node {
                            source: place.source,
                            parent: Some(node),
                            token,
                            source_limit: None,
                        });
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
    let parent = forest.path(place.source, None, &spelling.tokens[..last]);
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
