//! Loads a T5, T5 1.1 or FLAN-T5 checkpoint: maps its configuration and tensor names onto the
//! shared transformer layers.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;

use super::checkpoint::ModelCheckpoint;
use super::layer_loader::{LayerLoader, activation_function, head_width, unsupported};
use super::networks::{EncoderDecoder, LoadedSeq2Seq, SpecialTokens};
use crate::error::Result;
use crate::model::backend::{Activation, Backend};
use crate::model::transformer::{LayerStack, Transformer, TransformerLayer};

/// The fields of `config.json` that loading needs. Older checkpoints leave out the optional ones.
#[derive(Deserialize)]
pub struct T5Config {
    vocab_size: NonZeroUsize,
    d_model: NonZeroUsize,
    d_kv: NonZeroUsize,
    d_ff: NonZeroUsize,
    num_heads: NonZeroUsize,
    num_layers: NonZeroUsize,
    num_decoder_layers: Option<NonZeroUsize>,
    relative_attention_num_buckets: usize,
    relative_attention_max_distance: Option<u16>,
    layer_norm_epsilon: f32,
    feed_forward_proj: Option<String>,
    tie_word_embeddings: Option<bool>,
    scale_decoder_outputs: Option<bool>,
    decoder_start_token_id: Option<u32>,
    eos_token_id: u32,
}

impl T5Config {
    pub fn special_tokens(&self) -> SpecialTokens {
        SpecialTokens {
            source_start: Vec::new(),
            output_start: vec![self.decoder_start_token_id.unwrap_or(0)],
            end: self.eos_token_id,
        }
    }

    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
    ) -> Result<LoadedSeq2Seq<B>> {
        let (width, vocabulary) = (self.d_model.get(), self.vocab_size.get());
        let loader = LayerLoader {
            backend: &backend,
            weights,
            width,
            epsilon: self.layer_norm_epsilon,
            biased: false,
        };
        let input_name = weights.first_of(&["encoder.embed_tokens.weight", "shared.weight"]);
        let table = weights.read(input_name, &[vocabulary, width])?;
        let output_name = weights.first_of(&["lm_head.weight", input_name]);
        let output_table = weights.read(output_name, &[vocabulary, width])?;
        let decoder = self.stack(&loader, true)?;
        let output = backend.prepare_logits(&output_table, width, None)?;
        let base = Transformer {
            width,
            vocabulary,
            embeddings: backend.upload_weights(&table, width)?,
            embedding_scale: 1.0,
            max_positions: usize::MAX,
            encoder: self.stack(&loader, false)?,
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
        is_decoder: bool,
    ) -> Result<LayerStack<B>> {
        let side = if is_decoder { "decoder" } else { "encoder" };
        let depth = self.num_decoder_layers.filter(|_| is_decoder).unwrap_or(self.num_layers).get();
        let (heads, width, ffn_width) = (self.num_heads.get(), loader.width, self.d_ff.get());
        let attention_width = heads * self.d_kv.get();
        // Fails if a head is wider than the kernels allow.
        head_width(attention_width, heads)?;
        let activation = match self.feed_forward_proj.as_deref().unwrap_or("relu") {
            "gated-gelu" => Activation { function: activation_function("gelu_new")?, gated: true },
            name => Activation {
                function: activation_function(name.trim_start_matches("gated-"))?,
                gated: name.starts_with("gated-"),
            },
        };
        // A model whose output layer is tied to its embeddings scales its final states. That scale
        // is folded into the final norm.
        let is_scaled =
            is_decoder && self.scale_decoder_outputs.or(self.tie_word_embeddings).unwrap_or(true);
        let final_scale = if is_scaled { (width as f32).sqrt().recip() } else { 1.0 };

        // Sublayers are numbered through the whole stack. Each is loaded with the norm of the
        // next one, so that its residual addition and that norm run as one operation.
        let per_layer = if is_decoder { 3 } else { 2 };
        let name = |sublayer: usize, part: &str| {
            format!("{side}.block.{}.layer.{}.{part}", sublayer / per_layer, sublayer % per_layer)
        };
        let norm_before = |sublayer: usize| match sublayer < depth * per_layer {
            true => loader.norm(&name(sublayer, "layer_norm"), 1.0),
            false => loader.norm(&format!("{side}.final_layer_norm"), final_scale),
        };
        let attention = |sublayer: usize, kind: &str| {
            let names = ["q", "k", "v", "o"].map(|part| name(sublayer, &format!("{kind}.{part}")));
            loader.attention(names, attention_width, norm_before(sublayer + 1)?)
        };
        let layer = |index: usize| {
            let (first, last) = (index * per_layer, (index + 1) * per_layer - 1);
            let dense = |parts: &[&str]| {
                parts
                    .iter()
                    .map(|part| name(last, &format!("DenseReluDense.{part}")))
                    .collect::<Vec<_>>()
            };
            Ok(TransformerLayer {
                self_attention: attention(first, "SelfAttention")?,
                relative_positions: None,
                cross_attention: is_decoder
                    .then(|| attention(first + 1, "EncDecAttention"))
                    .transpose()?,
                expand: loader.linear(
                    &dense(if activation.gated { &["wi_0", "wi_1"] } else { &["wi"] }),
                    width,
                    ffn_width,
                )?,
                contract: loader.linear(&dense(&["wo"]), ffn_width, width)?,
                norm: norm_before(last + 1)?,
            })
        };
        Ok(LayerStack {
            heads,
            attention_width,
            attention_scale: 1.0,
            activation,
            own_embeddings: None,
            positions: None,
            position_bias: Some(self.position_bias(
                loader,
                &name(0, "SelfAttention.relative_attention_bias.weight"),
                is_decoder,
            )?),
            input_norm: Some(norm_before(0)?),
            layers: (0..depth).into_par_iter().map(layer).collect::<Result<_>>()?,
        })
    }

    /// Expands the learned relative position buckets into a table indexed by distance, so that the
    /// kernels need no logarithm.
    fn position_bias<B: Backend>(
        &self,
        loader: &LayerLoader<B>,
        name: &str,
        is_decoder: bool,
    ) -> Result<B::Matrix> {
        let (heads, buckets) = (self.num_heads.get(), self.relative_attention_num_buckets);
        let max_distance = self.relative_attention_max_distance.unwrap_or(128) as isize;
        if buckets < 4 || max_distance <= buckets as isize / 2 || max_distance > i16::MAX.into() {
            return Err(unsupported(format!(
                "{buckets} position buckets up to distance {max_distance}"
            )));
        }
        let learned = loader.weights.read(name, &[buckets, heads])?;
        // Near distances have a bucket each, and far ones share buckets that grow exponentially.
        let bucket = |distance: usize, buckets: usize| {
            let exact = buckets / 2;
            if distance < exact {
                return distance;
            }
            let share =
                (distance as f32 / exact as f32).ln() / (max_distance as f32 / exact as f32).ln();
            (exact + (share * (buckets - exact) as f32) as usize).min(buckets - 1)
        };
        let bucket_at = |offset: isize| match (is_decoder, offset > 0) {
            (true, _) => bucket(offset.min(0).unsigned_abs(), buckets),
            (false, ahead) => {
                bucket(offset.unsigned_abs(), buckets / 2) + if ahead { buckets / 2 } else { 0 }
            }
        };
        let cells = (0..heads)
            .flat_map(|head| (-max_distance..=max_distance).map(move |offset| (head, offset)));
        let table: Vec<_> =
            cells.map(|(head, offset)| learned[bucket_at(offset) * heads + head]).collect();
        loader.backend.upload_weights(&table, 2 * max_distance as usize + 1)
    }
}
