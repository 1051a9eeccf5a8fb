//! Loads a BERT or RoBERTa checkpoint (bare, with a masked-language-model head, or with one
//! regression output): maps its configuration and tensor names onto the shared transformer layers.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;

use super::centring::centring_changes;
use super::checkpoint::ModelCheckpoint;
use super::layer_loader::{LayerLoader, activation_function, head_width, unsupported};
use super::networks::{
    AdaptedLayers, EncoderHead, EncoderOnly, HeadKind, HeadTransform, LoadedEncoder, OutputRows,
};
use crate::error::Result;
use crate::model::backend::{Activation, Backend};
use crate::model::transformer::{LayerStack, Transformer, TransformerLayer};

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum BertFamily {
    Bert,
    Roberta,
}

/// The fields of `config.json` that loading needs.
#[derive(Deserialize)]
pub struct BertConfig {
    model_type: BertFamily,
    vocab_size: NonZeroUsize,
    hidden_size: NonZeroUsize,
    num_hidden_layers: NonZeroUsize,
    num_attention_heads: NonZeroUsize,
    intermediate_size: NonZeroUsize,
    max_position_embeddings: u16,
    type_vocab_size: NonZeroUsize,
    hidden_act: String,
    layer_norm_eps: f32,
    position_embedding_type: Option<String>,
}

impl BertConfig {
    /// RoBERTa's position table starts with two rows that are never used.
    fn position_offset(&self) -> usize {
        if self.model_type == BertFamily::Roberta { 2 } else { 0 }
    }

    pub fn max_positions(&self) -> usize {
        usize::from(self.max_position_embeddings).saturating_sub(self.position_offset())
    }

    pub fn layers(&self) -> usize {
        self.num_hidden_layers.get()
    }

