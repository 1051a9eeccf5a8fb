//! A model's subword tokenizer: a wrapper around the `tokenizers` crate that caches the tokens of
//! each word, and tells the scorers in `decode` which tokens can start or continue a word.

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
/// The lowest truncation length, which leaves room for the special tokens around a pair of texts
/// and for some text.
const MIN_POSITIONS: usize = 8;
const CACHED_WORDS: usize = 1 << 16;

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// The tokens of each stretch of text between two gaps; see [`last_gap`].
    words: Cache<Word, Vec<u32>>,
    /// The text of each token, decoded on first use.
    pieces: Vec<OnceLock<TokenText>>,
}

struct TokenText {
    /// The token's text without leading spaces.
    text: Word,
    follows_space: bool,
}

/// Returns the byte offset of the last gap in `text`. A gap is a single space between two visible
/// ASCII characters. The tokenizers of all supported models split at a gap, so the text before it
/// and the text from it on can be tokenised separately.
pub fn last_gap(text: &str) -> Option<usize> {
    text.rmatch_indices(' ').map(|(at, _)| at).find(|&at| is_gap(text, at))
}

fn is_gap(text: &str, space: usize) -> bool {
    let is_visible = |at: usize| text.as_bytes().get(at).is_some_and(u8::is_ascii_graphic);
    is_visible(space.wrapping_sub(1)) && is_visible(space + 1)
}

/// One text or a pair of texts, tokenised with the model's special tokens around them.
pub struct TokenizedText {
    pub sequence: Sequence,
    /// For each token, its byte range in the first text; `None` if it is not from that text.
    bytes: Vec<Option<Range<usize>>>,
}

impl TokenizedText {
    /// The range of tokens that overlap the bytes `span` of the first text. The range is empty if
    /// those tokens were truncated.
    pub fn tokens_of(&self, span: &Range<usize>) -> Range<usize> {
        let inside = |bytes: &Option<Range<usize>>| {
            bytes.as_ref().is_some_and(|bytes| bytes.start < span.end && span.start < bytes.end)
        };
        let first = self.bytes.iter().position(inside);
        first.zip(self.bytes.iter().rposition(inside)).map_or(0..0, |(first, last)| first..last + 1)
    }
}

impl Tokenizer {
    /// Reads a `tokenizer.json`. Input of more than `max_tokens` tokens will be truncated at its
    /// end.
    pub fn read(path: &Path, max_tokens: Option<usize>) -> Result<Self> {
        let mut tokenizer = tokenizers::Tokenizer::from_file(path).or_invalid(path)?;
        let truncation = max_tokens.map(|max| TruncationParams {
            max_length: max.max(MIN_POSITIONS),
            ..Default::default()
        });
        tokenizer.with_truncation(truncation).or_invalid(path)?.with_padding(None);
        // Input that spells a special token, such as `</s>`, is treated as ordinary text.
        tokenizer.set_encode_special_tokens(true);
        let pieces = (0..tokenizer.get_vocab_size(true)).map(|_| OnceLock::new()).collect();
        Ok(Self { inner: tokenizer, words: Cache::new(CACHED_WORDS), pieces })
    }

    /// Tokenises `text` without adding special tokens.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let gaps = text.match_indices(' ').map(|(at, _)| at).filter(|&at| is_gap(text, at));
        let (mut tokens, mut start) = (Vec::new(), 0);
        for end in gaps.chain([text.len()]) {
            let word = &text[std::mem::replace(&mut start, end)..end];
            tokens.extend(self.words.try_get(word.into(), || self.encode_word(word))?.iter());
        }
        Ok(tokens)
    }

    /// T5's special tokens are also pieces of its vocabulary, so text that spells one is broken up
    /// with a space.
    fn encode_word(&self, word: &str) -> Result<Vec<u32>> {
        let encode =
            |word: &str| self.inner.encode_fast(word, false).map_err(tokenizer_error(word));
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

    /// Tokenises a text or a pair of texts as an encoder's input, with special tokens.
    pub fn frame(&self, text: &str, second: Option<&str>) -> Result<TokenizedText> {
        let input: EncodeInput = second.map_or(text.into(), |second| (text, second).into());
        let encoding = self.inner.encode(input, true).map_err(tokenizer_error(text))?;
        let origins =
            encoding.get_sequence_ids().into_iter().zip(encoding.get_special_tokens_mask());
        let bytes =
            origins.zip(encoding.get_offsets()).map(|((text_index, &special), &(start, end))| {
                (text_index == Some(0) && special == 0).then_some(start..end)
            });
        let second = encoding.get_type_ids().iter().position(|&segment| segment > 0);
        let sequence = Sequence {
            tokens: encoding.get_ids().to_vec(),
            second_segment: second.map(|at| at as u32),
        };
        Ok(TokenizedText { sequence, bytes: bytes.collect() })
    }

    /// The id of the mask token, if the vocabulary has one.
    pub fn mask(&self) -> Option<u32> {
        ["<mask>", "[MASK]"].into_iter().find_map(|name| self.inner.token_to_id(name))
    }

    /// Turns tokens back into text. An incomplete character becomes U+FFFD, and an unknown token is
    /// left out.
    pub fn decode(&self, tokens: &[u32]) -> String {
        self.inner.decode(tokens, false).unwrap_or_default()
    }

    fn piece(&self, token: u32) -> Option<&TokenText> {
        let follows_space = |piece: String| match self.inner.get_model() {
            ModelWrapper::WordPiece(model) => !piece.starts_with(&model.continuing_subword_prefix),
            _ => piece.starts_with(SPACE_MARKERS),
        };
        Some(self.pieces.get(token as usize)?.get_or_init(|| TokenText {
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
        self.piece(token).is_some_and(|TokenText { text, follows_space }| {
            (*follows_space || !text.is_empty())
                && text.chars().all(|c| c.is_alphabetic() || c == '\u{fffd}')
        })
    }

    /// The token's text, if that is all letters and follows a space.
    pub fn whole_word(&self, token: u32) -> Option<&str> {
        let TokenText { text, follows_space } = self.piece(token)?;
        (*follows_space && !text.is_empty() && text.chars().all(char::is_alphabetic))
            .then_some(text)
    }
}

fn tokenizer_error(text: &str) -> impl FnOnce(tokenizers::Error) -> Error {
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
