//! The shapes of network that a checkpoint is loaded into: encoder-decoder, encoder-only and adapted.
//! The architecture files build them, and the model's `decoder` and `encoder` run them.

use crate::error::Result;
use crate::model::backend::{Backend, Norm};
use crate::model::transformer::{LayerStack, Transformer};

/// The layers of an encoder-decoder.
pub struct EncoderDecoder<B: Backend> {
    pub base: Transformer<B>,
    pub decoder: LayerStack<B>,
    /// The layer from the decoder's final states to logits.
    pub output: B::Linear,
}

pub struct LoadedSeq2Seq<B: Backend> {
    pub network: EncoderDecoder<B>,
    /// A copy of the input embeddings on the host.
    pub embedding_table: Vec<f32>,
}

/// The special tokens that an encoder-decoder expects around its source and its output.
pub struct SpecialTokens {
    pub source_start: Vec<u32>,
    pub output_start: Vec<u32>,
    /// The end-of-sequence token, which closes both.
    pub end: u32,
}

/// The layers of a BERT, RoBERTa or XLNet model.
pub struct EncoderOnly<B: Backend> {
    pub base: Transformer<B>,
    pub head: EncoderHead<B>,
}

pub struct LoadedEncoder<B: Backend> {
    pub network: EncoderOnly<B>,
    /// A copy of the input embeddings on the host.
    pub embedding_table: Vec<f32>,
    /// Present if the network has a masked-language-model head.
    pub output: Option<OutputRows>,
}

/// Which head to load on top of an encoder.
#[derive(Clone, Copy)]
pub enum HeadKind {
    /// No head: the model gives only its hidden states.
    None,
    /// The masked-language-model head, which predicts tokens.
    Masked,
    /// A head that gives one score per sequence.
    Regression,
}

/// The layers of a head; see [`HeadKind`].
pub enum EncoderHead<B: Backend> {
    None,
    Masked {
        transform: HeadTransform<B>,
        output: B::Linear,
    },
    /// XLNet predicts a token from one more row, which attends to the text from that token's
    /// position. The row's input is the embedding that follows those of the vocabulary.
    QueryStream {
        output: B::Linear,
    },
    Regression {
        dense: B::Linear,
        weights: Vec<f32>,
        bias: f32,
    },
}

/// The layers of a masked-language-model head that come before its output layer.
pub struct HeadTransform<B: Backend> {
    pub dense: B::Linear,
    pub norm: Norm<B>,
}

impl<B: Backend> HeadTransform<B> {
    pub fn apply(&self, base: &Transformer<B>, states: &B::Matrix) -> Result<B::Matrix> {
        let backend = &base.backend;
        let mut inner =
            backend.activate(backend.linear(states, &self.dense)?, base.encoder.activation)?;
        backend.add_norm(&mut inner, None, &self.norm)
    }
}

/// The layers of a RoBERTa model, both as they were pretrained and with an adapter's updates.
pub struct AdaptedLayers<B: Backend> {
    pub base: Transformer<B>,
    pub head: HeadTransform<B>,
    pub adapted: LayerStack<B>,
    pub adapted_head: HeadTransform<B>,
}

/// A host copy of the last layer of a masked-language-model head, with a row for each token.
pub struct OutputRows {
    pub rows: Vec<f32>,
    pub bias: Vec<f32>,
}
