//! BARTScore (Yuan et al., 2021): how likely an encoder-decoder finds one sentence, given another.
//!
//! From the original to the changed sentence, the source is encoded once and all candidates share
//! the words before the target. The other direction shares nothing.

use std::fmt::Debug;
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paraphraser::open_source;
use crate::decode::cached_model::CachedModel;
use crate::decode::forest::PrefixForest;
use crate::decode::passes::{PASS_ROWS, by_slot, pairs};
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::decode::slot::Slot;
use crate::error::Result;
use crate::model::Seq2SeqModel;

/// How BARTScore is computed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BartScoreSettings {
    /// A Hugging Face id or a folder, of a T5 or a BART.
    pub model: String,
    /// What goes before the source. By default an instruction for T5, and nothing for BART.
    pub prompt: Option<String>,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// The changed sentence given the original.
    Forward,
    /// The original given the changed sentence.
    Backward,
    /// The mean of the two.
    Both,
}

impl Default for BartScoreSettings {
    fn default() -> Self {
        Self { model: "google/flan-t5-base".into(), prompt: None, direction: Direction::Forward }
    }
}

impl ScorerSettings for BartScoreSettings {
    fn name(&self) -> &'static str {
        BartScore::NAME
    }

    fn model(&self) -> Option<&String> {
        Some(&self.model)
    }

    fn model_mut(&mut self) -> Option<&mut String> {
        Some(&mut self.model)
    }

    fn load(&self, checkpoint: &mut dyn Checkpoint) -> Result<AnyScorer> {
        Ok(Box::new(BartScore { model: checkpoint.as_seq2seq()?, settings: self.clone() }))
    }
}

pub struct BartScore {
    pub model: Arc<CachedModel<Seq2SeqModel>>,
    pub settings: BartScoreSettings,
}

impl BartScore {
    pub const NAME: &str = "bartscore";

    /// The mean log-probability by token, for each slot with each of its `words`.
    pub fn score(&self, slots: &[Slot], words: &[Vec<&str>]) -> Result<Vec<Vec<f32>>> {
        let is_forward: &[bool] = match self.settings.direction {
            Direction::Forward => &[true],
            Direction::Backward => &[false],
            Direction::Both => &[true, false],
        };
        let pairs = pairs(slots, words);
        let mut scores = vec![0.0; pairs.len()];
        for &forward in is_forward {
            let tokenized =
                pairs.par_iter().map(|&(slot, word)| match slot.filled(word, false).0 {
                    changed if forward => self.tokenize(slot.text(), &changed),
                    changed => self.tokenize(&changed, slot.text()),
                });
            let means = self.means(&tokenized.collect::<Result<Vec<_>>>()?)?;
            for (score, mean) in scores.iter_mut().zip(means) {
                *score += mean / is_forward.len() as f32;
            }
        }
        Ok(by_slot(scores, words))
    }

    fn tokenize(&self, source: &str, output: &str) -> Result<[Vec<u32>; 2]> {
        let (model, end) = (&self.model, vec![self.model.framing.end]);
        Ok([
            [open_source(model, self.settings.prompt.as_deref(), source)?, end.clone()].concat(),
            [model.framing.output_start.clone(), model.tokenizer.encode(output)?, end].concat(),
        ])
    }

    fn means(&self, tokenized: &[[Vec<u32>; 2]]) -> Result<Vec<f32>> {
        let mut means = Vec::new();
        while means.len() < tokenized.len() {
            // A forest holds all its keys and values, so a new one starts when this one is full.
            let (mut forest, mut steps, mut lengths) =
                (PrefixForest::new(&self.model)?, vec![], vec![]);
            for [source, output] in &tokenized[means.len()..] {
                let source = forest.source(source.clone());
                if let Some(root) = forest.path(source, None, &output[..1]) {
                    forest.steps_along(root, &output[1..], &mut steps);
                }
                lengths.push(output.len() - 1);
                if forest.len() >= PASS_ROWS {
                    break;
                }
            }
            let mut log_probs = forest.log_probs(&steps)?.into_iter();
            let mean = |length| log_probs.by_ref().take(length).sum::<f32>() / length as f32;
            means.extend(lengths.into_iter().map(mean));
        }
        Ok(means)
    }
}
