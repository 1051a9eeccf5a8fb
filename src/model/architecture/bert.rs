//! BERT and RoBERTa: bare, with a masked-word head, or with one regression output.

use std::num::NonZeroUsize;

use rayon::prelude::*;
use serde::Deserialize;

use super::{Loader, function, head_width, unsupported};
use crate::error::Result;
use crate::model::backend::{Activation, Backend};
use crate::model::encoder::{EncoderOnly, Head, HeadKind, OutputRows};
use crate::model::transformer::{Layer, Stack, Transformer};
use crate::model::weights::Weights;

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Family {
    Bert,
    Roberta,
}

#[derive(Deserialize)]
pub struct Config {
    model_type: Family,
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

impl Config {
    /// RoBERTa's position table starts with two rows that are never used.
    fn position_offset(&self) -> usize {
        if self.model_type == Family::Roberta { 2 } else { 0 }
    }

    pub fn max_positions(&self) -> usize {
        usize::from(self.max_position_embeddings).saturating_sub(self.position_offset())
    }

    /// The network, its input embeddings on the host, and the last layer of a masked-word head.
    pub fn load<B: Backend>(
        &self,
        backend: B,
        weights: &Weights,
        head: HeadKind,
    ) -> Result<(EncoderOnly<B>, Vec<f32>, Option<OutputRows>)> {
        if let Some(kind) = self.position_embedding_type.as_ref().filter(|&kind| kind != "absolute")
        {
            return Err(unsupported(format!("{kind} position embeddings")));
        }
        let (width, vocabulary) = (self.hidden_size.get(), self.vocab_size.get());
        let epsilon = self.layer_norm_eps;
        let loader = Loader { backend: &backend, weights, width, epsilon, biased: true };
        let has_root = |root: &&str| weights.has(&format!("{root}embeddings.LayerNorm.weight"));
        let root = ["bert.", "roberta."].into_iter().find(has_root).unwrap_or("");
        let input = format!("{root}embeddings.word_embeddings.weight");
        let table = weights.read(&input, &[vocabulary, width])?;
        let encoder = self.stack(&loader, root)?;
        let (head, output_rows) = match head {
            HeadKind::None => (Head::None, None),
            HeadKind::Masked => {
                self.masked_head(&loader, &input).map(|(head, rows)| (head, Some(rows)))?
            }
            HeadKind::Regression => (self.regression_head(&loader, root)?, None),
        };
        let base = Transformer {
            width,
            vocabulary,
            embeddings: backend.upload(&table, width)?,
            embedding_scale: 1.0,
            max_positions: self.max_positions(),
            encoder,
            backend,
        };
        Ok((EncoderOnly { base, head }, table, output_rows))
    }

    fn stack<B: Backend>(&self, loader: &Loader<B>, root: &str) -> Result<Stack<B>> {
        let (width, heads) = (loader.width, self.num_attention_heads.get());
        let inner = self.intermediate_size.get();
        let layer = |number: usize| {
            let name = |part: &str| format!("{root}encoder.layer.{number}.{part}");
            let names = ["self.query", "self.key", "self.value", "output.dense"]
                .map(|part| name(&format!("attention.{part}")));
            let norm = loader.norm(&name("attention.output.LayerNorm"), 1.0)?;
            Ok(Layer {
                own: loader.attention(names, width, norm)?,
                cross: None,
                expand: loader.linear(&[name("intermediate.dense")], width, inner)?,
                contract: loader.linear(&[name("output.dense")], inner, width)?,
                norm: loader.norm(&name("output.LayerNorm"), 1.0)?,
            })
        };
        let layers = (0..self.num_hidden_layers.get()).into_par_iter().map(layer);
        Ok(Stack {
            heads,
            attention_width: width,
            attention_scale: (head_width(width, heads)? as f32).sqrt().recip(),
            activation: Activation { function: function(&self.hidden_act)?, gated: false },
            positions: Some(self.positions(loader, root)?),
            position_bias: None,
            input_norm: loader.norm(&format!("{root}embeddings.LayerNorm"), 1.0)?,
            layers: layers.collect::<Result<_>>()?,
        })
    }

    /// The position table twice over, with the embedding of each segment added in.
    fn positions<B: Backend>(&self, loader: &Loader<B>, root: &str) -> Result<B::Matrix> {
        let width = loader.width;
        let read = |name: &str, rows: usize| {
            loader
                .weights
                .read(&format!("{root}embeddings.{name}_embeddings.weight"), &[rows, width])
        };
        let positions = read("position", self.max_position_embeddings.into())?;
        let segments = read("token_type", self.type_vocab_size.get())?;
        let mut table = Vec::new();
        for segment in segments.chunks(width).cycle().take(2) {
            let used = positions.iter().skip(self.position_offset() * width);
            table.extend(used.zip(segment.iter().cycle()).map(|(a, b)| a + b));
        }
        loader.backend.upload(&table, width)
    }

    fn masked_head<B: Backend>(
        &self,
        loader: &Loader<B>,
        input: &str,
    ) -> Result<(Head<B>, OutputRows)> {
        let (width, vocabulary, weights) = (loader.width, self.vocab_size.get(), loader.weights);
        let (root, dense, norm) = match self.model_type {
            Family::Bert => ("cls.predictions", "transform.dense", "transform.LayerNorm"),
            Family::Roberta => ("lm_head", "dense", "layer_norm"),
        };
        let name = |part: &str| format!("{root}.{part}");
        let (dense, norm) =
            (loader.linear(&[name(dense)], width, width)?, loader.norm(&name(norm), 1.0)?);
        let rows = weights
            .read(weights.first_of(&[&name("decoder.weight"), input]), &[vocabulary, width])?;
        let bias = weights
            .read(weights.first_of(&[&name("decoder.bias"), &name("bias")]), &[vocabulary])?;
        let output = loader.backend.prepare_logits(&rows, width, Some(&bias))?;
        Ok((Head::Masked { dense, norm, output }, OutputRows { rows, bias }))
    }

    fn regression_head<B: Backend>(&self, loader: &Loader<B>, root: &str) -> Result<Head<B>> {
        let (dense, output) = match self.model_type {
            Family::Bert => (format!("{root}pooler.dense"), "classifier"),
            Family::Roberta => ("classifier.dense".into(), "classifier.out_proj"),
        };
        Ok(Head::Regression {
            weights: loader.weights.read(&format!("{output}.weight"), &[1, loader.width])?,
            bias: loader.weights.read(&format!("{output}.bias"), &[1])?[0],
            dense: loader.linear(&[dense], loader.width, loader.width)?,
        })
    }
}
