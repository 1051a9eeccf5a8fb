//! Words out of context, by a model's input embeddings.

use std::sync::{Arc, OnceLock};

use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::text::Word;
use crate::util::cache::Cache;
use crate::util::vector::{direction, dot, sum_of};

const CACHED_WORDS: usize = 1 << 14;

pub struct Embeddings {
    /// Less their mean, which all share and which would swamp a cosine.
    centred: Vec<f32>,
    width: usize,
    tokenizer: Arc<Tokenizer>,
    vectors: Cache<Word, Vec<f32>>,
    /// The tokens that may be whole lowercase words, each with one over its vector's length.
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

    /// The mean of the word's pieces, at unit length.
    pub fn of(&self, word: &str) -> Result<Arc<Vec<f32>>> {
        self.vectors.try_get(word.into(), || {
            let tokens = self.tokenizer.encode(&format!(" {word}"))?;
            Ok(direction(tokens.iter().filter_map(|&token| self.row(token)), self.width))
        })
    }

    /// The word tokens that are most like `word`, with their cosines.
    pub fn nearest(&self, word: &str) -> Result<Arc<Vec<(u32, f32)>>> {
        const MOST: usize = 60;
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
            let own = self.of(word)?;
            let cosine =
                |&(token, scale): &(u32, f32)| Some((token, dot(self.row(token)?, &own) * scale));
            let mut scored: Vec<_> = words.iter().filter_map(cosine).collect();
            scored.sort_by(|a, b| b.1.total_cmp(&a.1));
            Ok(scored.iter().take(MOST).copied().collect())
        })
    }
}
