//! The lemmas of one part of speech that an adapted encoder can predict, each with a vector and a
//! bias. They take the place of the model's own output layer, which predicts tokens.

use rustc_hash::FxHashMap;

use super::adapter::{Adapter, AdapterDescription};
use crate::error::{Error, Result};
use crate::model::embeddings::Embeddings;
use crate::text::{Pos, Word};

pub struct LemmaTable {
    /// In alphabetical order.
    pub lemmas: Vec<Word>,
    /// A row of unit length for each lemma.
    pub(super) vectors: Vec<f32>,
    pub(super) biases: Vec<f32>,
    rows: FxHashMap<Word, u32>,
}

impl LemmaTable {
    pub(super) fn new(
        adapter: &Adapter,
        description: &AdapterDescription,
        pos: Pos,
        embeddings: &Embeddings,
    ) -> Result<Self> {
        let invalid = |reason: String| Error::invalid(adapter.path, reason);
        let letter = pos.letter();
        let entries = description.vocabulary.get(letter).filter(|entries| !entries.is_empty());
        let entries = entries.ok_or_else(|| invalid(format!("has no lemmas for {letter}")))?;
        let mut vectors = Vec::new();
        for (lemma, tokens) in entries {
            if !tokens.iter().all(|&token| embeddings.of_token(token).is_some()) {
                let model = &description.model;
                return Err(invalid(format!(
                    "{lemma:?} has tokens that the model lacks; use {model}"
                )));
            }
            vectors.extend(embeddings.of_tokens(tokens));
        }
        let lemmas: Vec<_> = entries.keys().cloned().collect();
        Ok(Self {
            biases: adapter
                .tensors()?
                .read(&format!("vocabulary.{letter}.bias"), &[lemmas.len()])?,
            rows: lemmas.iter().cloned().zip(0..).collect(),
            lemmas,
            vectors,
        })
    }

    pub fn row_of(&self, lemma: &str) -> Option<u32> {
        self.rows.get(lemma).copied()
    }

    pub fn vector(&self, row: u32) -> &[f32] {
        let width = self.vectors.len() / self.lemmas.len();
        &self.vectors[row as usize * width..][..width]
    }

    pub fn bias(&self, row: u32) -> f32 {
        self.biases[row as usize]
    }
}
