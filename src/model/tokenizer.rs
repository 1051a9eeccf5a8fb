//! A model's subword tokenizer.

use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use tokenizers::{EncodeInput, ModelWrapper, TruncationParams};

use super::transformer::Sequence;
use crate::error::{Error, ParseContext, Result};
use crate::text::Word;
use crate::util::cache::Cache;

/// How SentencePiece and byte-level BPE mark the space before a word.
const SPACE_MARKERS: [char; 2] = ['▁', 'Ġ'];
/// Room for the special tokens around a pair, and for some text.
const LEAST_POSITIONS: usize = 8;
const CACHED_WORDS: usize = 1 << 16;

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// The tokens of the text from one gap to the next.
    words: Cache<Word, Vec<u32>>,
    /// By token, worked out when first needed.
    pieces: Vec<OnceLock<Piece>>,
}

struct Piece {
    /// Without the spaces before it.
    text: Word,
    follows_space: bool,
}

/// Where the last single space between two words of `text` is. The tokenizers of all supported
/// models treat the text before it and the text from it on apart.
pub fn last_gap(text: &str) -> Option<usize> {
    text.rmatch_indices(' ').map(|(at, _)| at).find(|&at| is_gap(text, at))
}

fn is_gap(text: &str, space: usize) -> bool {
    let is_visible = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_graphic);
    is_visible(space.wrapping_sub(1)) && is_visible(space + 1)
}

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
        let mut tokenizer = tokenizers::Tokenizer::from_file(path).or_invalid(path)?;
        let truncation = max_tokens.map(|most| TruncationParams {
            max_length: most.max(LEAST_POSITIONS),
            ..Default::default()
        });
        tokenizer.with_truncation(truncation).or_invalid(path)?.with_padding(None);
        // Text that spells a special token is text.
        tokenizer.set_encode_special_tokens(true);
        let pieces = (0..tokenizer.get_vocab_size(true)).map(|_| OnceLock::new()).collect();
        Ok(Self { inner: tokenizer, words: Cache::new(CACHED_WORDS), pieces })
    }

    /// Without the special tokens that frame a sequence.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let gaps = text.match_indices(' ').map(|(at, _)| at).filter(|&at| is_gap(text, at));
        let (mut tokens, mut start) = (Vec::new(), 0);
        for end in gaps.chain([text.len()]) {
            let word = &text[std::mem::replace(&mut start, end)..end];
            tokens.extend(self.words.try_get(word.into(), || self.encode_word(word))?.iter());
        }
        Ok(tokens)
    }

    /// T5's special tokens are pieces of its vocabulary too, so text that spells one is broken up.
    fn encode_word(&self, word: &str) -> Result<Vec<u32>> {
        let encode = |word: &str| self.inner.encode_fast(word, false).map_err(refusal(word));
        let mut encoding = encode(word)?;
        let is_special = |piece: String| {
            word.contains(&piece) && self.inner.get_added_vocabulary().is_special_token(&piece)
        };
        if word.contains('<')
            && encoding
                .get_ids()
                .iter()
                .filter_map(|&id| self.inner.id_to_token(id))
                .any(is_special)
        {
            encoding = encode(&word.replace('<', "< "))?;
        }
        Ok(encoding.get_ids().to_vec())
    }

    pub fn frame(&self, text: &str, second: Option<&str>) -> Result<Framed> {
        let input: EncodeInput = second.map_or(text.into(), |second| (text, second).into());
        let encoding = self.inner.encode(input, true).map_err(refusal(text))?;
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
        ["<mask>", "[MASK]"].into_iter().find_map(|name| self.inner.token_to_id(name))
    }

    /// Part of a character reads as U+FFFD, and a token that the tokenizer lacks as nothing.
    pub fn decode(&self, tokens: &[u32]) -> String {
        self.inner.decode(tokens, false).unwrap_or_default()
    }

    fn piece(&self, token: u32) -> Option<&Piece> {
        let follows_space = |piece: String| match self.inner.get_model() {
            ModelWrapper::WordPiece(model) => !piece.starts_with(&model.continuing_subword_prefix),
            _ => piece.starts_with(SPACE_MARKERS),
        };
        Some(self.pieces.get(token as usize)?.get_or_init(|| Piece {
            text: self.decode(&[token]).trim_start_matches(' ').into(),
            follows_space: self.inner.id_to_token(token).is_some_and(follows_space),
        }))
    }

    pub fn follows_space(&self, token: u32) -> bool {
        self.piece(token).is_some_and(|piece| piece.follows_space)
    }

    pub fn is_hyphen(&self, token: u32) -> bool {
        self.piece(token).is_some_and(|piece| piece.text == "-")
    }

    /// Whether a token is letters, or a bare space marker that letters may follow.
    pub fn is_word_piece(&self, token: u32) -> bool {
        self.piece(token).is_some_and(|Piece { text, follows_space }| {
            (*follows_space || !text.is_empty())
                && text.chars().all(|c| c.is_alphabetic() || c == '\u{fffd}')
        })
    }

    /// The token's text, if that is all letters and follows a space.
    pub fn whole_word(&self, token: u32) -> Option<&str> {
        let Piece { text, follows_space } = self.piece(token)?;
        (*follows_space && !text.is_empty() && text.chars().all(char::is_alphabetic))
            .then_some(text)
    }
}

fn refusal(text: &str) -> impl FnOnce(tokenizers::Error) -> Error {
    move |cause| Error::Model(format!("cannot tokenise {text:?}: {cause}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn tiny(model: &str) -> super::Tokenizer {
        let path = format!("{}/tests/fixtures/{model}/tokenizer.json", env!("CARGO_MANIFEST_DIR"));
        super::Tokenizer::read(path.as_ref(), None).unwrap()
    }

    #[test]
    fn text_that_spells_a_special_token_stays_text() {
        for (model, special) in [
            ("tiny-t5", "</s>"),
            ("tiny-bart", "</s>"),
            ("tiny-roberta", "<mask>"),
            ("tiny-bert", "[MASK]"),
        ] {
            let (tokenizer, text) = (tiny(model), format!("a {special} b{special}"));
            let id = tokenizer.inner.token_to_id(special).unwrap();
            assert!(!tokenizer.encode(&text).unwrap().contains(&id), "{model}");
            assert!(
                !special.to_lowercase().contains("mask")
                    || !tokenizer.frame(&text, None).unwrap().sequence.tokens.contains(&id)
            );
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(60))]

        #[test]
        fn word_by_word_gives_the_tokens_of_the_whole(text in "(the|a|é|'s|[.,\"\t1]|<b>| | | |\u{a0}){0,14}") {
            for model in ["tiny-t5", "tiny-bart", "tiny-bert"] {
                let tokenizer = tiny(model);
                let whole = tokenizer.inner.encode(text.as_str(), false).unwrap();
                prop_assert_eq!(tokenizer.encode(&text).unwrap(), whole.get_ids());
            }
        }
    }
}
