//! A model's subword tokenizer: a wrapper around the `tokenizers` crate that caches the tokens of
//! each word, and tells the scorers in `decode` which tokens can start or continue a word.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;
use std::sync::OnceLock;

use smallvec::SmallVec;
use tokenizers::{EncodeInput, ModelWrapper, TruncationParams};

use super::framing::Framing;
use crate::error::{Error, ParseContext, Result};
use crate::model::transformer::Sequence;
use crate::text::Word;
use crate::util::frequent_cache::FrequentCache;

/// How SentencePiece and byte-level BPE mark the space before a word.
const SPACE_MARKERS: [char; 2] = ['▁', 'Ġ'];
/// The lowest truncation length, which leaves room for the special tokens around a pair of texts
/// and for some text.
const MIN_POSITIONS: usize = 8;
const CACHED_WORDS: usize = 1 << 17;

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    /// The tokens of each stretch of text between two gaps; see [`last_gap`].
    stretches: FrequentCache<Word, PlacedTokens>,
    /// The tokens of single words after a space.
    words: FrequentCache<Word, WordTokens>,
    framing: Option<Framing>,
    /// Whether a punctuation mark after a word has the tokens that it has alone. The cache then
    /// needs no entry for each word with each mark.
    splits_at_marks: bool,
    /// The text of each token, decoded on first use.
    pieces: Vec<OnceLock<TokenText>>,
}

/// Most words have so few tokens that these need no memory of their own.
type PlacedTokens = SmallVec<[PlacedToken; 2]>;
pub type WordTokens = SmallVec<[u32; 4]>;

/// A token with its byte range in the text.
#[derive(Clone, Copy)]
struct PlacedToken {
    token: u32,
    start: u32,
    end: u32,
}

struct TokenText {
    /// The token's text without leading spaces.
    text: Word,
    follows_space: bool,
    ends_word: bool,
    is_letters: bool,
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
    /// For each token up to the end of the first text, its byte range there; empty for a special one.
    bytes: Vec<Range<u32>>,
}

impl TokenizedText {
    /// The range of tokens that overlap the bytes `span` of the first text. The range is empty if
    /// those tokens were truncated.
    pub fn tokens_of(&self, span: &Range<usize>) -> Range<usize> {
        let inside = |bytes: &Range<u32>| {
            (bytes.start as usize) < span.end && span.start < bytes.end as usize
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
        let [joined, word, mark] = ["a,", "a", ","].map(|text| {
            tokenizer.encode(text, false).map(|one| one.get_ids().to_vec()).unwrap_or_default()
        });
        let is_unigram = matches!(tokenizer.get_model(), ModelWrapper::Unigram(_));
        Ok(Self {
            splits_at_marks: !is_unigram
                && word_end_marker(&tokenizer).is_none()
                && joined == [word, mark].concat(),
            framing: Framing::of(&tokenizer),
            inner: tokenizer,
            stretches: FrequentCache::new(CACHED_WORDS),
            words: FrequentCache::new(CACHED_WORDS),
            pieces,
        })
    }

    /// Tokenises `text` without adding special tokens.
    pub fn encode(&self, text: &str) -> Result<Vec<u32>> {
        let mut tokens = Vec::with_capacity(text.len() / 3 + 4);
        self.encode_onto(text, &mut tokens).map(|()| tokens)
    }

    /// Like [`Self::encode`], but appends to `tokens`.
    pub fn encode_onto(&self, text: &str, tokens: &mut Vec<u32>) -> Result<()> {
        for (_, stretch) in self.stretches(text) {
            tokens.extend(self.tokens_of_stretch(stretch)?.iter().map(|placed| placed.token));
        }
        Ok(())
    }

    /// The tokens of a word or a phrase that follows a space.
    pub fn encode_word(&self, word: &str) -> Result<Cow<'_, WordTokens>> {
        self.words.try_get(word, || Ok(self.encode(&format!(" {word}"))?.as_slice().into()))
    }

