//! The paraphraser scorer and its settings: fixed-prefix decoding with lookahead (Qiang et al.,
//! 2023). `paraphraser_batch.rs` does the decoding.
//!
//! An encoder-decoder reads the sentence and is forced to repeat it up to the target. The words
//! that it would write next are the proposals. The lookahead is the likelihood of the following
//! words after a candidate. A sentence is encoded once for all its targets, and all their
//! candidates share its decoded prefix.

use std::fmt::Debug;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decode::cached_model::CachedModel;
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::error::Result;
use crate::model::{ModelKind, Seq2SeqModel};

/// The settings of the paraphraser.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "DecodeSettings", default, deny_unknown_fields)]
pub struct ParaphraserSettings {
    /// The Hugging Face id or the folder of a T5, BART, Marian, FSMT or Pegasus model.
    pub model: String,
    /// The text put before the sentence. By default FLAN's instruction for any T5, and otherwise
    /// nothing.
    pub prompt: Option<String>,
    /// How many of the likeliest next tokens are tried as the start of a word.
    pub first_tokens: u8,
    /// Whether each first token is completed to a word by greedy decoding. If not, the token is
    /// taken as a whole word, which needs no further decoding.
    pub finish_words: bool,
    /// Whether completing a word continues across a hyphen.
    pub hyphens: bool,
    /// Whether a first token must carry the tokenizer's space marker exactly when the target's
    /// first token does.
    pub match_space: bool,
    /// How many words after the target are scored.
    pub lookahead: u8,
    /// Whether `para_total` is the mean log-probability of its tokens, rather than the sum.
    pub average: bool,
    /// Whether the last layer, when it predicts the target's position, sees none of the source
    /// after the target. This keeps the model from skipping the target and continuing the sentence.
    pub hide_suffix: bool,
    /// Whether an "a" or "an" before the target is changed to suit each candidate.
    pub agree_article: bool,
}

impl Default for ParaphraserSettings {
    fn default() -> Self {
        Self {
            model: "google/flan-t5-base".into(),
            prompt: None,
            first_tokens: 100,
            finish_words: true,
            hyphens: false,
            match_space: true,
            lookahead: 2,
            average: false,
            hide_suffix: true,
            agree_article: true,
        }
    }
}

impl ScorerSettings for ParaphraserSettings {
    fn name(&self) -> &'static str {
        Paraphraser::NAME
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
        Ok(Box::new(Paraphraser { model: checkpoint.as_seq2seq()?, settings: self.clone() }))
    }
}

pub struct Paraphraser {
    pub model: Arc<CachedModel<Seq2SeqModel>>,
    pub settings: ParaphraserSettings,
}

impl Paraphraser {
    pub const NAME: &str = "paraphraser";
}

/// Tokenises the prompt and `text` as the encoder's input, without the end-of-sequence token.
pub(super) fn source_tokens_without_end(
    model: &Seq2SeqModel,
    prompt: Option<&str>,
    text: &str,
) -> Result<Vec<u32>> {
    let prompted = format!("{}{text}", prompt.unwrap_or(model.default_prompt));
    Ok([model.special_tokens.source_start.clone(), model.tokenizer.encode(&prompted)?].concat())
}
