//! From a checkpoint's configuration and tensors to its layers on a device.

mod bart;
pub mod bert;
mod t5;

use std::path::Path;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::backend::{Backend, Function, MAX_HEAD_WIDTH, Norm};
use super::session::EncoderDecoder;
use super::transformer::AttentionBlock;
use super::weights::Weights;
use crate::error::{Error, IoContext, ParseContext, Result};

/// Of an encoder-decoder.
#[derive(Deserialize)]
#[serde(tag = "model_type", rename_all = "lowercase")]
pub enum Config {
    T5(t5::Config),
    Bart(bart::Config),
}

/// The special tokens around a model's input and output.
pub struct Framing {
    pub source_start: Vec<u32>,
    pub output_start: Vec<u32>,
    pub end: u32,
}

pub fn read_config<C: DeserializeOwned>(path: &Path) -> Result<C> {
    serde_json::from_slice(&std::fs::read(path).at(path)?).or_invalid(path)
}

impl Config {
    pub fn framing(&self) -> Framing {
        match self {
            Self::T5(config) => config.framing(),
            Self::Bart(config) => config.framing(),
        }
    }

    /// What goes before the sentence unless the settings say otherwise. T5 checkpoints follow
    /// instructions; a BART tuned to paraphrase takes the bare sentence.
    pub fn default_prompt(&self) -> &'static str {
        match self {
            Self::T5(_) => "Paraphrase this sentence: ",
            Self::Bart(_) => "",
        }
    }

    /// The network, and its input embeddings on the host.
    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &Weights,
    ) -> Result<(EncoderDecoder<B>, Vec<f32>)> {
        match self {
            Self::T5(config) => config.load(backend, weights),
            Self::Bart(config) => config.load(backend, weights),
        }
    }
}

/// Puts named tensors on the device.
struct Loader<'a, B> {
    backend: &'a B,
    weights: &'a Weights<'a>,
    width: usize,
    epsilon: f32,
    /// BART's and BERT's layers have biases and norm after the residual; T5's have neither.
    biased: bool,
}

impl<B: Backend> Loader<'_, B> {
    /// The layers `names`, side by side as one.
    fn linear(&self, names: &[String], inputs: usize, outputs: usize) -> Result<B::Linear> {
        let read = |part: &str, shape: &[usize]| -> Result<Vec<f32>> {
            let tensors =
                names.iter().map(|name| self.weights.read(&format!("{name}.{part}"), shape));
            Ok(tensors.collect::<Result<Vec<_>>>()?.concat())
        };
        let bias = self.biased.then(|| read("bias", &[outputs])).transpose()?;
        self.backend.prepare_linear(&read("weight", &[outputs, inputs])?, inputs, bias.as_deref())
    }

    fn norm(&self, name: &str, scale: f32) -> Result<Norm<B>> {
        let read = |part: &str| {
            let values = self.weights.read(&format!("{name}.{part}"), &[self.width])?;
            self.backend.upload(
                &values.into_iter().map(|value| value * scale).collect::<Vec<_>>(),
                self.width,
            )
        };
        let bias = self.biased.then(|| read("bias")).transpose()?;
        Ok(Norm {
            weight: read("weight")?,
            bias,
            epsilon: self.epsilon,
            replaces_residual: self.biased,
        })
    }

    /// `names` are those of the query, key, value and output layers.
    fn attention(
        &self,
        names: [String; 4],
        inner: usize,
        norm: Norm<B>,
    ) -> Result<AttentionBlock<B>> {
        Ok(AttentionBlock {
            query: self.linear(&names[..1], self.width, inner)?,
            key_value: self.linear(&names[1..3], self.width, inner)?,
            output: self.linear(&names[3..], inner, self.width)?,
            norm,
        })
    }
}

fn unsupported(what: String) -> Error {
    Error::Model(format!("config.json: {what} is not supported"))
}

fn function(name: &str) -> Result<Function> {
    match name {
        "relu" => Ok(Function::Relu),
        "gelu" => Ok(Function::Gelu),
        "gelu_new" | "gelu_pytorch_tanh" => Ok(Function::GeluTanh),
        _ => Err(unsupported(format!("the activation {name:?}"))),
    }
}

fn head_width(attention_width: usize, heads: usize) -> Result<usize> {
    let width = attention_width / heads;
    if width * heads == attention_width && width <= MAX_HEAD_WIDTH {
        Ok(width)
    } else {
        Err(unsupported(format!("attention of width {attention_width} in {heads} heads")))
    }
}
