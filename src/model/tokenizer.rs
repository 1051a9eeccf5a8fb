//! A model's subword tokenizer.

use std::path::Path;

use crate::error::{Blame, Error, Result};

/// How SentencePiece and byte-level BPE mark the space before a word.
const SPACE_MARKERS: [char; 2] = ['▁', 'Ġ'];

pub struct Tokenizer(tokenizers::Tokenizer);

impl Tokenizer {
    pub fn read(path: &Path) -> Result<Self> {
        let mut tokenizer = tokenizers::Tokenizer::from_file(path).blame(path)?;
        tokenizer.with_truncation(None).blame(path)?.with_padding(None);
        // Text that spells a special token is text.
        tokenizer.set_encode_special_tokens(true);
        Ok(Self(tokenizer))
    }

    /// Without the special tokens that frame a sequence.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let encoding = self
            .0
            .encode_fast(text, false)
            .map_err(|cause| Error::Model(format!("cannot tokenise {text:?}: {cause}")))?;
        Ok(encoding.get_ids().to_vec())
    }

    /// Part of a character reads as U+FFFD, and a token that the tokenizer lacks as nothing.
    pub fn decode(&self, tokens: &[u32]) -> String {
        self.0.decode(tokens, false).unwrap_or_default()
    }

    pub fn follows_space(&self, token: u32) -> bool {
        self.0.id_to_token(token).is_some_and(|piece| piece.starts_with(SPACE_MARKERS))
    }

    /// Whether a token is letters, or a bare space marker that letters may follow.
    pub fn is_word_piece(&self, token: u32) -> bool {
        let text = self.decode(&[token]);
        (self.follows_space(token) || !text.is_empty())
            && text.trim_start_matches(' ').chars().all(|c| c.is_alphabetic() || c == '\u{fffd}')
    }
}
