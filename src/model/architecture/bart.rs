//! Loads BART, and the three architectures that name their tensors as it does: Marian, FSMT (the
//! Transformer of fairseq) and Pegasus.
//!
//! | | positions | norm after the embedding | norms of the layers |
//! | --- | --- | --- | --- |
//! | BART | learned | yes | post-norm |
//! | Marian, FSMT | sinusoids | no | post-norm |
//! | Pegasus | sinusoids | no | pre-norm, and one after the last layer |

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;

use super::checkpoint::ModelCheckpoint;
use super::layer_loader::{LayerLoader, activation_function, head_width};
use super::networks::{EncoderDecoder, LoadedSeq2Seq, SpecialTokens};
use super::sinusoids::sinusoids;
use crate::error::{Error, Result};
use crate::model::backend::{Activation, Backend, Norm};
use crate::model::transformer::{LayerStack, Transformer, TransformerLayer};

/// BART's position table starts with two rows that are never used.
const POSITION_OFFSET: usize = 2;
/// Sinusoids go on past the length that a model was trained at, which for the best-known Pegasus
/// paraphraser is 60 tokens. They are extended to this, so that no sentence stops a run.
const LEAST_SINUSOIDS: usize = 1024;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BartFamily {
    Bart,
    Marian,
    Fsmt,
    Pegasus,
}

/// The fields of `config.json` that loading needs.
#[derive(Deserialize)]
pub struct BartConfig {
    model_type: BartFamily,
    /// FSMT has the next two instead.
    vocab_size: Option<NonZeroUsize>,
    src_vocab_size: Option<NonZeroUsize>,
    tgt_vocab_size: Option<NonZeroUsize>,
    d_model: NonZeroUsize,
    encoder_layers: NonZeroUsize,
    decoder_layers: NonZeroUsize,
    encoder_attention_heads: NonZeroUsize,
    decoder_attention_heads: NonZeroUsize,
    encoder_ffn_dim: NonZeroUsize,
    decoder_ffn_dim: NonZeroUsize,
    max_position_embeddings: u16,
    activation_function: String,
    #[serde(default)]
    scale_embedding: bool,
    bos_token_id: Option<u32>,
    pad_token_id: Option<u16>,
    eos_token_id: u32,
    decoder_start_token_id: Option<u32>,
}

impl BartConfig {
    pub fn special_tokens(&self) -> SpecialTokens {
        let is_bart = self.model_type == BartFamily::Bart;
        let source_start = Vec::from_iter(is_bart.then(|| self.bos_token_id.unwrap_or(0)));
        let first = self.decoder_start_token_id.unwrap_or(match self.model_type {
            BartFamily::Bart | BartFamily::Fsmt => self.eos_token_id,
            BartFamily::Marian | BartFamily::Pegasus => self.pad_token_id.unwrap_or(0).into(),
        });
        let output_start = [&[first][..], &source_start].concat();
        SpecialTokens { source_start, output_start, end: self.eos_token_id }
    }

    fn vocabulary(&self) -> Result<usize> {
        let size = match self.model_type {
            BartFamily::Fsmt => {
                self.tgt_vocab_size.filter(|&size| Some(size) == self.src_vocab_size)
            }
            _ => self.vocab_size,
        };
        size.map(NonZeroUsize::get).ok_or_else(|| {
            Error::Model(
                "config.json gives no one vocabulary size for the source and the output; \
                 scripts/convert_checkpoint.py joins two vocabularies"
                    .into(),
            )
        })
    }

