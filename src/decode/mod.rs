//! Fixed-prefix decoding with lookahead (Qiang et al., 2023).
//!
//! The paraphraser reads the sentence and is forced to repeat it up to the target. What it would
//! write next are the proposals; how likely it then finds the following words is the lookahead.
//! A sentence is encoded once for all its targets, and all their candidates share its prefix.

mod batch;
mod forest;
mod window;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use batch::{Batch, Proposal, Score, Slot};

use crate::error::Result;
use crate::model::{DeviceChoice, Model};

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
    /// How many words after the target are scored.
    pub lookahead: u8,
    /// Whether, at the target's step, the last layer sees nothing of the source after the target.
    /// That keeps the model from skipping the target and going on with the sentence.
    pub hide_suffix: bool,
}

impl Default for DecodeSettings {
    fn default() -> Self {
        Self {
            model: "google/flan-t5-base".into(),
            prompt: None,
            first_tokens: 50,
            lookahead: 2,
            hide_suffix: true,
        }
    }
}

pub struct Paraphraser {
    model: Model,
    settings: DecodeSettings,
    prompt: String,
}

impl Paraphraser {
    pub fn new(model: Model, settings: DecodeSettings) -> Self {
        let prompt = settings.prompt.clone().unwrap_or_else(|| model.default_prompt.into());
        Self { model, settings, prompt }
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// How many slots to give [`Self::start`] at once. A slot takes about 150 rows of cache, which
    /// is 11 MB for a base-size T5.
    pub fn batch_size(&self) -> usize {
        if self.model.device == DeviceChoice::Cuda { 128 } else { 16 }
    }

    pub fn start<'a>(&'a self, slots: &[Slot<'a>]) -> Result<Batch<'a>> {
        Batch::start(self, slots)
    }
}
