//! Fixed-prefix decoding with lookahead (Qiang et al., 2023).
//!
//! The paraphraser reads the sentence and is forced to repeat it up to the target. What it would
//! write next are the proposals; how likely it then finds the following words is the lookahead.
//! A sentence is encoded once for all its targets, and all their candidates share its prefix.

use std::fmt::Debug;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::decode::cached_model::CachedModel;
use crate::decode::scorer::{AnyScorer, Checkpoint, ScorerSettings};
use crate::error::Result;
use crate::model::Seq2SeqModel;

/// How the paraphraser is asked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "DecodeSettings", default, deny_unknown_fields)]
pub struct ParaphraserSettings {
    /// A Hugging Face id or a folder, of a T5 or a BART.
    pub model: String,
    /// What goes before the sentence. By default an instruction for T5, and nothing for BART.
    pub prompt: Option<String>,
    /// How many of the likeliest next tokens are tried as the start of a word.
    pub first_tokens: u8,
    /// Whether each is finished greedily. If not, it is taken for a whole word, which costs nothing.
    pub finish_words: bool,
    /// Whether a word is finished across a hyphen.
    pub hyphens: bool,
    /// Whether a first token must carry the tokenizer's space marker exactly when the target's does.
    pub match_space: bool,
    /// How many words after the target are scored.
    pub lookahead: u8,
    /// Whether `para_total` is the mean log-probability of its tokens, rather than the sum.
    pub average: bool,
    /// Whether, at the target's step, the last layer sees nothing of the source after the target.
    /// That keeps the model from skipping the target and going on with the sentence.
    pub hide_suffix: bool,
    /// Whether an "a" or "an" before the target is made to suit each candidate.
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

/// `text` as the model's source, up to but without the token that ends it.
pub(super) fn open_source(
    model: &Seq2SeqModel,
    prompt: Option<&str>,
    text: &str,
) -> Result<Vec<u32>> {
    let prompted = format!("{}{text}", prompt.unwrap_or(model.default_prompt));
    Ok([model.framing.source_start.clone(), model.tokenizer.encode(&prompted)?].concat())
}
