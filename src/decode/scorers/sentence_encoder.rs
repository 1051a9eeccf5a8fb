//! Measures how similar a sentence encoder finds a candidate and the target, both as single words
//! and in the target's context.
//!
//! A single word is encoded once and cached. A candidate in context costs one forward pass over the
//! words around the target.

use std::fmt::Debug;
use std::ops::Range;
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decode::cached_model::CachedModel;
use crate::decode::passes::{by_slot, in_passes, pairs};
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::decode::slot::Slot;
use crate::error::Result;
use crate::model::{Encoder, HeadKind, ModelKind, Sequence};
use crate::text::Word;
use crate::util::cache::Cache;

const CACHED_WORDS: usize = 1 << 17;

/// The settings of the sentence encoder.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct SimilaritySettings {
    /// The Hugging Face id or the folder of a BERT or RoBERTa model whose pooled states embed a
    /// text.
    pub model: String,
    /// How many words are kept on either side of the target. Every candidate takes a forward pass
    /// over them.
    pub context_words: u8,
}

impl Default for SimilaritySettings {
    fn default() -> Self {
        Self { model: "sentence-transformers/all-MiniLM-L6-v2".into(), context_words: 8 }
    }
}

/// Three embeddings at unit length: of a whole text, by the model's own pooling, and the means of
/// one word in it and of the rest of the text.
pub type PooledStates = [Vec<f32>; 3];

impl ScorerSettings for SimilaritySettings {
    fn name(&self) -> &'static str {
        SentenceEncoder::NAME
    }

    fn model(&self) -> Option<&String> {
        Some(&self.model)
    }

    fn model_mut(&mut self) -> Option<&mut String> {
        Some(&mut self.model)
    }

    fn model_kind(&self) -> ModelKind {
        // The default model pools by the mean, so no request is spent on finding that out.
        if self.model == Self::default().model {
            ModelKind::Encoder
        } else {
            ModelKind::SentenceEncoder
        }
    }

    fn load(&self, checkpoint: &mut dyn Checkpoint) -> Result<AnyScorer> {
        Ok(Box::new(SentenceEncoder {
            model: checkpoint.as_encoder(HeadKind::None)?,
            settings: self.clone(),
            words: Cache::new(CACHED_WORDS),
        }))
    }
}

pub struct SentenceEncoder {
    model: Arc<CachedModel<Encoder>>,
    settings: SimilaritySettings,
    /// The embeddings of single words.
    words: Cache<Word, Vec<f32>>,
}

impl SentenceEncoder {
    pub const NAME: &str = "similarity";

    /// The unit-length embedding of each word, encoded without context.
    pub fn embed_words(&self, words: &[Vec<&str>]) -> Result<Vec<Vec<Arc<Vec<f32>>>>> {
        let all: Vec<Word> = words.iter().flatten().map(|&word| word.into()).collect();
        let cached: Vec<_> = all.iter().map(|word| self.words.find(word)).collect();
        let uncached: Vec<_> = all.iter().zip(&cached).filter(|(_, hit)| hit.is_none()).collect();
        let keys = uncached.iter().map(|(word, _)| self.model.key.and(("alone", word)));
        let found = self.model.cache.get_or_compute(keys, |missing| {
            let text = |at: usize| (uncached[at].0.to_string(), 0..0);
            self.encode(missing, text, |_, sequences, _| {
                Ok(self.model.embed(sequences)?.chunks(self.model.width).map(Vec::from).collect())
            })
        })?;
        let mut found = found.into_iter();
        let complete = |(word, cached): (Word, Option<_>)| {
            cached.or_else(|| Some(self.words.insert(word, found.next()?)))
        };
        Ok(by_slot(all.into_iter().zip(cached).filter_map(complete).collect(), words))
    }

    /// The embeddings of each slot's text with the target itself in place.
    pub fn originals(&self, slots: &[Slot]) -> Result<Vec<PooledStates>> {
        let texts: Vec<_> = slots.iter().map(|&slot| self.text(slot, slot.target())).collect();
        let keys = texts.iter().map(|text| self.model.key.and(("directions", text)));
        self.model.cache.get_or_compute(keys, |missing| {
            self.encode(
                missing,
                |at| texts[at].clone(),
                |_, sequences, words| {
                    let (all, width) =
                        (self.model.embed_parts(sequences, words)?, self.model.width);
                    let split = |parts: &[f32]| {
                        std::array::from_fn(|at| parts[at * width..][..width].into())
                    };
                    Ok(all.chunks(3 * width).map(split).collect())
                },
            )
        })
    }

    /// For each slot with each of its `words` in place, the cosine between each of the three
    /// [`PooledStates`] and that of the original.
    pub fn similarities_in_context(
        &self,
        slots: &[Slot],
        originals: &[PooledStates],
        words: &[Vec<&str>],
    ) -> Result<Vec<Vec<[f32; 3]>>> {
        let pairs = pairs(slots, words);
        let owners: Vec<_> =
            words.iter().enumerate().flat_map(|(slot, words)| vec![slot; words.len()]).collect();
        let compare = |indexes: &[usize], sequences: &[&Sequence], words: &[Range<usize>]| {
            let [first, last] = [0, indexes.len() - 1].map(|at| owners[indexes[at]]);
            let others = originals[first..=last].as_flattened().concat();
            let first_rows = indexes.iter().map(|&at| 3 * (owners[at] - first) as u32);
            let rows: Vec<_> = first_rows.flat_map(|row| row..row + 3).collect();
            Ok(self.model.compare_parts(sequences, words, &others, &rows)?.as_chunks().0.to_vec())
        };
        let key = self.model.key.and(("in place", self.settings.context_words));
        let cosines =
            self.model.cache.get_or_compute(pairs.iter().map(|pair| key.and(pair)), |missing| {
                self.encode(missing, |at| self.text(pairs[at].0, pairs[at].1), compare)
            })?;
        Ok(by_slot(cosines, words))
    }

    fn text(&self, slot: Slot, word: &str) -> (String, Range<usize>) {
        slot.narrowed(self.settings.context_words).filled(word, true)
    }

    /// Tokenises the `text` of each of `indexes`, which comes with the byte range of its word. Then
    /// calls `run` for each pass, with its indexes, its sequences and the tokens of their words.
    fn encode<T>(
        &self,
        indexes: &[usize],
        text: impl Fn(usize) -> (String, Range<usize>) + Sync,
        run: impl Fn(&[usize], &[&Sequence], &[Range<usize>]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let framed = indexes.par_iter().map(|&at| {
            let (text, span) = text(at);
            let framed = self.model.tokenizer.frame(&text, None)?;
            Ok((at, framed.tokens_of(&span), framed.sequence))
        });
        in_passes(
            &framed.collect::<Result<Vec<_>>>()?,
            self.model.pass_rows,
            |(.., sequence)| sequence,
            |framed, sequences| {
                let (indexes, words): (Vec<_>, Vec<_>) =
                    framed.iter().map(|(at, word, _)| (*at, word.clone())).unzip();
                run(&indexes, sequences, &words)
            },
        )
    }
}
