//! A model's subword tokenizer.

use std::ops::Range;
use std::path::Path;

use tokenizers::{EncodeInput, ModelWrapper, TruncationParams};

use super::Sequence;
use crate::error::{Blame, Error, Result};

/// How SentencePiece and byte-level BPE mark the space before a word.
const SPACE_MARKERS: [char; 2] = ['▁', 'Ġ'];
/// Room for the special tokens around a pair, and for some text.
const LEAST_POSITIONS: usize = 8;

pub struct Tokenizer(tokenizers::Tokenizer);

/// One or two texts with the special tokens around them.
pub struct Framed {
    pub sequence: Sequence,
    /// For each token of the first text, its bytes there.
    bytes: Vec<Option<Range<usize>>>,
}

impl Framed {
    /// The tokens that spell `span` of the first text. Empty if they were cut off.
    pub fn tokens_of(&self, span: &Range<usize>) -> Range<usize> {
        let inside = |bytes: &Option<Range<usize>>| {
            bytes.as_ref().is_some_and(|bytes| bytes.start < span.end && span.start < bytes.end)
        };
        let first = self.bytes.iter().position(inside);
        first.zip(self.bytes.iter().rposition(inside)).map_or(0..0, |(first, last)| first..last + 1)
    }
}

impl Tokenizer {
    /// What is longer than `max_tokens` loses its end.
    pub fn read(path: &Path, max_tokens: Option<usize>) -> Result<Self> {
        let mut tokenizer = tokenizers::Tokenizer::from_file(path).blame(path)?;
        let truncation = max_tokens.map(|most| TruncationParams {
            max_length: most.max(LEAST_POSITIONS),
            ..Default::default()
        });
        tokenizer.with_truncation(truncation).blame(path)?.with_padding(None);
        // Text that spells a special token is text.
        tokenizer.set_encode_special_tokens(true);
        Ok(Self(tokenizer))
    }

    /// Without the special tokens that frame a sequence.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.0.encode_fast(text, false).map_err(refusal(text))?.get_ids().to_vec())
    }

    pub fn frame(&self, text: &str, second: Option<&str>) -> Result<Framed> {
        let input: EncodeInput = second.map_or(text.into(), |second| (text, second).into());
        let encoding = self.0.encode(input, true).map_err(refusal(text))?;
        let owners =
            encoding.get_sequence_ids().into_iter().zip(encoding.get_special_tokens_mask());
        let bytes = owners.zip(encoding.get_offsets()).map(|((owner, &special), &(start, end))| {
            (owner == Some(0) && special == 0).then_some(start..end)
        });
        let second = encoding.get_type_ids().iter().position(|&segment| segment > 0);
        let sequence =
            Sequence { tokens: encoding.get_ids().to_vec(), second: second.map(|at| at as u32) };
        Ok(Framed { sequence, bytes: bytes.collect() })
    }

    pub fn mask(&self) -> Option<u32> {
        ["<mask>", "[MASK]"].into_iter().find_map(|name| self.0.token_to_id(name))
    }

    /// Part of a character reads as U+FFFD, and a token that the tokenizer lacks as nothing.
    pub fn decode(&self, tokens: &[u32]) -> String {
        self.0.decode(tokens, false).unwrap_or_default()
    }

    pub fn follows_space(&self, token: u32) -> bool {
        self.0.id_to_token(token).is_some_and(|piece| match self.0.get_model() {
            ModelWrapper::WordPiece(model) => !piece.starts_with(&model.continuing_subword_prefix),
            _ => piece.starts_with(SPACE_MARKERS),
        })
    }

    /// Whether a token is letters, or a bare space marker that letters may follow.
    pub fn is_word_piece(&self, token: u32) -> bool {
        let text = self.decode(&[token]);
        (self.follows_space(token) || !text.is_empty())
            && text.trim_start_matches(' ').chars().all(|c| c.is_alphabetic() || c == '\u{fffd}')
    }

    /// The token's text, if that is all letters.
    pub fn letters(&self, token: u32) -> Option<String> {
        let text = self.decode(&[token]).trim_start().to_owned();
        (!text.is_empty() && text.chars().all(char::is_alphabetic)).then_some(text)
    }

    /// The token's text, if that is all letters and follows a space.
    pub fn whole_word(&self, token: u32) -> Option<String> {
        self.follows_space(token).then(|| self.letters(token)).flatten()
    }
}

fn refusal(text: &str) -> impl FnOnce(tokenizers::Error) -> Error {
    move |cause| Error::Model(format!("cannot tokenise {text:?}: {cause}"))
}