    fn max_positions(&self) -> usize {
        let least = if self.model_type == BartFamily::Bart { 0 } else { LEAST_SINUSOIDS };
        least.max(self.max_position_embeddings.into())
    }

    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
    ) -> Result<LoadedSeq2Seq<B>> {
        let (width, vocabulary) = (self.d_model.get(), self.vocabulary()?);
        let loader = LayerLoader { backend: &backend, weights, width, epsilon: 1e-5, biased: true };
        let prefix = if weights.has("model.encoder.layers.0.fc1.weight") { "model." } else { "" };
        let [of_encoder, of_decoder, shared, projection] =
            ["encoder.embed_tokens", "decoder.embed_tokens", "shared", "decoder.output_projection"]
                .map(|name| format!("{prefix}{name}.weight"));
        let read = |names: &[&str]| weights.read(weights.first_of(names), &[vocabulary, width]);
        let table = read(&[&of_encoder, &shared, &of_decoder, &projection, &shared])?;
        let decoder_table = read(&[&of_decoder, &shared, &projection, &of_encoder])?;
        let output = read(&["lm_head.weight", &projection, &of_decoder, &shared, &of_encoder])?;
        let output_bias = weights
            .has("final_logits_bias")
            .then(|| weights.read("final_logits_bias", &[1, vocabulary]));
        let output = backend.prepare_logits(&output, width, output_bias.transpose()?.as_deref())?;
        let own_table =
            (decoder_table != table).then(|| backend.upload_weights(&decoder_table, width));
        let decoder = LayerStack {
            own_embeddings: own_table.transpose()?,
            ..self.stack(&loader, &format!("{prefix}decoder"), true)?
        };
        let base = Transformer {
            width,
            vocabulary,
            embeddings: backend.upload_weights(&table, width)?,
            embedding_scale: if self.scale_embedding { (width as f32).sqrt() } else { 1.0 },
            max_positions: self.max_positions(),
            encoder: self.stack(&loader, &format!("{prefix}encoder"), false)?,
            backend,
        };
        Ok(LoadedSeq2Seq {
            network: EncoderDecoder { base, decoder, output },
            embedding_table: table,
        })
    }

    fn stack<B: Backend>(
        &self,
        loader: &LayerLoader<B>,
        side: &str,
        is_decoder: bool,
    ) -> Result<LayerStack<B>> {
        let [depth, heads, ffn_width] = match is_decoder {
            true => [self.decoder_layers, self.decoder_attention_heads, self.decoder_ffn_dim],
            false => [self.encoder_layers, self.encoder_attention_heads, self.encoder_ffn_dim],
        }
        .map(NonZeroUsize::get);
        let width = loader.width;
        let sublayers: &[&str] = if is_decoder {
            &["self_attn", "encoder_attn", "final"]
        } else {
            &["self_attn", "final"]
        };
        // Sublayers are numbered through the whole stack, and norm `n` is the one before sublayer
        // `n`. With pre-norm it belongs to that sublayer, and with post-norm to the one before.
        let is_pre_norm = self.model_type == BartFamily::Pegasus;
        let norm = |number: usize| {
            let name = match number.checked_sub(usize::from(!is_pre_norm)) {
                None => format!("{side}.layernorm_embedding"),
                Some(owner) if owner == depth * sublayers.len() => format!("{side}.layer_norm"),
                Some(owner) => {
                    let (layer, kind) =
                        (owner / sublayers.len(), sublayers[owner % sublayers.len()]);
                    format!("{side}.layers.{layer}.{kind}_layer_norm")
                }
            };
            Ok::<_, Error>(Norm { replaces_residual: !is_pre_norm, ..loader.norm(&name, 1.0)? })
        };
        let layer = |index: usize| {
            let name = |part: &str| format!("{side}.layers.{index}.{part}");
            let first = index * sublayers.len();
            let attention = |at: usize| {
                let kind = sublayers[at];
                let names = ["q", "k", "v", "out"].map(|part| name(&format!("{kind}.{part}_proj")));
                loader.attention(names, width, norm(first + at + 1)?)
            };
            Ok(TransformerLayer {
                self_attention: attention(0)?,
                relative_positions: None,
                cross_attention: is_decoder.then(|| attention(1)).transpose()?,
                expand: loader.linear(&[name("fc1")], width, ffn_width)?,
                contract: loader.linear(&[name("fc2")], ffn_width, width)?,
                norm: norm(first + sublayers.len())?,
            })
        };
        let has_input_norm = is_pre_norm || self.model_type == BartFamily::Bart;
        let positions = self.positions(loader.weights, side)?;
        Ok(LayerStack {
            heads,
            attention_width: width,
            attention_scale: (head_width(width, heads)? as f32).sqrt().recip(),
            activation: Activation {
                function: activation_function(&self.activation_function)?,
                gated: false,
            },
            own_embeddings: None,
            positions: Some(loader.backend.upload_weights(&positions, width)?),
            position_bias: None,
            input_norm: has_input_norm.then(|| norm(0)).transpose()?,
            layers: (0..depth).into_par_iter().map(layer).collect::<Result<_>>()?,
        })
    }

    /// The position table of one side, from the first token's row on.
    fn positions(&self, weights: &ModelCheckpoint, side: &str) -> Result<Vec<f32>> {
        let (name, width) = (format!("{side}.embed_positions.weight"), self.d_model.get());
        let stored = |unused: usize| {
            let rows = unused + usize::from(self.max_position_embeddings);
            Ok::<_, Error>(weights.read(&name, &[rows, width])?.split_off(unused * width))
        };
        let (count, half) = (self.max_positions() as isize, width as f64 / 2.0);
        match self.model_type {
            BartFamily::Bart => stored(POSITION_OFFSET),
            // fairseq counts positions from the one after the padding token's id.
            BartFamily::Fsmt => {
                let first = self.pad_token_id.unwrap_or(1) as isize + 1;
                Ok(sinusoids(first..first + count, width, (half - 1.0).max(1.0)))
            }
            BartFamily::Marian | BartFamily::Pegasus => {
                let mut table = if weights.has(&name) { stored(0)? } else { Vec::new() };
                table.extend(sinusoids((table.len() / width) as isize..count, width, half));
                Ok(table)
            }
        }
    }
}
