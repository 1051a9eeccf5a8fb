//! BARTScore (Yuan et al., 2021): scores a candidate by how likely an encoder-decoder finds the
//! changed sentence given the original, or the reverse.
//!
//! In the forward direction, the source is encoded once and all candidates share the output before
//! the target. The backward direction shares nothing.

use std::fmt::Debug;
use std::sync::Arc;

use rayon::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::paraphraser::source_tokens_without_end;
use crate::decode::cached_model::CachedModel;
use crate::decode::forest::PrefixForest;
use crate::decode::passes::by_slot;
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::decode::slot::Slot;
use crate::error::Result;
use crate::model::{ModelKind, Seq2SeqModel};

/// The settings of the BARTScore scorer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct BartScoreSettings {
    /// The Hugging Face id or the folder of a T5, BART, Marian, FSMT or Pegasus model.
    pub model: String,
    /// The text put before the source sentence. By default FLAN's instruction for any T5, and
    /// otherwise nothing.
    pub prompt: Option<String>,
    pub direction: Direction,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    /// Score the changed sentence given the original.
    Forward,
    /// Score the original given the changed sentence.
    Backward,
    /// Take the mean of both directions.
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

    fn model_kind(&self) -> ModelKind {
        ModelKind::Seq2Seq
    }

    fn uses_default_prompt(&self) -> bool {
        self.prompt.is_none()
    }

    fn load(&self, checkpoint: &mut dyn Checkpoint) -> Result<AnyScorer> {
        Ok(Box::new(BartScore { model: checkpoint.as_seq2seq()?, settings: self.clone() }))
    }
}

pub struct BartScore {
    pub model: Arc<CachedModel<Seq2SeqModel>>,
    pub settings: BartScoreSettings,
}

/// The tokens of an encoder input, and of the output whose likelihood is measured.
struct SourceAndOutput {
    source: Arc<[u32]>,
    output: Arc<[u32]>,
}

impl BartScore {
    pub const NAME: &str = "bartscore";

    /// The mean log-probability per output token, for each slot with each of its `words`.
    pub fn score(&self, slots: &[Slot], words: &[Vec<&str>]) -> Result<Vec<Vec<f32>>> {
        let is_forward: &[bool] = match self.settings.direction {
            Direction::Forward => &[true],
            Direction::Backward => &[false],
            Direction::Both => &[true, false],
        };
        let mut scores = vec![0.0; words.iter().map(Vec::len).sum()];
        for &forward in is_forward {
            let tokenized = slots
                .par_iter()
                .zip(words)
                .map(|(slot, words)| self.tokenize(*slot, words, forward));
            let tokenized = tokenized.collect::<Result<Vec<_>>>()?;
            let means = self.mean_log_probs(&tokenized.iter().flatten().collect::<Vec<_>>())?;
            for (score, mean) in scores.iter_mut().zip(means) {
                *score += mean / is_forward.len() as f32;
            }
        }
        Ok(by_slot(scores, words))
    }

    fn tokenize(&self, slot: Slot, words: &[&str], forward: bool) -> Result<Vec<SourceAndOutput>> {
        let (model, prompt) = (&self.model, self.settings.prompt.as_deref());
        let encode = |text: &str, is_source: bool| -> Result<Arc<[u32]>> {
            let mut tokens = match is_source {
                true => source_tokens_without_end(model, prompt, text)?,
                false => [&model.special_tokens.output_start[..], &model.tokenizer.encode(text)?]
                    .concat(),
            };
            tokens.push(model.special_tokens.end);
            Ok(tokens.into())
        };
        let original = encode(slot.text(), forward)?;
        let with_word = |word: &&str| {
            let changed = encode(&slot.filled(word, false).0, !forward)?;
            let (source, output) =
                if forward { (original.clone(), changed) } else { (changed, original.clone()) };
            Ok(SourceAndOutput { source, output })
        };
        words.iter().map(with_word).collect()
    }

    fn mean_log_probs(&self, tokenized: &[&SourceAndOutput]) -> Result<Vec<f32>> {
        let mut means = Vec::new();
        while means.len() < tokenized.len() {
            // A forest keeps the key-value cache of all its nodes, so a new forest is started
            // whenever one is full.
            let mut forest = PrefixForest::new(&self.model)?;
            let (mut steps, mut lengths) = (Vec::new(), Vec::new());
            for SourceAndOutput { source, output } in &tokenized[means.len()..] {
                let source = forest.source(source);
                if let Some(root) = forest.path(source, None, &output[..1]) {
                    forest.steps_along(root, &output[1..], &mut steps);
                }
                lengths.push(output.len() - 1);
                if forest.len() >= self.model.pass_rows {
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
