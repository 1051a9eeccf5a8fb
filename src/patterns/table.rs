//! The embedded table of word patterns, `assets/patterns.bin`, and lookups in it. Words are in
//! their lookup form.

use std::path::Path;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::frame::Frame;
use super::spellings::Spellings;
use crate::error::Result;
use crate::store::io::Format;
use crate::text::{Pos, Word};

const FORMAT: Format = Format { tag: b"patern", name: "word patterns", version: 1 };
pub(super) static EMBEDDED: &[u8] = include_bytes!("../../assets/patterns.bin");

/// The size of the corpus behind the embedded table.
const MILLIONS_OF_TOKENS: f32 = 74.0;

/// The ways in which two words are set side by side: joined by "and" or a comma, joined by "or",
/// and next to the same word in one sentence ("north side … south side").
pub const PAIRINGS: usize = 3;

/// How one lemma is used in one part of speech. A phrasal verb is a lemma of its own.
#[derive(Default, Serialize, Deserialize)]
pub struct WordProfile {
    pub lemma: Word,
    pub count: u32,
    /// The percentage of its uses within a sentence that have a capital, as in a name.
    pub capitalized: u8,
    pub(super) frames: Vec<(Frame, u32)>,
    /// The later words of this part of speech that it is paired with, in order, by their indexes.
    pub(super) partners: Vec<u16>,
    /// For each partner, the counts of each way, up to 255.
    pub(super) pairings: Vec<[u8; PAIRINGS]>,
    /// How often it is coordinated with any word.
    pub(super) coordinated: u32,
}

impl WordProfile {
    pub(super) fn count_in(&self, frame: Frame) -> u32 {
        self.frames.iter().find(|(other, _)| *other == frame).map_or(0, |&(_, count)| count)
    }

    pub(super) fn share_in(&self, frame: Frame) -> f32 {
        self.count_in(frame) as f32 / self.count as f32
    }
}

/// A modifier and its noun that belong together, such as "side effect".
#[derive(Serialize, Deserialize)]
pub struct Term {
    /// For each of the two words, the related words that the corpus has in its place. `None` if the
    /// word is replaced so freely that there is nothing to protect.
    pub(super) variants: [Option<Vec<Word>>; 2],
}

#[derive(Default, Serialize, Deserialize)]
pub struct WordPatterns {
    /// For each part of speech, the most frequent word first.
    pub(super) words: [Vec<WordProfile>; Pos::ALL.len()],
    pub(super) terms: Vec<(Word, Term)>,
    pub spellings: Spellings,
    #[serde(skip)]
    pub(super) indexes: [FxHashMap<Word, u32>; Pos::ALL.len()],
}

impl WordPatterns {
    /// The table is unpacked on first use.
    pub fn embedded() -> &'static Self {
        static TABLE: LazyLock<WordPatterns> = LazyLock::new(|| {
            let table = FORMAT.unpack(EMBEDDED, Path::new("embedded word patterns"));
            let mut table: WordPatterns = table.expect("the tests unpack the same bytes");
            table.indexes = table
                .words
                .each_ref()
                .map(|words| words.iter().map(|word| word.lemma.clone()).zip(0..).collect());
            table
        });
        &TABLE
    }

    /// The contents of `assets/patterns.bin`.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        FORMAT.pack(self)
    }

    pub fn profile(&self, lemma: &str, pos: Pos) -> Option<&WordProfile> {
        let index = self.indexes[pos as usize].get(lemma)?;
        Some(&self.words[pos as usize][*index as usize])
    }

    /// A lemma's uses in a million tokens of the Wikipedia that was counted, in any part of speech.
    pub fn per_million(&self, lemma: &str) -> f32 {
        let profiles = Pos::ALL.iter().filter_map(|&pos| self.profile(lemma, pos));
        profiles.map(|profile| profile.count as f32).sum::<f32>() / MILLIONS_OF_TOKENS
    }

    pub(super) fn pairings(&self, lemmas: [&str; 2], pos: Pos) -> [u8; PAIRINGS] {
        let found = || {
            let [a, b] = lemmas.map(|lemma| self.indexes[pos as usize].get(lemma).copied());
            let (earlier, later) = (a?.min(b?), u16::try_from(a?.max(b?)).ok()?);
            let word = &self.words[pos as usize][earlier as usize];
            Some(word.pairings[word.partners.binary_search(&later).ok()?])
        };
        found().unwrap_or_default()
    }

    /// `phrase` is a modifier as it is written, a space, and a noun's lemma.
    pub(super) fn term(&self, phrase: &str) -> Option<&Term> {
        let at = self.terms.binary_search_by(|(other, _)| other.as_str().cmp(phrase)).ok()?;
        Some(&self.terms[at].1)
    }
}
