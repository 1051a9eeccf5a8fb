//! For each common word, the words with the most similar embeddings, and a short vector by which
//! any two words can be compared. A candidate source and several features use them.
//!
//! The table is made once from the default models (`lexsub train similar`) and embedded. A method
//! thus gets some of what the models know about words, though nothing about the sentence, without
//! running them.

use std::path::Path;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::io::{Fingerprint, Format};
use crate::text::{Pos, Word};

const FORMAT: Format = Format { tag: b"simlar", name: "similar words", version: 1 };
static EMBEDDED: &[u8] = include_bytes!("../../assets/similar.bin");
/// A cosine is stored as a byte, in units of one over this number.
const COSINE_STEPS: f32 = 100.0;
pub const VECTOR_WIDTH: usize = 160;
/// The root mean square of a vector's rounded components. At this scale a component compresses to
/// three and a half bits.
const COMPONENT_RMS: f32 = 2.5;

/// A word's quantised embedding. The vectors of all parts of speech lie in one space.
#[derive(Clone)]
pub struct WordVector {
    components: [i16; VECTOR_WIDTH],
    /// The reciprocal of the vector's length.
    scale: f32,
}

impl WordVector {
    fn new(components: &[i8; VECTOR_WIDTH]) -> Self {
        let unscaled = Self { components: components.map(i16::from), scale: 1.0 };
        Self { scale: unscaled.cosine(&unscaled).max(1.0).sqrt().recip(), ..unscaled }
    }

    /// The vector at unit length.
    pub fn unit(&self) -> [f32; VECTOR_WIDTH] {
        self.components.map(|component| f32::from(component) * self.scale)
    }

    #[inline(always)]
    pub fn cosine(&self, other: &Self) -> f32 {
        let products =
            self.components.iter().zip(&other.components).map(|(a, b)| a.wrapping_mul(*b));
        // Components are so small that no sum overflows, and 16 bits go twice as fast as 32.
        f32::from(products.fold(0, i16::wrapping_add)) * (self.scale * other.scale)
    }
}

/// The table for one part of speech. A word's id is its index in `words`.
#[derive(Default, Serialize, Deserialize)]
pub struct SimilarWords {
    words: Vec<Word>,
    /// The ids of each word's neighbours, in rows of equal length, the most similar first.
    neighbours: Vec<u16>,
    /// The cosine for each item of `neighbours`.
    cosines: Vec<u8>,
    /// [`VECTOR_WIDTH`] components for each word.
    vectors: Vec<i8>,
    #[serde(skip)]
    ids: FxHashMap<Word, u16>,
}

impl SimilarWords {
    /// Each word has a row of neighbours, as indices into `words` with their cosines, and a vector
    /// of unit length. All `rows` must be equally long.
    pub fn new(words: Vec<Word>, rows: &[Vec<(u16, f32)>], vectors: &[Vec<f32>]) -> Self {
        let scale = COMPONENT_RMS * (VECTOR_WIDTH as f32).sqrt();
        let vectors = vectors.iter().flatten().map(|value| (value * scale).round() as i8).collect();
        let rounded = rows
            .iter()
            .flatten()
            .map(|&(other, cosine)| (other, (cosine * COSINE_STEPS).round() as u8));
        let (neighbours, cosines) = rounded.unzip();
        Self { words, neighbours, cosines, vectors, ids: FxHashMap::default() }
    }

    /// The contents of `assets/similar.bin`.
    pub fn to_bytes(by_pos: &[Self]) -> Result<Vec<u8>> {
        FORMAT.pack(&by_pos)
    }

    pub fn embedded_fingerprint() -> Fingerprint {
        Fingerprint::of_bytes(EMBEDDED)
    }

    /// The embedded tables, indexed by part of speech. They are unpacked on first use.
    pub fn embedded() -> Result<&'static [Self]> {
        static TABLES: OnceLock<Result<Vec<SimilarWords>>> = OnceLock::new();
        let unpack = || {
            let mut tables: Vec<Self> =
                FORMAT.unpack(EMBEDDED, Path::new("embedded similar words"))?;
            tables.resize_with(Pos::ALL.len(), Self::default);
            tables
                .iter_mut()
                .for_each(|table| table.ids = table.words.iter().cloned().zip(0..).collect());
            Ok(tables)
        };
        TABLES.get_or_init(unpack).as_deref().map_err(Error::internal)
    }

    pub fn id(&self, lemma: &str) -> Option<u16> {
        self.ids.get(lemma).copied()
    }

    pub fn word(&self, id: u16) -> &str {
        &self.words[usize::from(id)]
    }

    pub fn vector(&self, lemma: &str) -> Option<WordVector> {
        self.vectors.as_chunks().0.get(usize::from(self.id(lemma)?)).map(WordVector::new)
    }

    /// The ids of a word's neighbours with their cosines, the most similar first.
    pub fn row(&self, id: u16) -> impl ExactSizeIterator<Item = (u16, f32)> {
        let length = self.neighbours.len() / self.words.len();
        let range = usize::from(id) * length..(usize::from(id) + 1) * length;
        range.map(|at| (self.neighbours[at], f32::from(self.cosines[at]) / COSINE_STEPS))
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
            let table = &SimilarWords::embedded().unwrap()[pos as usize];
            let mut nearest = table.row(table.id(word).unwrap()).take(5);
            assert!(nearest.any(|(other, _)| table.word(other) == synonym), "{word}");
            let cosine = |other| table.vector(word).unwrap().cosine(&table.vector(other).unwrap());
            let unrelated = if pos == Pos::Noun { "carrot" } else { "downstairs" };
            assert!(
                cosine(synonym) > 0.5
                    && cosine(unrelated) < 0.3
                    && (cosine(word) - 1.0).abs() < 1e-6
            );
        }
    }
}
