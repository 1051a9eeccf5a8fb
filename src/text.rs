//! Sentences, tokens and parts of speech, which every stage passes on, and the small string
//! functions that go with them. Nothing here depends on the language; English is in `lang::en`.

use std::ops::Range;

use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};

/// A short string. Up to 24 bytes are stored inline, so most words need no allocation.
pub type Word = CompactString;

/// The parts of speech that take substitutes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Pos {
    Noun,
    Verb,
    Adjective,
    Adverb,
}

impl Pos {
    pub const ALL: [Self; 4] = [Self::Noun, Self::Verb, Self::Adjective, Self::Adverb];

    /// WordNet's letter for the part of speech, which the output tables use too.
    pub fn letter(self) -> &'static str {
        ["n", "v", "a", "r"][self as usize]
    }

    pub fn from_letter(letter: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|pos| pos.letter() == letter)
    }

    /// Like [`Self::from_name`], but an unknown name is a usage error.
    pub fn parse(name: &str) -> Result<Self> {
        Self::from_name(name)
            .ok_or_else(|| Error::Usage(format!("pos {name:?} is not n, v, a or r")))
    }

    /// Reads WordNet's letter in either case, CoInCo's J for adjectives, or a universal tag.
    pub fn from_name(name: &str) -> Option<Self> {
        Self::from_upos(&name.to_uppercase())
            .or(Self::from_letter(&name.to_lowercase().replace('j', "a")))
    }

    /// Reads a Universal Dependencies tag. Names and auxiliaries give `None`.
    pub fn from_upos(upos: &str) -> Option<Self> {
        match upos {
            "NOUN" => Some(Self::Noun),
            "VERB" => Some(Self::Verb),
            "ADJ" => Some(Self::Adjective),
            "ADV" => Some(Self::Adverb),
            _ => None,
        }
    }
}

/// A word or punctuation mark with its annotation. The fields are named as CoNLL-U's columns are.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Token {
    /// The token's bytes in the sentence's text. The words of a CoNLL-U contraction that do not
    /// spell it ("du" = "de" + "le") share the contraction's span.
    pub span: Range<usize>,
    pub in_record: RecordSpan,
    pub form: Word,
    pub lemma: Word,
    /// The universal part-of-speech tag.
    pub upos: Word,
    /// The language's own tag: for English, the Penn Treebank's.
    pub xpos: Word,
    /// The position of the head, from 1; 0 for the root and for a token with no parse.
    pub head: u32,
    /// The dependency relation to the head.
    pub deprel: Word,
}

/// A stretch of a record's text as it was given. A record has at most 16 MiB.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct RecordSpan {
    /// The start and the exclusive end, in UTF-8 bytes and in code points.
    pub bytes: [u32; 2],
    pub chars: [u32; 2],
}

impl RecordSpan {
    pub fn byte_range(self) -> Range<usize> {
        self.bytes[0] as usize..self.bytes[1] as usize
    }
}

/// Converts a text's byte offsets to code points. It counts from the offset that it was last asked
/// about, so a pass through the text takes linear time.
pub struct CharOffsets<'a> {
    text: &'a str,
    byte: usize,
    chars: usize,
}

impl<'a> CharOffsets<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, byte: 0, chars: 0 }
    }

    pub fn at(&mut self, byte: usize) -> usize {
        let between = self.text[byte.min(self.byte)..byte.max(self.byte)].chars().count();
        self.chars = if byte < self.byte { self.chars - between } else { self.chars + between };
        self.byte = byte;
        self.chars
    }

    pub fn span(&mut self, Range { start, end }: Range<usize>) -> RecordSpan {
        let chars = [start, end].map(|byte| self.at(byte) as u32);
        RecordSpan { bytes: [start as u32, end as u32], chars }
    }
}

impl Token {
    /// The index of the head in the sentence's tokens.
    pub fn head_index(&self) -> Option<usize> {
        (self.head as usize).checked_sub(1)
    }

    /// The relation without its subtype: `obl` for `obl:agent`.
    pub fn base_deprel(&self) -> &str {
        let colon = self.deprel.bytes().position(|byte| byte == b':');
        colon.map_or(&self.deprel, |at| &self.deprel[..at])
    }
}

/// An annotated sentence, and where in the corpus it came from.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sentence {
    pub id: i64,
    /// A hash of the record's own id and of `text`, which stays the same when the record moves.
    pub key: i64,
    pub document_id: i64,
    /// The name of the input file.
    pub source: Word,
    pub record_id: i64,
    /// The value of the id field of the input record that holds the sentence.
    pub record: Option<Word>,
    /// The line of the input file on which the sentence starts, from 1.
    pub line: u64,
    pub text: String,
    pub tokens: Vec<Token>,
}

impl Sentence {
    /// The tokens that depend on the one at `index`.
    pub fn dependents(&self, index: usize) -> impl Iterator<Item = &Token> {
        self.tokens.iter().filter(move |token| token.head_index() == Some(index))
    }
}

