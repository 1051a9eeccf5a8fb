//! For each common word, those whose embeddings are most like its own.
//!
//! The table is made once from the default models (`lexsub train similar`) and embedded, so that a
//! method gets some of what they know about words, though none about the sentence, at no cost.

use std::path::Path;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::Result;
use crate::store::Format;
use crate::text::{Pos, Word};

const FORMAT: Format = Format { tag: b"simlar", name: "similar words", version: 1 };
static EMBEDDED: &[u8] = include_bytes!("../../assets/similar.bin");
/// Cosines are kept in steps of one over this.
const STEPS: f32 = 100.0;

/// The words of one part of speech.
#[derive(Default, Serialize, Deserialize)]
pub struct SimilarWords {
    words: Vec<Word>,
    /// As many for each word, the most similar first.
    others: Vec<u16>,
    cosines: Vec<u8>,
    #[serde(skip)]
    ids: FxHashMap<Word, u16>,
}

impl SimilarWords {
    /// `rows` are all as long, and hold places in `words` with their cosines.
    pub fn new(words: Vec<Word>, rows: &[Vec<(u16, f32)>]) -> Self {
        let rounded =
            rows.iter().flatten().map(|&(other, cosine)| (other, (cosine * STEPS).round() as u8));
        let (others, cosines) = rounded.unzip();
        Self { words, others, cosines, ids: FxHashMap::default() }
    }

    /// The file that a build embeds.
    pub fn to_bytes(by_pos: &[Self]) -> Result<Vec<u8>> {
        FORMAT.pack(&by_pos)
    }

    pub fn embedded(pos: Pos) -> Result<&'static Self> {
        static TABLES: OnceLock<Vec<SimilarWords>> = OnceLock::new();
        if let Some(tables) = TABLES.get() {
            return Ok(&tables[pos as usize]);
        }
        let mut tables: Vec<Self> = FORMAT.unpack(EMBEDDED, Path::new("embedded similar words"))?;
        tables.resize_with(Pos::ALL.len(), Self::default);
        tables
            .iter_mut()
            .for_each(|table| table.ids = table.words.iter().cloned().zip(0..).collect());
        Ok(&TABLES.get_or_init(|| tables)[pos as usize])
    }

    pub fn id(&self, lemma: &str) -> Option<u16> {
        self.ids.get(lemma).copied()
    }

    pub fn word(&self, id: u16) -> &str {
        &self.words[usize::from(id)]
    }

    /// The most similar first, with their cosines.
    pub fn row(&self, id: u16) -> impl ExactSizeIterator<Item = (u16, f32)> {
        let length = self.others.len() / self.words.len();
        let places = usize::from(id) * length..(usize::from(id) + 1) * length;
        places.map(|at| (self.others[at], f32::from(self.cosines[at]) / STEPS))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_synonyms_are_among_the_nearest() {
        for (pos, word, synonym) in
            [(Pos::Noun, "film", "movie"), (Pos::Adverb, "quickly", "rapidly")]
        {
            let table = SimilarWords::embedded(pos).unwrap();
            let mut nearest = table.row(table.id(word).unwrap()).take(5);
            assert!(nearest.any(|(other, _)| table.word(other) == synonym), "{word}");
        }
    }
}