    /// The stretches of `text` that can be tokenised separately, each with its byte offset.
    fn stretches<'t>(&self, text: &'t str) -> impl Iterator<Item = (usize, &'t str)> {
        let (bytes, splits_at_marks) = (text.as_bytes(), self.splits_at_marks);
        let is_cut = move |&at: &usize| match bytes[at] {
            b' ' => is_gap(text, at),
            b',' | b'.' | b';' | b':' | b')' => {
                splits_at_marks && bytes[at - 1].is_ascii_alphabetic()
            }
            _ => false,
        };
        let mut start = 0;
        (1..text.len()).filter(is_cut).chain([text.len()]).map(move |end| {
            let start = std::mem::replace(&mut start, end);
            (start, &text[start..end])
        })
    }

    #[inline]
    fn tokens_of_stretch(&self, text: &str) -> Result<Cow<'_, PlacedTokens>> {
        self.stretches.try_get(text, || self.encode_stretch(text))
    }

    /// T5's special tokens are also pieces of its vocabulary, so text that spells one is broken up
    /// with a space.
    fn encode_stretch(&self, text: &str) -> Result<PlacedTokens> {
        let encode = |text: &str| self.inner.encode(text, false).map_err(tokenizer_error(text));
        let (encoding, end) = (encode(text)?, text.len() as u32);
        let is_special = |piece: String| {
            text.contains(&piece) && self.inner.get_added_vocabulary().is_special_token(&piece)
        };
        let tokens = encoding.get_ids().iter().copied();
        if text.contains('<')
            && tokens.clone().filter_map(|id| self.inner.id_to_token(id)).any(is_special)
        {
            let broken = encode(&text.replace('<', "< "))?;
            return Ok(broken
                .get_ids()
                .iter()
                .map(|&token| PlacedToken { token, start: 0, end })
                .collect());
        }
        let placed = |(token, &(start, end)): (u32, &(usize, usize))| PlacedToken {
            token,
            start: start as u32,
            end: end as u32,
        };
        Ok(tokens.zip(encoding.get_offsets()).map(placed).collect())
    }

    /// Tokenises a text or a pair of texts as an encoder's input, with special tokens.
    pub fn frame(&self, text: &str, second: Option<&str>) -> Result<TokenizedText> {
        let Some(Framing { single, pair, first_segment_end }) = &self.framing else {
            return self.frame_whole(text, second);
        };
        let (opening, capacity) =
            (if second.is_some() { &pair[0] } else { &single[0] }, text.len() / 3 + 8);
        let (mut tokens, mut bytes) = (Vec::with_capacity(capacity), Vec::with_capacity(capacity));
        tokens.extend(opening);
        bytes.resize(tokens.len(), 0..0);
        for (offset, stretch) in self.stretches(text) {
            for &PlacedToken { token, start, end } in self.tokens_of_stretch(stretch)?.iter() {
                tokens.push(token);
                bytes.push(offset as u32 + start..offset as u32 + end);
            }
        }
        let second_segment = second.and(*first_segment_end).map(|end| (tokens.len() + end) as u32);
        if let Some(second) = second {
            tokens.extend(&pair[1]);
            self.encode_onto(second, &mut tokens)?;
        }
        tokens.extend(if second.is_some() { &pair[2] } else { &single[1] });
        if self.inner.get_truncation().is_some_and(|limit| tokens.len() >= limit.max_length) {
            return self.frame_whole(text, second);
        }
        Ok(TokenizedText { sequence: Sequence { tokens, second_segment }, bytes })
    }

    /// Like [`Self::frame`], but far slower, since nothing is cached. It can truncate.
    fn frame_whole(&self, text: &str, second: Option<&str>) -> Result<TokenizedText> {
        let input: EncodeInput = second.map_or(text.into(), |second| (text, second).into());
        let encoding = self.inner.encode(input, true).map_err(tokenizer_error(text))?;
        let origins =
            encoding.get_sequence_ids().into_iter().zip(encoding.get_special_tokens_mask());
        let bytes =
            origins.zip(encoding.get_offsets()).map(|((text_index, &special), &(start, end))| {
                if text_index == Some(0) && special == 0 { start as u32..end as u32 } else { 0..0 }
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
    fn decode(&self, tokens: &[u32]) -> String {
        self.inner.decode(tokens, false).unwrap_or_default()
    }

    fn piece(&self, token: u32) -> Option<&TokenText> {
        let follows_space = |piece: String| match self.inner.get_model() {
            ModelWrapper::WordPiece(model) => !piece.starts_with(&model.continuing_subword_prefix),
            _ => piece.starts_with(SPACE_MARKERS),
        };
        Some(self.pieces.get(token as usize)?.get_or_init(|| {
            let text = Word::new(self.decode(&[token]).trim_start_matches(' '));
            let piece = self.inner.id_to_token(token);
            let marked = piece.as_ref().zip(word_end_marker(&self.inner));
            TokenText {
                ends_word: marked.is_some_and(|(piece, marker)| piece.ends_with(marker)),
                follows_space: piece.is_some_and(follows_space),
                is_letters: !text.is_empty() && text.chars().all(char::is_alphabetic),
                text,
            }
        }))
    }

    /// The text of a word's tokens, without spaces around it.
    pub fn decode_word(&self, tokens: &[u32]) -> Word {
        match tokens {
            &[only] => self.piece(only).map(|piece| piece.text.trim().into()).unwrap_or_default(),
            _ => self.decode(tokens).trim().into(),
        }
    }

    pub fn follows_space(&self, token: u32) -> bool {
        self.piece(token).is_some_and(|piece| piece.follows_space)
    }

    /// Whether the token is marked as the last of a word. Only fairseq's BPE has such marks, and it
    /// has none for the first.
    pub fn ends_word(&self, token: u32) -> bool {
        self.piece(token).is_some_and(|piece| piece.ends_word)
    }

    pub fn is_hyphen(&self, token: u32) -> bool {
        self.piece(token).is_some_and(|piece| piece.text == "-")
    }

    /// Whether a token is letters, or a bare space marker that letters may follow.
    pub fn is_word_piece(&self, token: u32) -> bool {
        self.piece(token).is_some_and(|TokenText { text, follows_space, is_letters, .. }| {
            *is_letters
                || (*follows_space || !text.is_empty())
                    && text.chars().all(|c| c.is_alphabetic() || c == '\u{fffd}')
        })
    }

    /// The token's text, if that is all letters and follows a space.
    pub fn whole_word(&self, token: u32) -> Option<&str> {
        let TokenText { text, follows_space, is_letters, .. } = self.piece(token)?;
        (*follows_space && *is_letters).then_some(text)
    }
}

fn word_end_marker(tokenizer: &tokenizers::Tokenizer) -> Option<&str> {
    let ModelWrapper::BPE(model) = tokenizer.get_model() else { return None };
    model.end_of_word_suffix.as_deref().filter(|marker| !marker.is_empty())
}

fn tokenizer_error(text: &str) -> impl FnOnce(tokenizers::Error) -> Error {
    move |cause| Error::Model(format!("cannot tokenise {text:?}: {cause}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    fn tiny(model: &str) -> super::Tokenizer {
        let path =
            format!("{}/tests/fixtures/models/{model}/tokenizer.json", env!("CARGO_MANIFEST_DIR"));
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
        fn word_by_word_gives_the_tokens_of_the_whole(text in "(the|a|é|'s|[.,;:)\"\t1]|<b>| | | |\u{a0}){0,14}") {
            for model in ["tiny-t5", "tiny-bart", "tiny-bert"] {
                let tokenizer = tiny(model);
                let whole = tokenizer.inner.encode(text.as_str(), false).unwrap();
                prop_assert_eq!(tokenizer.encode(&text).unwrap(), whole.get_ids());
            }
        }

        #[test]
        fn word_by_word_gives_the_frame_of_the_whole(
            before in "(the|a|é|'s|[.,\"\t1]|<b>| | | |\u{a0}){0,9}",
            word in "(old|é|Łódź|x y|-){1,3}",
            after in "(the|é|[.,1]| | ){0,5}",
            is_pair: bool,
        ) {
            let text = format!("{before}{word}{after}");
            let (second, span) = (is_pair.then_some(after.as_str()), before.len()..before.len() + word.len());
            for model in ["tiny-roberta", "tiny-bert"] {
                let tokenizer = tiny(model);
                prop_assert!(tokenizer.framing.is_some());
                let ours = tokenizer.frame(&text, second).unwrap();
                let whole = tokenizer.frame_whole(&text, second).unwrap();
                prop_assert_eq!(ours.tokens_of(&span), whole.tokens_of(&span));
                prop_assert_eq!(ours.sequence.tokens, whole.sequence.tokens);
                prop_assert_eq!(ours.sequence.second_segment, whole.sequence.second_segment);
            }
        }
    }
}
