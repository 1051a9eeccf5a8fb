//! Static word vectors from a model's input embedding table, which need no forward pass. Features
//! use them to compare words out of context, and a candidate source to find a word's nearest
//! neighbours.

use std::ops::Deref;
use std::sync::Arc;

use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::text::Word;
use crate::util::cache::Cache;
use crate::util::vector::{add_scaled, direction, dot, dots_with, sum_of};

const CACHED_WORDS: usize = 1 << 14;

pub struct Embeddings {
    /// The embedding table minus its mean row, which all tokens share and which would dominate a
    /// cosine. Each row is then divided by its entry in `lengths`.
    directions: Vec<f32>,
    lengths: Vec<f32>,
    pub(super) width: usize,
    tokenizer: Arc<Tokenizer>,
    /// The vectors of words of several tokens.
    means: Cache<Word, Vec<f32>>,
}

/// A word's vector at unit length.
pub enum Embedding<'a> {
    OfToken(&'a [f32]),
    Mean(Arc<Vec<f32>>),
}

impl Deref for Embedding<'_> {
    type Target = [f32];

    #[inline]
    fn deref(&self) -> &[f32] {
        match self {
            Self::OfToken(row) => row,
            Self::Mean(mean) => mean,
        }
    }
}

impl Embeddings {
    pub(super) fn new(mut table: Vec<f32>, width: usize, tokenizer: Arc<Tokenizer>) -> Self {
        let rows = (table.len() / width) as f32;
        let sum = sum_of(table.chunks(width), width);
        let lengths = table.chunks_mut(width).map(|row| {
            row.iter_mut().zip(&sum).for_each(|(value, sum)| *value -= sum / rows);
            let length = dot(row, row).sqrt().max(f32::MIN_POSITIVE);
            row.iter_mut().for_each(|value| *value /= length);
            length
        });
        let (lengths, means) = (lengths.collect(), Cache::new(CACHED_WORDS));
        Self { directions: table, lengths, width, tokenizer, means }
    }

    #[inline]
    pub fn of_token(&self, token: u32) -> Option<&[f32]> {
        self.directions.get(token as usize * self.width..)?.get(..self.width)
    }

    pub(super) fn of_tokens(&self, tokens: &[u32]) -> Vec<f32> {
        let mut sum = vec![0.0; self.width];
        for (token, row) in tokens.iter().filter_map(|&token| Some((token, self.of_token(token)?)))
        {
            add_scaled(&mut sum, self.lengths[token as usize], row);
        }
        direction([sum.as_slice()].into_iter(), self.width)
    }

    /// The vector of `word`: the mean of its subword tokens' embeddings, scaled to unit length.
    pub fn of(&self, word: &str) -> Result<Embedding<'_>> {
        let tokens = self.tokenizer.encode_word(word)?;
        Ok(match tokens.first().filter(|_| tokens.len() == 1).and_then(|&one| self.of_token(one)) {
            Some(row) => Embedding::OfToken(row),
            None => Embedding::Mean(self.means.get(word.into(), || self.of_tokens(&tokens))),
        })
    }

    /// The cosine of `word` with each of `others`.
    pub fn cosines<'w>(
        &self,
        word: &str,
        others: impl Iterator<Item = &'w str>,
    ) -> Result<Vec<f32>> {
        let others = others.map(|other| self.of(other)).collect::<Result<Vec<_>>>()?;
        Ok(dots_with(&self.of(word)?, &others))
    }
}
