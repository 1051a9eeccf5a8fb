//! Encoder-decoder models, on the CPU or a GPU.

mod architecture;
mod backend;
pub mod cases;
mod device;
mod hub;
mod session;
mod tokenizer;
mod transformer;
mod weights;

use architecture::Config;
pub use architecture::Framing;
use backend::Backend;
use backend::cpu::Cpu;
pub use device::{Device, DeviceChoice, Precision};
pub use hub::ModelFiles;
use session::Network;
pub use session::{Decoder, Node, NodeId};
pub use tokenizer::Tokenizer;
use weights::Weights;

use crate::error::Result;

pub struct Model {
    pub device: DeviceChoice,
    pub tokenizer: Tokenizer,
    pub framing: Framing,
    pub default_prompt: &'static str,
    network: Box<dyn Network>,
    /// The input embeddings less their mean, which all share and which would swamp a cosine.
    centred_embeddings: Vec<f32>,
    width: usize,
}

impl Model {
    pub fn load(files: &ModelFiles, device: Device) -> Result<Self> {
        let config = Config::read(&files.folder.join(hub::CONFIG))?;
        let kind = device.kind();
        let (network, mut embeddings, width) =
            Weights::with(&files.folder.join(hub::WEIGHTS), |weights| match device {
                Device::Cpu => load_network(&config, Cpu, weights),
                Device::Cuda(cuda) => load_network(&config, *cuda, weights),
            })?;
        let mean = mean_row(embeddings.chunks(width), width);
        embeddings
            .chunks_mut(width)
            .for_each(|row| row.iter_mut().zip(&mean).for_each(|(value, mean)| *value -= mean));
        Ok(Self {
            device: kind,
            tokenizer: Tokenizer::read(&files.folder.join(hub::TOKENIZER))?,
            framing: config.framing(),
            default_prompt: config.default_prompt(),
            network,
            centred_embeddings: embeddings,
            width,
        })
    }

    /// Encodes whole token sequences, and returns a decoder over them.
    pub fn encode(&self, sources: &[Vec<u32>]) -> Result<Box<dyn Decoder + '_>> {
        self.network.encode(sources)
    }

    /// A word out of context, as the mean of its pieces' embeddings at unit length.
    pub fn embed(&self, word: &str) -> Result<Vec<f32>> {
        let tokens = self.tokenizer.encode(&format!(" {word}"))?;
        let rows = tokens
            .iter()
            .filter_map(|&token| self.centred_embeddings.chunks(self.width).nth(token as usize));
        let mean = mean_row(rows, self.width);
        let length =
            mean.iter().map(|value| value * value).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
        Ok(mean.into_iter().map(|value| value / length).collect())
    }
}

fn load_network<B: Backend>(
    config: &Config,
    backend: B,
    weights: &Weights,
) -> Result<(Box<dyn Network>, Vec<f32>, usize)> {
    let (transformer, embeddings) = config.load(backend, weights)?;
    let width = transformer.width;
    Ok((Box::new(transformer), embeddings, width))
}

fn mean_row<'a>(rows: impl Iterator<Item = &'a [f32]>, width: usize) -> Vec<f32> {
    let (mut sums, mut count) = (vec![0.0; width], 0usize);
    for row in rows {
        sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value);
        count += 1;
    }
    sums.into_iter().map(|sum: f32| sum / count.max(1) as f32).collect()
}
