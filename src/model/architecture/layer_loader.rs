//! What the loaders of all architectures share: reading and checking `config.json`, and building
//! linear, norm and attention layers on a device from named tensors.

use std::path::Path;

use serde::de::DeserializeOwned;

use super::checkpoint::ModelCheckpoint;
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::model::backend::{ActivationFunction, Backend, MAX_HEAD_WIDTH, Norm};
use crate::model::transformer::AttentionBlock;

pub fn read_config<C: DeserializeOwned>(path: &Path) -> Result<C> {
    serde_json::from_slice(&std::fs::read(path).at(path)?).or_invalid(path)
}

/// Builds layers on a device from a checkpoint's tensors.
pub struct LayerLoader<'a, B> {
    pub backend: &'a B,
    pub weights: &'a ModelCheckpoint<'a>,
    pub width: usize,
    pub epsilon: f32,
    /// Whether the layers have biases and are post-norm. T5's have none and are pre-norm.
    pub biased: bool,
}

impl<B: Backend> LayerLoader<'_, B> {
    /// Loads the linear layers `names`, each of `outputs` outputs, fused into one layer.
    pub fn linear(&self, names: &[String], inputs: usize, outputs: usize) -> Result<B::Linear> {
        let read = |part: &str, shape: &[usize]| -> Result<Vec<f32>> {
            let tensors =
                names.iter().map(|name| self.weights.read(&format!("{name}.{part}"), shape));
            Ok(tensors.collect::<Result<Vec<_>>>()?.concat())
        };
        let bias = self.biased.then(|| read("bias", &[outputs])).transpose()?;
        self.backend.prepare_linear(&read("weight", &[outputs, inputs])?, inputs, bias.as_deref())
    }

    /// Loads a norm, with its parameters multiplied by `scale`.
    pub fn norm(&self, name: &str, scale: f32) -> Result<Norm<B>> {
        let read = |part: &str| {
            let values = self.weights.read(&format!("{name}.{part}"), &[self.width])?;
            self.backend.upload_weights(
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

    /// Loads an attention block. `names` are those of its query, key, value and output layers.
    pub fn attention(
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

pub fn unsupported(what: String) -> Error {
    Error::Model(format!("config.json: {what} is not supported"))
}

pub fn activation_function(name: &str) -> Result<ActivationFunction> {
    match name {
        "relu" => Ok(ActivationFunction::Relu),
        "gelu" => Ok(ActivationFunction::Gelu),
        "gelu_new" | "gelu_pytorch_tanh" => Ok(ActivationFunction::GeluTanh),
        "silu" | "swish" => Ok(ActivationFunction::Silu),
        _ => Err(unsupported(format!("the activation {name:?}"))),
    }
}

/// Returns the width of one head, or an error if the backends cannot run such heads.
pub fn head_width(attention_width: usize, heads: usize) -> Result<usize> {
    let width = attention_width / heads;
    if width * heads == attention_width && width <= MAX_HEAD_WIDTH {
        Ok(width)
    } else {
        Err(unsupported(format!("attention of width {attention_width} in {heads} heads")))
    }
}
