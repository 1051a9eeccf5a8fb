//! Fixed-prefix decoding with lookahead (Qiang et al., 2023).
//!
//! The paraphraser reads the sentence and is forced to repeat it up to the target. What it would
//! write next are the proposals; how likely it then finds the following words is the lookahead.
//! A sentence is encoded once for all its targets, and all their candidates share its prefix.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::batch::Batch;
use super::{Loaded, Slot};
use crate::error::Result;
use crate::model::Model;

/// How the paraphraser is asked.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct DecodeSettings {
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

impl Default for DecodeSettings {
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

pub struct Paraphraser {
    pub model: Arc<Loaded<Model>>,
    pub settings: DecodeSettings,
}

impl Paraphraser {
    pub fn start<'a>(&'a self, slots: &[Slot<'a>]) -> Result<Batch<'a>> {
        Batch::start(self, slots)
    }
}

/// `text` as the model's source, up to but without the token that ends it.
pub(super) fn open_source(model: &Model, prompt: Option<&str>, text: &str) -> Result<Vec<u32>> {
    let prompted = format!("{}{text}", prompt.unwrap_or(model.default_prompt));
    Ok([model.framing.source_start.clone(), model.tokenizer.encode(&prompted)?].concat())
}
