//! Static word vectors from a model's input embedding table, which need no forward pass. Features
//! use them to compare words out of context, and a candidate source to find a word's nearest
//! neighbours.

use std::sync::Arc;

use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::text::Word;
use crate::util::cache::Cache;
use crate::util::vector::{direction, sum_of};

const CACHED_WORDS: usize = 1 << 14;

pub struct Embeddings {
    /// The embedding table minus its mean row, which all tokens share and which would dominate a
    /// cosine.
    centred: Vec<f32>,
    pub(super) width: usize,
    tokenizer: Arc<Tokenizer>,
    vectors: Cache<Word, Vec<f32>>,
}

impl Embeddings {
    pub(super) fn new(mut table: Vec<f32>, width: usize, tokenizer: Arc<Tokenizer>) -> Self {
        let rows = (table.len() / width) as f32;
        let sum = sum_of(table.chunks(width), width);
        for row in table.chunks_mut(width) {
            row.iter_mut().zip(&sum).for_each(|(value, sum)| *value -= sum / rows);
        }
        Self { centred: table, width, tokenizer, vectors: Cache::new(CACHED_WORDS) }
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
}
