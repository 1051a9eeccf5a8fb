//! Chooses between the encoder-decoder architectures, by the `model_type` in a model's
//! `config.json`. `Seq2SeqModel` loads through it.

use std::path::Path;

use serde::Deserialize;

use super::bart::BartConfig;
use super::checkpoint::ModelCheckpoint;
use super::layer_loader::read_config;
use super::networks::{LoadedSeq2Seq, SpecialTokens};
use super::t5::T5Config;
use crate::error::Result;
use crate::model::backend::Backend;

pub enum Seq2SeqConfig {
    T5(T5Config),
    Bart(BartConfig),
}

#[derive(Deserialize)]
#[serde(tag = "model_type", rename_all = "lowercase")]
enum Seq2SeqType {
    T5,
    Bart,
    Marian,
    Fsmt,
    Pegasus,
}

impl Seq2SeqConfig {
    pub fn read(path: &Path) -> Result<Self> {
        match read_config(path)? {
            Seq2SeqType::T5 => read_config(path).map(Self::T5),
            _ => read_config(path).map(Self::Bart),
        }
    }

    pub fn special_tokens(&self) -> SpecialTokens {
        match self {
            Self::T5(config) => config.special_tokens(),
            Self::Bart(config) => config.special_tokens(),
        }
    }

    /// The text that goes before the sentence unless the settings say otherwise. FLAN-T5 follows
    /// instructions; the other architectures, tuned to paraphrase, take the bare sentence.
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
