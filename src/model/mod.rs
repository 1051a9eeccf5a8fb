//! Encoder-decoders and encoders, on the CPU or a GPU.

mod architecture;
mod backend;
pub mod cases;
mod device;
mod download;
mod embeddings;
mod encoder;
mod hub;
mod readout;
mod session;
mod tokenizer;
mod transformer;
mod weights;

use std::sync::Arc;

use architecture::{Config, Framing, read_config};
use backend::Backend;
pub use backend::{GpuSurvey, effort, has_fast_int8};
pub use device::{Device, DeviceChoice, DeviceKind, Placement, Precision};
pub use embeddings::Embeddings;
pub use encoder::{Encoder, HeadKind, MaskedPrediction};
pub use hub::ModelFiles;
pub use session::{Decoder, Node, NodeId};
use session::{EncoderDecoder, Network};
use tokenizer::Tokenizer;
pub use tokenizer::last_gap;
pub use transformer::Sequence;
use weights::Weights;

use crate::error::Result;

/// An encoder-decoder.
pub struct Seq2SeqModel {
    pub tokenizer: Arc<Tokenizer>,
    pub embeddings: Embeddings,
    pub framing: Framing,
    pub default_prompt: &'static str,
    network: Box<dyn Network>,
}

impl Seq2SeqModel {
    pub fn load(files: &ModelFiles, device: Device) -> Result<Self> {
        let config: Config = read_config(&files.folder.join(hub::CONFIG))?;
        fn boxed<B: Backend, T>(
            (network, table): (EncoderDecoder<B>, T),
        ) -> (usize, Box<dyn Network>, T) {
            (network.base.width, Box::new(network), table)
        }
        let (width, network, table) =
            Weights::with(&files.folder.join(hub::WEIGHTS), |weights| match device {
                Device::Cpu(cpu) => config.load(cpu, weights).map(boxed),
                Device::Cuda(cuda) => config.load(*cuda, weights).map(boxed),
            })?;
        let tokenizer = Arc::new(Tokenizer::read(&files.folder.join(hub::TOKENIZER), None)?);
        Ok(Self {
            embeddings: Embeddings::new(table, width, tokenizer.clone()),
            tokenizer,
            framing: config.framing(),
            default_prompt: config.default_prompt(),
            network,
        })
    }

    /// A decoder with no sources yet.
    pub fn start(&self) -> Result<Box<dyn Decoder + '_>> {
        self.network.start()
    }
}
