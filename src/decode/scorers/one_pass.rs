//! Reads all the targets of a sentence from one pass of an adapted encoder over it. A candidate
//! source and a feature group both use the readings.
//!
//! The cost is a row for each token of the sentence and one for each target, whatever the number of
//! candidates.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decode::cached_model::CachedModel;
use crate::decode::passes::in_passes;
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::decode::slot::Slot;
use crate::error::Result;
use crate::model::{AdaptedEncoder, DEFAULT_ADAPTER, Sequence, TargetReading, TargetToken};
use crate::text::{Pos, Word};

/// The settings of the encoder that reads each sentence once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OnePassSettings {
    /// The Hugging Face id or the folder of the RoBERTa model that the adapter was trained for.
    pub model: String,
    /// `one-pass` or `fused` for a built-in adapter, or a file from `scripts/adapter/train.py`.
    pub adapter: String,
    /// How many of the likeliest lemmas are proposed.
    pub lemmas: u8,
}

impl Default for OnePassSettings {
    fn default() -> Self {
        Self {
            model: "distilbert/distilroberta-base".into(),
            adapter: DEFAULT_ADAPTER.into(),
            lemmas: 32,
        }
    }
}

impl ScorerSettings for OnePassSettings {
    fn name(&self) -> &'static str {
        OnePass::NAME
    }

    fn model(&self) -> Option<&String> {
        Some(&self.model)
    }

    fn model_mut(&mut self) -> Option<&mut String> {
        Some(&mut self.model)
    }

    fn adapter(&self) -> Option<&String> {
        Some(&self.adapter)
    }

    fn runs_for_each_target(&self) -> bool {
        false
    }

    fn load(&self, checkpoint: &mut dyn Checkpoint) -> Result<AnyScorer> {
        Ok(Box::new(OnePass {
            model: checkpoint.as_adapted(&self.adapter)?,
            lemmas: self.lemmas.into(),
        }))
    }
}

pub struct OnePass {
    pub model: Arc<CachedModel<AdaptedEncoder>>,
    lemmas: usize,
}

/// One text, tokenised, with the slots in it.
struct SharedText {
    sequence: Sequence,
    /// Each slot's index in the batch, and the position of its first token.
    slots: Vec<(usize, u32)>,
}

impl OnePass {
    pub const NAME: &str = "one_pass";

    /// Reads each slot, given its target's lemma. A reading is `None` if the target lies beyond the
    /// model's maximum input length.
    pub fn read(
        &self,
        slots: &[Slot],
        lemmas: &[(Word, Pos)],
    ) -> Result<Vec<Option<TargetReading>>> {
        // A run has no cache, and so need not hash each target's text.
        if !self.model.cache.is_enabled() {
            return self.compute(slots, lemmas);
        }
        let key = self.model.key.and(("reading", self.model.adapter, self.lemmas));
        let keys = slots.iter().zip(lemmas).map(|target| key.and(target));
        self.model.cache.get_or_compute(keys, |missing| {
            let (slots, lemmas): (Vec<_>, Vec<_>) =
                missing.iter().map(|&at| (slots[at], lemmas[at].clone())).unzip();
            self.compute(&slots, &lemmas)
        })
    }

    fn compute(
        &self,
        slots: &[Slot],
        lemmas: &[(Word, Pos)],
    ) -> Result<Vec<Option<TargetReading>>> {
        let found = in_passes(
            &self.tokenize(slots)?,
            self.model.pass_rows,
            |text| &text.sequence,
            |texts, sequences| {
                let (mut indexes, mut targets) = (Vec::new(), Vec::new());
                for (sequence, text) in texts.iter().enumerate() {
                    for &(at, position) in &text.slots {
                        indexes.push(at);
                        targets.push(TargetToken { sequence, position });
                    }
                }
                let lemmas: Vec<_> =
                    indexes.iter().map(|&at| (lemmas[at].0.as_str(), lemmas[at].1)).collect();
                let readings = self.model.read(sequences, &targets, &lemmas, self.lemmas)?;
                Ok(indexes.into_iter().zip(readings).collect())
            },
        )?;
        let mut readings: Vec<_> = slots.iter().map(|_| None).collect();
        found.into_iter().for_each(|(at, reading)| readings[at] = Some(reading));
        Ok(readings)
    }

    /// Tokenises the text of each run of slots that share it.
    fn tokenize(&self, slots: &[Slot]) -> Result<Vec<SharedText>> {
        let (mut texts, mut indexes) = (Vec::new(), 0..);
        for same in slots.chunk_by(|a, b| a.text() == b.text()) {
            // Far more words are a single token after a space than without one.
            let framed = self.model.tokenizer.frame(&format!(" {}", same[0].text()), None)?;
            let with_tokens = same.iter().zip(&mut indexes).filter_map(|(slot, at)| {
                let start = 1 + slot.before().len();
                let tokens = framed.tokens_of(&(start..start + slot.target().len()));
                (!tokens.is_empty()).then_some((at, tokens.start as u32))
            });
            let slots: Vec<_> = with_tokens.collect();
            if !slots.is_empty() {
                texts.push(SharedText { sequence: framed.sequence, slots });
            }
        }
        Ok(texts)
    }
}
