//! Loads a BART checkpoint, saved with or without its language-model head: maps its configuration
//! and tensor names onto the shared transformer layers.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;

use super::checkpoint::ModelCheckpoint;
use super::layer_loader::{LayerLoader, activation_function, head_width};
use super::networks::{EncoderDecoder, LoadedSeq2Seq, SpecialTokens};
use crate::error::Result;
use crate::model::backend::{Activation, Backend};
use crate::model::transformer::{LayerStack, Transformer, TransformerLayer};

/// BART's position table starts with two rows that are never used.
const POSITION_OFFSET: usize = 2;

/// The fields of `config.json` that loading needs.
#[derive(Deserialize)]
pub struct BartConfig {
    vocab_size: NonZeroUsize,
    d_model: NonZeroUsize,
    encoder_layers: NonZeroUsize,
    decoder_layers: NonZeroUsize,
    encoder_attention_heads: NonZeroUsize,
    decoder_attention_heads: NonZeroUsize,
    encoder_ffn_dim: NonZeroUsize,
    decoder_ffn_dim: NonZeroUsize,
    max_position_embeddings: usize,
    activation_function: String,
    #[serde(default)]
    scale_embedding: bool,
    bos_token_id: u32,
    eos_token_id: u32,
    decoder_start_token_id: u32,
}

impl BartConfig {
    pub fn special_tokens(&self) -> SpecialTokens {
        let output_start = vec![self.decoder_start_token_id, self.bos_token_id];
        SpecialTokens {
            source_start: vec![self.bos_token_id],
            output_start,
            end: self.eos_token_id,
        }
    }

    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
    ) -> Result<LoadedSeq2Seq<B>> {
        let (width, vocabulary) = (self.d_model.get(), self.vocab_size.get());
        let loader = LayerLoader { backend: &backend, weights, width, epsilon: 1e-5, biased: true };
        let prefix =
            if weights.has("model.encoder.embed_positions.weight") { "model." } else { "" };
        let names = ["encoder.embed_tokens", "decoder.embed_tokens", "shared"]
            .map(|name| format!("{prefix}{name}.weight"));
        let input = weights.first_of(&names.each_ref().map(String::as_str));
        let table = weights.read(input, &[vocabulary, width])?;
        let output =
            weights.read(weights.first_of(&["lm_head.weight", input]), &[vocabulary, width])?;
        let output_bias = weights
            .has("final_logits_bias")
            .then(|| weights.read("final_logits_bias", &[1, vocabulary]));
        let decoder = self.stack(&loader, &format!("{prefix}decoder"), true)?;
        let output = backend.prepare_logits(&output, width, output_bias.transpose()?.as_deref())?;
        let base = Transformer {
            width,
            vocabulary,
            embeddings: backend.upload_weights(&table, width)?,
            embedding_scale: if self.scale_embedding { (width as f32).sqrt() } else { 1.0 },
            max_positions: self.max_position_embeddings,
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
        let layer = |index: usize| {
            let name = |part: &str| format!("{side}.layers.{index}.{part}");
            let attention = |kind: &str| {
                let names = ["q", "k", "v", "out"].map(|part| name(&format!("{kind}.{part}_proj")));
                loader.attention(
                    names,
                    width,
                    loader.norm(&name(&format!("{kind}_layer_norm")), 1.0)?,
                )
            };
            Ok(TransformerLayer {
                self_attention: attention("self_attn")?,
                cross_attention: is_decoder.then(|| attention("encoder_attn")).transpose()?,
                expand: loader.linear(&[name("fc1")], width, ffn_width)?,
                contract: loader.linear(&[name("fc2")], ffn_width, width)?,
                norm: loader.norm(&name("final_layer_norm"), 1.0)?,
            })
        };
        let rows = self.max_position_embeddings + POSITION_OFFSET;
        let positions =
            loader.weights.read(&format!("{side}.embed_positions.weight"), &[rows, width])?;
        Ok(LayerStack {
            heads,
            attention_width: width,
            attention_scale: (head_width(width, heads)? as f32).sqrt().recip(),
            activation: Activation {
                function: activation_function(&self.activation_function)?,
                gated: false,
            },
            positions: Some(
                loader.backend.upload_weights(&positions[POSITION_OFFSET * width..], width)?,
            ),
            position_bias: None,
            input_norm: loader.norm(&format!("{side}.layernorm_embedding"), 1.0)?,
            layers: (0..depth).into_par_iter().map(layer).collect::<Result<_>>()?,
        })
    }
}
