//! What the tagger and the parser know about a word before they see its context.

use rustc_hash::FxHashMap;

use crate::lexicon::{Inflection, Lexicon};
use crate::text::{Pos, Word, lookup_form};

/// For each frequent training word, by its `WordInfo::lower`, a hash of the tags it takes.
pub type TagClasses = FxHashMap<u32, u32>;

/// Hashes of a word's properties. All zero stands for the space beyond the sentence.
#[derive(Clone, Copy, Default)]
pub struct WordInfo {
    pub lower: u32,
    pub shape: u32,
    pub prefixes: [u32; 3],
    pub suffixes: [u32; 4],
    /// The parts of speech in which WordNet has the word, as a lemma or inflected.
    pub lexicon_class: u32,
    /// The two parts of speech that WordNet's counts favour.
    pub lexicon_favourites: u32,
    /// The inflections that the word can be, which no suffix shows for "ate" or "mice".
    pub inflections: u32,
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
            (own.iter().chain(&base).map(|entry| entry.count() + 1).sum::<u32>(), pos as u32 + 1)
        });
        counts.sort_unstable();
        let [.., second, first] = counts;
        let runner_up = if second.0 * 5 > first.0 { second.1 } else { 0 };
        let lower = hash(bytes);
        Self {
            lower,
            shape: hash(shape(form).as_bytes()),
            prefixes: [1, 2, 3].map(|length| hash(&bytes[..bytes.len().min(length)])),
            suffixes: [1, 2, 3, 4].map(|length| hash(&bytes[bytes.len().saturating_sub(length)..])),
            lexicon_class,
            inflections,
            lexicon_favourites: if first.0 == 0 { 0 } else { first.1 * 8 + runner_up },
            tag_class: tag_classes.get(&lower).copied().unwrap_or(1),
        }
    }
}

/// The kinds of character in a word, with runs cut to two: `Xxx` for "Paris".
fn shape(form: &str) -> Word {
    let mut shape = Word::default();
    let mut last = ['\0'; 2];
    for c in form.chars().filter(|&c| !unicode_normalization::char::is_combining_mark(c)) {
        let kind = match c {
            _ if c.is_uppercase() => 'X',
            _ if c.is_alphabetic() => 'x',
            _ if c.is_numeric() => 'd',
            _ => crate::text::plain_punctuation(c),
        };
        if last != [kind; 2] {
            shape.push(kind);
        }
        last = [last[1], kind];
    }
    shape
}
