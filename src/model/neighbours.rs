//! Finds the words whose input embeddings are nearest to a given word's, for a candidate source.
//!
//! The cosines of a whole batch of words with the vocabulary are one matrix product on the model's
//! device. It is done in `f32` whatever the model's precision, so that devices agree on the order.

use std::sync::{Arc, Mutex};

use indexmap::IndexSet;

use super::backend::Backend;
use super::device::Device;
use super::embeddings::Embeddings;
use super::projection::top_outputs;
use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::text::Word;
use crate::util::cache::Cache;
use crate::util::threads::lock;

const NEIGHBOURS: usize = 60;
const CACHED_WORDS: usize = 1 << 16;

/// From vectors of unit length, concatenated, to the nearest tokens of each.
type Search = Arc<dyn Fn(&[f32]) -> Result<Vec<Vec<u32>>> + Send + Sync>;

pub struct Neighbours {
    device: Device,
    /// Built on first use, since it holds a copy of half the embedding table.
    search: Mutex<Option<Search>>,
    found: Cache<Word, Vec<u32>>,
}

impl Neighbours {
    pub fn new(device: Device) -> Self {
        Self { device, search: Mutex::default(), found: Cache::new(CACHED_WORDS) }
    }

    /// For each of `words`, the nearest tokens that are whole lowercase words, best first.
    pub fn of(
        &self,
        words: &[&str],
        embeddings: &Embeddings,
        tokenizer: &Tokenizer,
    ) -> Result<Vec<Arc<Vec<u32>>>> {
        let mut missing = IndexSet::new();
        let look_up = |&word: &&'_ str| {
            self.found.find(&word.into()).ok_or_else(|| missing.insert_full(Word::from(word)).0)
        };
        let lookups: Vec<_> = words.iter().map(look_up).collect();
        let mut new = Vec::new();
        if !missing.is_empty() {
            let mut queries = Vec::new();
            for word in &missing {
                queries.extend_from_slice(&embeddings.of(word)?);
            }
            let lists = self.search(embeddings, tokenizer)?(&queries)?;
            new.extend(
                missing.into_iter().zip(lists).map(|(word, list)| self.found.insert(word, list)),
            );
        }
        Ok(lookups.into_iter().map(|one| one.unwrap_or_else(|at| Arc::clone(&new[at]))).collect())
    }

    fn search(&self, embeddings: &Embeddings, tokenizer: &Tokenizer) -> Result<Search> {
        let mut search = lock(&self.search);
        if let Some(search) = &*search {
            return Ok(search.clone());
        }
        let is_word = |&token: &u32| {
            tokenizer.whole_word(token).is_some_and(|word| !word.contains(char::is_uppercase))
        };
        let tokens = (0..)
            .take_while(|&token| embeddings.of_token(token).is_some())
            .filter(is_word)
            .collect();
        let built = match &self.device {
            Device::Cpu(cpu) => search_on(*cpu, tokens, embeddings)?,
            Device::Cuda(cuda) => search_on(cuda.clone(), tokens, embeddings)?,
        };
        Ok(search.insert(built).clone())
    }
}

fn search_on<B: Backend>(backend: B, tokens: Vec<u32>, embeddings: &Embeddings) -> Result<Search> {
    let (width, k) = (embeddings.width, NEIGHBOURS.min(tokens.len()));
    if k == 0 {
        return Ok(Arc::new(move |queries| Ok(vec![Vec::new(); queries.len() / width])));
    }
    let rows: Vec<_> = tokens.iter().filter_map(|&token| embeddings.of_token(token)).collect();
    let layer = backend.prepare_logits(&rows.concat(), width, None)?;
    Ok(Arc::new(move |queries| {
        let top = top_outputs(&backend, &layer, queries, width, k)?;
        let token = |&(row, _): &(u32, f32)| tokens[row as usize];
        Ok(top.chunks(k).map(|top| top.iter().map(token).collect()).collect())
    }))
}
