//! Static word vectors from a model's input embedding table, which need no forward pass. Features
//! use them to compare words out of context, and a candidate source to find a word's nearest
//! neighbours.

use std::sync::{Arc, OnceLock};

use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::text::Word;
use crate::util::cache::Cache;
use crate::util::vector::{direction, dot, sum_of};

const CACHED_WORDS: usize = 1 << 14;

pub struct Embeddings {
    /// The embedding table minus its mean row, which all tokens share and which would dominate a
    /// cosine.
    centred: Vec<f32>,
    width: usize,
    tokenizer: Arc<Tokenizer>,
    vectors: Cache<Word, Vec<f32>>,
    /// The tokens that may be whole lowercase words, each with the reciprocal of its vector's norm.
    words: OnceLock<Vec<(u32, f32)>>,
    nearest: Cache<Word, Vec<(u32, f32)>>,
}

impl Embeddings {
    pub(super) fn new(mut table: Vec<f32>, width: usize, tokenizer: Arc<Tokenizer>) -> Self {
        let rows = (table.len() / width) as f32;
        let sum = sum_of(table.chunks(width), width);
        for row in table.chunks_mut(width) {
            row.iter_mut().zip(&sum).for_each(|(value, sum)| *value -= sum / rows);
        }
        let (vectors, nearest) = (Cache::new(CACHED_WORDS), Cache::new(CACHED_WORDS));
        Self { centred: table, width, tokenizer, vectors, words: OnceLock::new(), nearest }
    }

    fn row(&self, token: u32) -> Option<&[f32]> {
        self.centred.chunks(self.width).nth(token as usize)
    }

    pub(super) fn has(&self, token: u32) -> bool {
        self.row(token).is_some()
    }

    pub(super) fn of_tokens(&self, tokens: &[u32]) -> Vec<f32> {
        direction(tokens.iter().filter_map(|&token| self.row(token)), self.width)
    }

    /// The vector of `word`: the mean of its subword tokens' embeddings, scaled to unit length.
    pub fn of(&self, word: &str) -> Result<Arc<Vec<f32>>> {
        self.vectors.try_get(word.into(), || {
            Ok(self.of_tokens(&self.tokenizer.encode(&format!(" {word}"))?))
        })
    }

    /// The whole-word tokens that are most similar to `word`, with their cosines. A word that is
    /// not cached costs a scan of the vocabulary.
    pub fn nearest(&self, word: &str) -> Result<Arc<Vec<(u32, f32)>>> {
        const NEIGHBOURS: usize = 60;
        let words = self.words.get_or_init(|| {
            let rows = (0..).zip(self.centred.chunks(self.width));
            let words = rows.filter(|&(token, _)| {
                self.tokenizer
                    .whole_word(token)
                    .is_some_and(|word| !word.contains(char::is_uppercase))
            });
            words.map(|(token, row)| (token, dot(row, row).sqrt().recip())).collect()
        });
        self.nearest.try_get(word.into(), || {
            let vector = self.of(word)?;
            let cosine = |&(token, scale): &(u32, f32)| {
                Some((token, dot(self.row(token)?, &vector) * scale))
            };
            let mut scored: Vec<_> = words.iter().filter_map(cosine).collect();
            scored.sort_by(|a, b| b.1.total_cmp(&a.1));
            Ok(scored.iter().take(NEIGHBOURS).copied().collect())
        })
    }
}
