//! Tokenises a word in a slot for the paraphraser.
//!
//! A word is tokenised together with the text around it, because its tokens depend on that context.
//! No token crosses a space, so the text before the word that precedes the slot is tokenised once,
//! as a prefix that all words share.

use std::ops::Range;

use super::paraphraser::Paraphraser;
use crate::decode::slot::Slot;
use crate::decode::window;
use crate::error::Result;
use crate::lang::en;
use crate::model::last_gap;

/// The output tokens from the end of the shared prefix to the end of the lookahead.
pub struct SlotTokens {
    pub tokens: Vec<u32>,
    /// The range of the word's own tokens. At least one token precedes them.
    pub word: Range<usize>,
}

/// Tokenises any number of words for one slot.
pub struct SlotTokenizer<'a> {
    paraphraser: &'a Paraphraser,
    before: &'a str,
    /// The slot from the end of the shared prefix to the end of the lookahead.
    rest: Slot<'a>,
    /// Whether the text ends within the lookahead.
    reaches_end: bool,
    /// The tokens with which the output starts whatever the word, without the last of them.
    pub prefix: Vec<u32>,
    /// The prefix's last token, with which every [`SlotTokens`] starts.
    last_prefix_token: Option<u32>,
}

impl<'a> SlotTokenizer<'a> {
    pub fn new(paraphraser: &'a Paraphraser, slot: Slot<'a>) -> Result<Self> {
        let model = &paraphraser.model;
        // The word before the slot is not shared, because it may be an article that has to agree.
        let prefix_bytes = last_gap(slot.before().trim_end()).unwrap_or(0);
        let prefix = model.tokenizer.encode(&slot.text()[..prefix_bytes])?;
        let mut prefix = [&model.special_tokens.output_start[..], &prefix].concat();
        let (lookahead, reaches_end) =
            window::lookahead(slot.after(), paraphraser.settings.lookahead.into());
        let rest = slot.cut(prefix_bytes..slot.text().len() - slot.after().len() + lookahead.len());
        let last_prefix_token = prefix.pop();
        Ok(Self {
            paraphraser,
            before: slot.before(),
            rest,
            reaches_end,
            prefix,
            last_prefix_token,
        })
    }

    pub fn tokenize(&self, word: &str) -> Result<SlotTokens> {
        let Paraphraser { model, settings } = self.paraphraser;
        // Telling an article from the letter in "vitamin A" needs all the text before the slot, not
        // just `rest`.
        let agree = settings.agree_article && en::changed_article(self.before, word).is_some();
        let (text, span) = self.rest.filled(word, agree);
        let encode = |text: &str| -> Result<Vec<u32>> {
            let mut tokens = Vec::with_capacity(text.len() / 2 + 4);
            tokens.extend(self.last_prefix_token);
            model.tokenizer.encode_onto(text, &mut tokens).map(|()| tokens)
        };
        let mut tokens = encode(&text)?;
        // A boundary is the number of leading tokens that a shorter text shares with `tokens`.
        let boundary = |text: &str| -> Result<usize> {
            Ok(encode(text)?.iter().zip(&tokens).take_while(|(a, b)| a == b).count())
        };
        let start = boundary(text[..span.start].trim_end())?;
        let word = start..boundary(&text[..span.end])?.max(start + 1).min(tokens.len());
        tokens.extend(self.reaches_end.then_some(model.special_tokens.end));
        Ok(SlotTokens { tokens, word })
    }
}
