//! [`Seq2SeqModel`], a loaded encoder-decoder with its tokenizer. The paraphraser and BARTScore
//! in `decode` start a [`Decoder`] from it for each batch.

use std::sync::Arc;

use super::architecture::{LoadedSeq2Seq, ModelCheckpoint, Seq2SeqConfig, SpecialTokens};
use super::backend::Backend;
use super::decoder::{Decoder, Seq2SeqNetwork};
use super::device::Device;
use super::embeddings::Embeddings;
use super::hub::{self, ModelFiles};
use super::tokenizer::Tokenizer;
use crate::error::Result;

pub struct Seq2SeqModel {
    pub tokenizer: Arc<Tokenizer>,
    pub embeddings: Embeddings,
    pub special_tokens: SpecialTokens,
    /// The text that goes before the sentence unless the settings give another prompt.
    pub default_prompt: &'static str,
    network: Box<dyn Seq2SeqNetwork>,
}

impl Seq2SeqModel {
    pub fn load(files: &ModelFiles, device: Device) -> Result<Self> {
        let config = Seq2SeqConfig::read(&files.folder.join(hub::CONFIG))?;
        match device {
            Device::Cpu(cpu) => Self::load_on(cpu, files, &config),
            Device::Cuda(cuda) => Self::load_on(cuda, files, &config),
        }
    }

    fn load_on<B: Backend>(backend: B, files: &ModelFiles, config: &Seq2SeqConfig) -> Result<Self> {
        let LoadedSeq2Seq { network, embedding_table } =
            ModelCheckpoint::with(&files.folder.join(hub::WEIGHTS), |weights| {
                config.load(backend, weights)
            })?;
        let tokenizer = Arc::new(Tokenizer::read(&files.folder.join(hub::TOKENIZER), None)?);
        Ok(Self {
            embeddings: Embeddings::new(embedding_table, network.base.width, tokenizer.clone()),
            tokenizer,
            special_tokens: config.special_tokens(),
            default_prompt: config.default_prompt(),
            network: Box::new(network),
        })
    }

    /// Starts a decoder for one batch, with no sources yet.
    pub fn start(&self) -> Result<Box<dyn Decoder + '_>> {
        self.network.start()
    }
}
