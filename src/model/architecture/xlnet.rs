//! Loads an XLNet checkpoint, with or without its language-model head: maps its configuration and
//! tensor names onto the shared transformer layers.
//!
//! XLNet scores a key `k` at a distance `d` from a query `q` as `(q + u)·k + (q + v)·R[d]`, where
//! `u` and `v` are learned and `R` is a projection of sinusoids. That equals
//! `(q + u)·(k + R[d]) + (v − u)·R[d]`, so `u` becomes the bias of the query layer, `R` the
//! relative keys, and the last term a position bias like T5's. A text is read as one segment, so
//! the segment embeddings are not needed.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;

use super::checkpoint::ModelCheckpoint;
use super::layer_loader::{LayerLoader, activation_function, head_width, unsupported};
use super::networks::{EncoderHead, EncoderOnly, HeadKind, LoadedEncoder, OutputRows};
use super::sinusoids::sinusoids;
use crate::error::Result;
use crate::model::backend::{Activation, Backend};
use crate::model::transformer::{
    AttentionBlock, LayerStack, RelativePositions, Transformer, TransformerLayer,
};
use crate::util::vector::{dot, for_each_dot};

/// The length that XLNet was trained at. It has no limit of its own.
pub const MAX_POSITIONS: usize = 512;

/// The fields of `config.json` that loading needs.
#[derive(Deserialize)]
pub struct XlnetConfig {
    vocab_size: NonZeroUsize,
    d_model: NonZeroUsize,
    d_inner: NonZeroUsize,
    n_layer: NonZeroUsize,
    n_head: NonZeroUsize,
    ff_activation: String,
    layer_norm_eps: f32,
    attn_type: Option<String>,
    /// If above 0, the greatest distance that is told apart.
    clamp_len: Option<isize>,
}

impl XlnetConfig {
    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
        head: HeadKind,
    ) -> Result<LoadedEncoder<B>> {
        if let Some(kind) = self.attn_type.as_ref().filter(|&kind| kind != "bi") {
            return Err(unsupported(format!("the attention type {kind:?}")));
        }
        let (width, vocabulary) = (self.d_model.get(), self.vocab_size.get());
        let epsilon = self.layer_norm_eps;
        let loader = LayerLoader { backend: &backend, weights, width, epsilon, biased: true };
        let prefix = if weights.has("transformer.mask_emb") { "transformer." } else { "" };
        let input = format!("{prefix}word_embedding.weight");
        let read = |names: [&str; 2]| weights.read(weights.first_of(&names), &[vocabulary, width]);
        let table = read([&input, "lm_loss.weight"])?;
        let (head, output) = match head {
            HeadKind::None => (EncoderHead::None, None),
            HeadKind::Masked => {
                let rows = read(["lm_loss.weight", &input])?;
                let bias = weights.read("lm_loss.bias", &[vocabulary])?;
                let output = backend.prepare_logits(&rows, width, Some(&bias))?;
                (EncoderHead::QueryStream { output }, Some(OutputRows { rows, bias }))
            }
            HeadKind::Regression => return Err(unsupported("XLNet for regression".into())),
        };
        let query_input = weights.read(&format!("{prefix}mask_emb"), &[1, 1, width])?;
        let base = Transformer {
            width,
            vocabulary,
            embeddings: backend.upload_weights(&[&table[..], &query_input].concat(), width)?,
            embedding_scale: 1.0,
            max_positions: MAX_POSITIONS,
            encoder: self.stack(&loader, prefix)?,
            backend,
        };
        Ok(LoadedEncoder { network: EncoderOnly { base, head }, embedding_table: table, output })
    }

    fn stack<B: Backend>(&self, loader: &LayerLoader<B>, prefix: &str) -> Result<LayerStack<B>> {
        let (backend, width, heads) = (loader.backend, loader.width, self.n_head.get());
        let (per_head, ffn_width) = (head_width(width, heads)?, self.d_inner.get());
        let attention_scale = (per_head as f32).sqrt().recip();
        let farthest = MAX_POSITIONS as isize - 1;
        let reach = self.clamp_len.filter(|&reach| reach > 0).unwrap_or(farthest).min(farthest);
        // XLNet's distance is the query's position less the key's, and the backends' the reverse.
        let waves = sinusoids((-reach..=reach).rev(), width, width as f64 / 2.0);
        let waves: Vec<_> = waves.chunks(width).collect();

        let layer = |index: usize| {
            let name = |part: &str| format!("{prefix}layer.{index}.{part}");
            let read = |part: &str, shape: &[usize]| {
                loader.weights.read(&name(&format!("rel_attn.{part}")), shape)
            };
            let projection = |part: &str| read(part, &[width, heads, per_head]);
            // These are stored with a row for each input.
            let by_output = |part: &str| projection(part).map(|values| transposed(&values, width));
            let content_bias = read("r_w_bias", &[heads, per_head])?;
            let mut difference = read("r_r_bias", &[heads, per_head])?;
            difference.iter_mut().zip(&content_bias).for_each(|(v, u)| *v -= u);

            let (of_waves, mut keys) = (by_output("r")?, vec![0.0; waves.len() * width]);
            for_each_dot(&waves, &Vec::from_iter(of_waves.chunks(width)), |row, column, value| {
                keys[row * width + column] = value;
            });
            let mut bias = Vec::with_capacity(heads * waves.len());
            for (head, difference) in difference.chunks(per_head).enumerate() {
                let of_key = |key: &[f32]| dot(difference, &key[head * per_head..][..per_head]);
                bias.extend(keys.chunks(width).map(|key| attention_scale * of_key(key)));
            }
            let key_value = [by_output("k")?, by_output("v")?].concat();
            Ok(TransformerLayer {
                self_attention: AttentionBlock {
                    query: backend.prepare_linear(&by_output("q")?, width, Some(&content_bias))?,
                    key_value: backend.prepare_linear(&key_value, width, None)?,
                    output: backend.prepare_linear(&projection("o")?, width, None)?,
                    norm: loader.norm(&name("rel_attn.layer_norm"), 1.0)?,
                },
                relative_positions: Some(RelativePositions {
                    bias: backend.upload_weights(&bias, waves.len())?,
                    keys: backend.upload_weights(&keys, width)?,
                }),
                cross_attention: None,
                expand: loader.linear(&[name("ff.layer_1")], width, ffn_width)?,
                contract: loader.linear(&[name("ff.layer_2")], ffn_width, width)?,
                norm: loader.norm(&name("ff.layer_norm"), 1.0)?,
            })
        };
        Ok(LayerStack {
            heads,
            attention_width: width,
            attention_scale,
            activation: Activation {
                function: activation_function(&self.ff_activation)?,
                gated: false,
            },
            own_embeddings: None,
            positions: None,
            position_bias: None,
            input_norm: None,
            layers: (0..self.n_layer.get()).into_par_iter().map(layer).collect::<Result<_>>()?,
        })
    }
}

fn transposed(square: &[f32], width: usize) -> Vec<f32> {
    (0..width).flat_map(|column| square[column..].iter().step_by(width).copied()).collect()
}