    fn loader<'a, B>(&self, backend: &'a B, weights: &'a ModelCheckpoint) -> LayerLoader<'a, B> {
        let (width, epsilon) = (self.hidden_size.get(), self.layer_norm_eps);
        LayerLoader { backend, weights, width, epsilon, biased: true }
    }

    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
        head: HeadKind,
    ) -> Result<LoadedEncoder<B>> {
        if let Some(kind) = self.position_embedding_type.as_ref().filter(|&kind| kind != "absolute")
        {
            return Err(unsupported(format!("{kind} position embeddings")));
        }
        let (width, vocabulary) = (self.hidden_size.get(), self.vocab_size.get());
        let (loader, prefix) = (self.loader(&backend, weights), tensor_prefix(weights));
        let table = weights.read(&input_embeddings(weights), &[vocabulary, width])?;
        let encoder = self.stack(&loader, prefix)?;
        let (head, output_rows) = match head {
            HeadKind::None => (EncoderHead::None, None),
            HeadKind::Masked => {
                let rows = self.output_rows(weights)?;
                let output = backend.prepare_logits(&rows.rows, width, Some(&rows.bias))?;
                (
                    EncoderHead::Masked { transform: self.head_transform(&loader)?, output },
                    Some(rows),
                )
            }
            HeadKind::Regression => (self.regression_head(&loader, prefix)?, None),
        };
        let base = Transformer {
            width,
            vocabulary,
            embeddings: backend.upload_weights(&table, width)?,
            embedding_scale: 1.0,
            max_positions: self.max_positions(),
            encoder,
            backend,
        };
        Ok(LoadedEncoder {
            network: EncoderOnly { base, head },
            embedding_table: table,
            output: output_rows,
        })
    }

    /// Loads the layers both without and with the updates of `adapter`, which have this `rank`.
    /// Also returns the input embeddings and the output layer, on the host.
    pub fn load_adapted<B: Backend>(
        &self,
        backend: B,
        weights: &ModelCheckpoint,
        adapter: &ModelCheckpoint,
        rank: NonZeroUsize,
    ) -> Result<(AdaptedLayers<B>, Vec<f32>, OutputRows)> {
        let widths = [self.hidden_size.get(), self.intermediate_size.get()];
        let means = adapter.read("norm_means", &[2 * self.layers(), widths[0]])?;
        let changes = |weights: &ModelCheckpoint| {
            centring_changes(weights, tensor_prefix(weights), &means, widths)
        };
        let updated = weights.updated_by(adapter, rank)?;
        let updated = &updated.with_biases_changed(changes(&updated)?);
        let weights = &weights.with_biases_changed(changes(weights)?);
        let LoadedEncoder { network: EncoderOnly { base, .. }, embedding_table, .. } =
            self.load(backend, weights, HeadKind::None)?;
        let loader = self.loader(&base.backend, updated);
        let layers = AdaptedLayers {
            head: self.head_transform(&self.loader(&base.backend, weights))?,
            adapted: self.stack(&loader, tensor_prefix(weights))?,
            adapted_head: self.head_transform(&loader)?,
            base,
        };
        Ok((layers, embedding_table, self.output_rows(weights)?))
    }

    fn stack<B: Backend>(&self, loader: &LayerLoader<B>, prefix: &str) -> Result<LayerStack<B>> {
        let (width, heads) = (loader.width, self.num_attention_heads.get());
        let ffn_width = self.intermediate_size.get();
        let layer = |index: usize| {
            let name = |part: &str| format!("{prefix}encoder.layer.{index}.{part}");
            let names = ["self.query", "self.key", "self.value", "output.dense"]
                .map(|part| name(&format!("attention.{part}")));
            let norm = loader.norm(&name("attention.output.LayerNorm"), 1.0)?;
            Ok(TransformerLayer {
                self_attention: loader.attention(names, width, norm)?,
                relative_positions: None,
                cross_attention: None,
                expand: loader.linear(&[name("intermediate.dense")], width, ffn_width)?,
                contract: loader.linear(&[name("output.dense")], ffn_width, width)?,
                norm: loader.norm(&name("output.LayerNorm"), 1.0)?,
            })
        };
        let layers = (0..self.num_hidden_layers.get()).into_par_iter().map(layer);
        Ok(LayerStack {
            heads,
            attention_width: width,
            attention_scale: (head_width(width, heads)? as f32).sqrt().recip(),
            activation: Activation {
                function: activation_function(&self.hidden_act)?,
                gated: false,
            },
            own_embeddings: None,
            positions: Some(self.positions(loader, prefix)?),
            position_bias: None,
            input_norm: Some(loader.norm(&format!("{prefix}embeddings.LayerNorm"), 1.0)?),
            layers: layers.collect::<Result<_>>()?,
        })
    }

    /// Builds two copies of the position table, one for each segment, with that segment's
    /// token-type embedding added in.
    fn positions<B: Backend>(&self, loader: &LayerLoader<B>, prefix: &str) -> Result<B::Matrix> {
        let width = loader.width;
        let read = |name: &str, rows: usize| {
            loader
                .weights
                .read(&format!("{prefix}embeddings.{name}_embeddings.weight"), &[rows, width])
        };
        let positions = read("position", self.max_position_embeddings.into())?;
        let segments = read("token_type", self.type_vocab_size.get())?;
        let mut table = Vec::new();
        for segment in segments.chunks(width).cycle().take(2) {
            let used = positions.iter().skip(self.position_offset() * width);
            table.extend(used.zip(segment.iter().cycle()).map(|(a, b)| a + b));
        }
        loader.backend.upload_weights(&table, width)
    }

    /// The name of a tensor of the masked-language-model head.
    fn in_head(&self, part: &str) -> String {
        match self.model_type {
            BertFamily::Bert => format!("cls.predictions.{part}"),
            BertFamily::Roberta => format!("lm_head.{part}"),
        }
    }

    fn head_transform<B: Backend>(&self, loader: &LayerLoader<B>) -> Result<HeadTransform<B>> {
        let (dense, norm) = match self.model_type {
            BertFamily::Bert => ("transform.dense", "transform.LayerNorm"),
            BertFamily::Roberta => ("dense", "layer_norm"),
        };
        Ok(HeadTransform {
            dense: loader.linear(&[self.in_head(dense)], loader.width, loader.width)?,
            norm: loader.norm(&self.in_head(norm), 1.0)?,
        })
    }

    fn output_rows(&self, weights: &ModelCheckpoint) -> Result<OutputRows> {
        let (width, vocabulary) = (self.hidden_size.get(), self.vocab_size.get());
        let read = |names: [String; 2], shape: &[usize]| {
            weights.read(weights.first_of(&[&names[0], &names[1]]), shape)
        };
        Ok(OutputRows {
            rows: read(
                [self.in_head("decoder.weight"), input_embeddings(weights)],
                &[vocabulary, width],
            )?,
            bias: read([self.in_head("decoder.bias"), self.in_head("bias")], &[vocabulary])?,
        })
    }

    fn regression_head<B: Backend>(
        &self,
        loader: &LayerLoader<B>,
        prefix: &str,
    ) -> Result<EncoderHead<B>> {
        let (dense, output) = match self.model_type {
            BertFamily::Bert => (format!("{prefix}pooler.dense"), "classifier"),
            BertFamily::Roberta => ("classifier.dense".into(), "classifier.out_proj"),
        };
        Ok(EncoderHead::Regression {
            weights: loader.weights.read(&format!("{output}.weight"), &[1, loader.width])?,
            bias: loader.weights.read(&format!("{output}.bias"), &[1])?[0],
            dense: loader.linear(&[dense], loader.width, loader.width)?,
        })
    }
}

/// What the names of the encoder's tensors start with. A checkpoint without a head has no prefix.
fn tensor_prefix(weights: &ModelCheckpoint) -> &'static str {
    let has_prefix = |prefix: &&str| weights.has(&format!("{prefix}embeddings.LayerNorm.weight"));
    ["bert.", "roberta."].into_iter().find(has_prefix).unwrap_or("")
}

fn input_embeddings(weights: &ModelCheckpoint) -> String {
    format!("{}embeddings.word_embeddings.weight", tensor_prefix(weights))
}
