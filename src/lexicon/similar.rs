//! For each common word, those whose embeddings are most like its own, and a short vector by which
//! any two can be compared.
//!
//! The table is made once from the default models (`lexsub train similar`) and embedded, so that a
//! method gets some of what they know about words, though none about the sentence, at no cost.

use std::path::Path;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::store::io::{Fingerprint, Format};
use crate::text::{Pos, Word};

const FORMAT: Format = Format { tag: b"simlar", name: "similar words", version: 1 };
static EMBEDDED: &[u8] = include_bytes!("../../assets/similar.bin");
/// Cosines are kept in steps of one over this.
const STEPS: f32 = 100.0;
pub const VECTOR_WIDTH: usize = 160;
/// A component's root mean square once rounded. It then compresses to three and a half bits.
const COMPONENT_SIZE: f32 = 2.5;

/// A word's direction. Those of all parts of speech lie in one space.
#[derive(Clone)]
pub struct WordVector {
    components: [i16; VECTOR_WIDTH],
    /// One over their length.
    scale: f32,
}

impl WordVector {
    fn new(components: &[i8; VECTOR_WIDTH]) -> Self {
        let unscaled = Self { components: components.map(i16::from), scale: 1.0 };
        Self { scale: unscaled.cosine(&unscaled).max(1.0).sqrt().recip(), ..unscaled }
    }

    #[inline]
    pub fn cosine(&self, other: &Self) -> f32 {
        let products =
            self.components.iter().zip(&other.components).map(|(a, b)| a.wrapping_mul(*b));
        // Components are so small that no sum overflows, and 16 bits go twice as fast as 32.
        f32::from(products.fold(0, i16::wrapping_add)) * (self.scale * other.scale)
    }
}

/// The words of one part of speech.
#[derive(Default, Serialize, Deserialize)]
pub struct SimilarWords {
    words: Vec<Word>,
    /// As many for each word, the most similar first.
    others: Vec<u16>,
    cosines: Vec<u8>,
    vectors: Vec<i8>,
    #[serde(skip)]
    ids: FxHashMap<Word, u16>,
}

impl SimilarWords {
    /// `rows` are all as long, and hold places in `words` with their cosines. `vectors` are of unit length.
    pub fn new(words: Vec<Word>, rows: &[Vec<(u16, f32)>], vectors: &[Vec<f32>]) -> Self {
        let scale = COMPONENT_SIZE * (VECTOR_WIDTH as f32).sqrt();
        let vectors = vectors.iter().flatten().map(|value| (value * scale).round() as i8).collect();
        let rounded =
            rows.iter().flatten().map(|&(other, cosine)| (other, (cosine * STEPS).round() as u8));
        let (others, cosines) = rounded.unzip();
        Self { words, others, cosines, vectors, ids: FxHashMap::default() }
    }

    /// The file that a build embeds.
    pub fn to_bytes(by_pos: &[Self]) -> Result<Vec<u8>> {
        FORMAT.pack(&by_pos)
    }

    pub fn embedded_fingerprint() -> Fingerprint {
        Fingerprint::of_bytes(EMBEDDED)
    }

    /// By part of speech.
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
