//! Chooses between the encoder-only architectures, by the `model_type` in a model's `config.json`.
//! `Encoder` loads through it.

use std::path::Path;

use serde::Deserialize;

use super::bert::BertConfig;
use super::checkpoint::ModelCheckpoint;
use super::layer_loader::read_config;
use super::networks::{HeadKind, LoadedEncoder};
use super::xlnet::{self, XlnetConfig};
use crate::error::Result;
use crate::model::backend::Backend;

pub enum EncoderConfig {
    Bert(BertConfig),
    Xlnet(XlnetConfig),
}

#[derive(Deserialize)]
#[serde(tag = "model_type", rename_all = "lowercase")]
enum EncoderType {
    Bert,
    Roberta,
    Xlnet,
}

impl EncoderConfig {
    pub fn read(path: &Path) -> Result<Self> {
        match read_config(path)? {
            EncoderType::Bert | EncoderType::Roberta => read_config(path).map(Self::Bert),
            EncoderType::Xlnet => read_config(path).map(Self::Xlnet),
        }
    }

    pub fn max_positions(&self) -> usize {
        match self {
            Self::Bert(config) => config.max_positions(),
            Self::Xlnet(_) => xlnet::MAX_POSITIONS,
        }
    }

    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
        head: HeadKind,
    ) -> Result<LoadedEncoder<B>> {
        match self {
            Self::Bert(config) => config.load(backend, weights, head),
            Self::Xlnet(config) => config.load(backend, weights, head),
        }
    }
}
