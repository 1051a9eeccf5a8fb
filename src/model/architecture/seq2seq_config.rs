//! Chooses between the encoder-decoder architectures, by the `model_type` in a model's
//! `config.json`. `Seq2SeqModel` loads through it.

use serde::Deserialize;

use super::bart::BartConfig;
use super::checkpoint::ModelCheckpoint;
use super::networks::{LoadedSeq2Seq, SpecialTokens};
use super::t5::T5Config;
use crate::error::Result;
use crate::model::backend::Backend;

#[derive(Deserialize)]
#[serde(tag = "model_type", rename_all = "lowercase")]
pub enum Seq2SeqConfig {
    T5(T5Config),
    Bart(BartConfig),
}

impl Seq2SeqConfig {
    pub fn special_tokens(&self) -> SpecialTokens {
        match self {
            Self::T5(config) => config.special_tokens(),
            Self::Bart(config) => config.special_tokens(),
        }
    }

    /// The text that goes before the sentence unless the settings say otherwise. T5 checkpoints
    /// follow instructions; a BART tuned to paraphrase takes the bare sentence.
    pub fn default_prompt(&self) -> &'static str {
        match self {
            Self::T5(_) => "Paraphrase this sentence: ",
            Self::Bart(_) => "",
        }
    }

    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
    ) -> Result<LoadedSeq2Seq<B>> {
        match self {
            Self::T5(config) => config.load(backend, weights),
            Self::Bart(config) => config.load(backend, weights),
        }
    }
}
