//! The paraphraser's tokens for a word in a slot.
//!
//! A word is tokenised with the text around it, so that its tokens are those that it has there. No
//! token crosses a space, so all words share the tokens up to the last word but one before the slot.

use std::ops::Range;

use super::paraphraser::Paraphraser;
use crate::decode::slot::Slot;
use crate::decode::window;
use crate::error::Result;
use crate::lexicon::changed_article;
use crate::model::last_gap;

/// The output from the end of the opening to that of the lookahead, with the word's tokens at
/// `word`. At least one token comes before those.
pub struct SlotTokens {
    pub tokens: Vec<u32>,
    pub word: Range<usize>,
}

pub struct SlotTokenizer<'a> {
    paraphraser: &'a Paraphraser,
    before: &'a str,
    /// The slot without the text that the opening covers.
    rest: Slot<'a>,
    /// The tokens with which the output starts whatever the word, less the last.
    pub opening: Vec<u32>,
    last: Option<u32>,
}

impl<'a> SlotTokenizer<'a> {
    pub fn new(paraphraser: &'a Paraphraser, slot: Slot<'a>) -> Result<Self> {
        let model = &paraphraser.model;
        // The word before the slot may be an article, which has to agree.
        let shared = last_gap(slot.before().trim_end()).unwrap_or(0);
        let opening = model.tokenizer.encode(&slot.text()[..shared])?;
        let mut opening = [&model.framing.output_start[..], &opening].concat();
        let (rest, last) = (slot.cut(shared..slot.text().len()), opening.pop());
        Ok(Self { paraphraser, before: slot.before(), rest, opening, last })
    }

    pub fn spell(&self, word: &str) -> Result<SlotTokens> {
        let Paraphraser { model, settings } = self.paraphraser;
        // It takes the whole text to tell the article from the letter of "vitamin A".
        let agree = settings.agree_article && changed_article(self.before, word).is_some();
        let (text, span) = self.rest.filled(word, agree);
        let (ahead, reaches_end) = window::lookahead(self.rest.after(), settings.lookahead.into());
        let encode = |text: &str| -> Result<Vec<u32>> {
            Ok(self.last.into_iter().chain(model.tokenizer.encode(text)?).collect())
        };
        let mut tokens = encode(&text[..span.end + ahead.len()])?;
        let boundary = |text: &str| -> Result<usize> {
            Ok(encode(text)?.iter().zip(&tokens).take_while(|(a, b)| a == b).count())
        };
        let start = boundary(text[..span.start].trim_end())?;
        let word = start..boundary(&text[..span.end])?.max(start + 1).min(tokens.len());
        tokens.extend(reaches_end.then_some(model.framing.end));
        Ok(SlotTokens { tokens, word })
    }
}