/// The spelling under which a word is looked up in every resource: Unicode NFC, lowercase, with
/// straight quotes and plain hyphens, and with no ligatures or invisible characters.
pub fn lookup_form(word: &str) -> Word {
    if word.is_ascii() {
        let mut word = Word::new(word);
        word.make_ascii_lowercase();
        return word;
    }
    plain_form(word).chars().flat_map(char::to_lowercase).collect()
}

/// Like [`lookup_form`], but keeps the case.
pub fn plain_form(word: &str) -> Word {
    match word.is_ascii() {
        true => word.into(),
        false => plain_letters(word).nfc().map(plain_punctuation).collect(),
    }
}

/// `word` without the characters that only typesetting put there: "ﬁne" is "fine". A word that has
/// nothing else stays as it is.
pub fn plain_letters(word: &str) -> Word {
    let mut plain = Word::default();
    for c in word.chars().filter(|&c| !is_invisible(c)) {
        match c {
            'ﬀ'..='ﬆ' => plain.extend(std::iter::once(c).nfkc()),
            _ => plain.push(c),
        }
    }
    if plain.is_empty() { word.into() } else { plain }
}

/// Whether `c` is a soft hyphen, or a space or joiner of no width.
pub fn is_invisible(c: char) -> bool {
    matches!(c, '\u{ad}' | '\u{200b}'..='\u{200d}' | '\u{2060}' | '\u{feff}')
}

/// The ASCII character that a typographic quote or hyphen stands for.
pub fn plain_punctuation(c: char) -> char {
    match c {
        '‘' | '’' | 'ʼ' | '´' => '\'',
        '“' | '”' | '„' => '"',
        '\u{2010}' | '\u{2011}' => '-',
        _ => c,
    }
}

/// Whether `word` is among the space-separated words of `list`.
pub fn is_listed(list: &str, word: &str) -> bool {
    let is_edge = |at: usize| list.as_bytes().get(at).is_none_or(|&byte| byte == b' ');
    let is_whole = |at: usize| is_edge(at.wrapping_sub(1)) && is_edge(at + word.len());
    // Most words are not in the list at all, which one vectorised search shows.
    list.contains(word)
        && !word.contains(' ')
        && list.match_indices(word).any(|(at, _)| is_whole(at))
}

pub fn is_capitalized(word: &str) -> bool {
    word.starts_with(char::is_uppercase)
}

/// Capitalises a lowercase `word` as `example` is: all letters, the first letter, or none.
pub fn match_case(word: &str, example: &str) -> String {
    if example.chars().nth(1).is_some() && example.chars().all(|c| !c.is_lowercase()) {
        return word.to_uppercase();
    }
    let mut letters = word.chars();
    match letters.next() {
        Some(first) if is_capitalized(example) => first.to_uppercase().chain(letters).collect(),
        _ => word.to_owned(),
    }
}

/// Converts a range of characters of `text` to a range of bytes. `None` if the range is empty, is
/// out of bounds, or has white space at either end.
pub fn bytes_of(text: &str, characters: Range<usize>) -> Option<Range<usize>> {
    let byte = |at| text.char_indices().map(|(byte, _)| byte).chain([text.len()]).nth(at);
    let span = byte(characters.start)?..byte(characters.end)?;
    text.get(span.clone()).filter(|word| !word.is_empty() && word.trim() == *word).map(|_| span)
}

/// Whether both ends of `span` are at word boundaries, rather than between two letters or digits.
pub fn is_between_words(text: &str, span: &Range<usize>) -> bool {
    let splits_word = |at| {
        text[..at].ends_with(char::is_alphanumeric) && text[at..].starts_with(char::is_alphanumeric)
    };
    !splits_word(span.start) && !splits_word(span.end)
}

/// A non-negative id, the same in every run, for something found at `place` within `parent`.
pub fn stable_id(parent: &[u8], place: [u64; 2]) -> i64 {
    let seed = xxhash_rust::xxh3::xxh3_64(parent);
    (xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::bytes_of(&place), seed) >> 1) as i64
}

/// Formats a number for display: to three significant digits, or from 1000 on as a whole number.
pub fn brief_number(value: f32) -> String {
    match format!("{value:.2e}").parse::<f32>() {
        _ if value.abs() >= 1e3 => format!("{value:.0}"),
        Ok(small) if small != 0.0 && small.abs() < 1e-3 => format!("{small:e}"),
        rounded => rounded.unwrap_or(value).to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spelling_variants_share_a_lookup_form() {
        assert_eq!(lookup_form("Cafe\u{301}"), "café");
        assert_eq!(lookup_form("DON’T"), "don't");
        assert_eq!(lookup_form("Of\u{ad}ﬁ\u{200b}ce"), "office");
    }

    #[test]
    fn case_follows_the_example() {
        assert_eq!(match_case("élan", "Verve"), "Élan");
        assert_eq!(match_case("more vivid", "BRIGHTER"), "MORE VIVID");
        assert_eq!(match_case("vivid", "bright"), "vivid");
    }
}
