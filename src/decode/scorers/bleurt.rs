//! BLEURT (Sellam et al., 2020): scores a candidate with a regression model that reads the original
//! and the changed sentence. Any BERT with a single output works. Each candidate costs one forward
//! pass over both sentences.

use std::fmt::Debug;
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decode::cached_model::CachedModel;
use crate::decode::passes::{by_slot, in_passes, pairs};
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::decode::slot::Slot;
use crate::error::Result;
use crate::model::{Encoder, HeadKind};

/// Gives a stand-in's logits the weight that suited the paper's formula on LS07 trial.
const STAND_IN_SCALE: f32 = 0.1;

/// The settings of the BLEURT scorer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BleurtSettings {
    /// The Hugging Face id or the folder of a BERT or RoBERTa model with one output. Without it
    /// or a stand-in, the feature is null.
    pub model: Option<String>,
    /// A cross-encoder for sentence similarity, which runs unless `model` is set. Its logit is
    /// divided by ten. An empty name turns it off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stand_in: Option<String>,
}

impl ScorerSettings for BleurtSettings {
    fn name(&self) -> &'static str {
        Bleurt::NAME
    }

    fn model(&self) -> Option<&String> {
        self.model.as_ref().or(self.stand_in.as_ref().filter(|name| !name.is_empty()))
    }

    fn model_mut(&mut self) -> Option<&mut String> {
        self.model.as_mut().or(self.stand_in.as_mut().filter(|name| !name.is_empty()))
    }

    fn load(&self, checkpoint: &mut dyn Checkpoint) -> Result<AnyScorer> {
        let scale = if self.model.is_some() { 1.0 } else { STAND_IN_SCALE };
        Ok(Box::new(Bleurt { model: checkpoint.as_encoder(HeadKind::Regression)?, scale }))
    }
}

pub struct Bleurt {
    model: Arc<CachedModel<Encoder>>,
    scale: f32,
}

impl Bleurt {
    pub const NAME: &str = "bleurt";

    /// The model's output for each slot with each of its `words`. The original sentence is the
    /// first of the input pair, and the changed sentence the second.
    pub fn score(&self, slots: &[Slot], words: &[Vec<&str>]) -> Result<Vec<Vec<f32>>> {
        let (model, pairs) = (&self.model, pairs(slots, words));
        let keys = pairs.iter().map(|pair| model.key.and(("regress", pair)));
        let scores = model.cache.get_or_compute(keys, |missing| {
            let framed = missing.par_iter().map(|&at| {
                let (slot, word) = pairs[at];
                model.tokenizer.frame(slot.text(), Some(&slot.filled(word, false).0))
            });
            let framed = framed.collect::<Result<Vec<_>>>()?;
            in_passes(
                &framed,
                model.pass_rows,
                |input| &input.sequence,
                |_, sequences| model.regress(sequences),
            )
        })?;
        Ok(by_slot(scores.into_iter().map(|score| self.scale * score).collect(), words))
    }
}
