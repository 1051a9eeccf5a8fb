//! The properties of a word that do not depend on its context, as numbers from which the tagger and
//! the parser build their features. Changing how any is computed needs a new model.

use rustc_hash::FxHashMap;

use crate::lang::en::Inflection;
use crate::lexicon::Lexicon;
use crate::text::{Pos, Word, lookup_form, plain_letters, plain_punctuation};

/// The ambiguity class of each frequent training word: a hash of the set of tags that it takes. The
/// key is the word's [`WordInfo::lower`].
pub type TagClasses = FxHashMap<u32, u32>;

/// Hashes and codes of a word's properties. All zeros stand for a position outside the sentence.
#[derive(Clone, Copy, Default)]
pub struct WordInfo {
    /// The lowercase word, with every digit as 0.
    pub lower: u32,
    pub shape: u32,
    pub prefixes: [u32; 3],
    pub suffixes: [u32; 4],
    /// The parts of speech in which WordNet has the word, as a lemma or inflected.
    pub lexicon_class: u32,
    /// The most frequent part of speech by WordNet's counts, times 8, plus the second if it has
    /// over a fifth of that count. Parts of speech are numbered from 1 here.
    pub likeliest_pos: u32,
    /// The inflections that the word can be, which no suffix shows for "ate" or "mice".
    pub inflections: u32,
    /// The word's value in [`TagClasses`], or 1 for a rare word.
    pub tag_class: u32,
}

pub fn hash(bytes: &[u8]) -> u32 {
    xxhash_rust::xxh3::xxh3_64(bytes) as u32
}

impl WordInfo {
    pub fn new(form: &str, lexicon: &Lexicon, tag_classes: &TagClasses) -> Self {
        let plain = lookup_form(form);
        let word: Word = plain.chars().map(|c| if c.is_ascii_digit() { '0' } else { c }).collect();
        let bytes = word.as_bytes();
        let (mut lexicon_class, mut inflections) = (0, 0);
        let mut counts = Pos::ALL.map(|pos| {
            let own = lexicon.entry(&plain, pos);
            let base = lexicon.bases(&plain, pos).max_by_key(|entry| entry.count());
            let own_kind = own.map_or(0, |entry| 1 + u32::from(entry.is_common()));
            lexicon_class = lexicon_class * 8 + own_kind * 2 + u32::from(base.is_some());
            if let Some(base) = base {
                let inflection = lexicon.inflection_of(&plain, &base.lemma, pos, "");
                let is_also_participle =
                    lexicon.inflect(&base.lemma, pos, Inflection::Participle) == plain;
                inflections =
                    inflections * 32 + inflection as u32 * 2 + u32::from(is_also_participle);
            }
            let count: u32 = own.iter().chain(&base).map(|entry| entry.count() + 1).sum();
            (count, pos as u32 + 1)
        });
        counts.sort_unstable();
        let [.., (second_count, second_pos), (first_count, first_pos)] = counts;
        let runner_up = if second_count * 5 > first_count { second_pos } else { 0 };
        let lower = hash(bytes);
        Self {
            lower,
            shape: hash(shape(form).as_bytes()),
            prefixes: [1, 2, 3].map(|length| hash(&bytes[..bytes.len().min(length)])),
            suffixes: [1, 2, 3, 4].map(|length| hash(&bytes[bytes.len().saturating_sub(length)..])),
            lexicon_class,
            inflections,
            likeliest_pos: if first_count == 0 { 0 } else { first_pos * 8 + runner_up },
            tag_class: tag_classes.get(&lower).copied().unwrap_or(1),
        }
    }

    /// Whether WordNet's counts make the word a verb more often than anything else.
    pub fn is_usually_verb(&self) -> bool {
        self.likeliest_pos / 8 == Pos::Verb as u32 + 1
    }
}

/// The kinds of character in a word, with runs cut to two: `Xxx` for "Paris".
fn shape(form: &str) -> Word {
    let mut shape = Word::default();
    let mut last = ['\0'; 2];
    for c in
        plain_letters(form).chars().filter(|&c| !unicode_normalization::char::is_combining_mark(c))
    {
        let kind = match c {
            _ if c.is_uppercase() => 'X',
            _ if c.is_alphabetic() => 'x',
            _ if c.is_numeric() => 'd',
            _ => plain_punctuation(c),
        };
        if last != [kind; 2] {
            shape.push(kind);
        }
        last = [last[1], kind];
    }
    shape
}
