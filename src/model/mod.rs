//! Loads pretrained transformers and runs them on the CPU or a GPU. This module deals in tokens and
//! log-probabilities; `decode` turns those into scores of substitutes.
//!
//! - [`ModelFiles`] finds a model in a folder or downloads it from a hub.
//! - [`Placement`] resolves the device and precision settings, and opens a [`Device`].
//! - From those two, [`Encoder`] loads BERT, RoBERTa or XLNet, and [`Seq2SeqModel`] loads T5, BART,
//!   Marian, FSMT or Pegasus. The latter starts a [`Decoder`] for each batch.
//! - [`AdaptedEncoder`] loads RoBERTa with an [`Adapter`], and predicts lemmas.
//! - All kinds of model have a tokenizer, and static word vectors as [`Embeddings`].
//!
//! Underneath, `architecture` maps each checkpoint format onto the one forward pass in
//! `transformer`, which calls the operations of a `backend`.
//!
//! Loading reads all the weights and copies them to the device, so a model is loaded once and
//! shared among threads. A forward pass costs about two operations per weight for each token, and
//! batches have no padding.

mod adapted;
mod architecture;
mod backend;
mod backend_cases;
mod decoder;
mod device;
mod embeddings;
mod encoder;
mod hub;
mod neighbours;
mod pooling;
mod projection;
mod seq2seq;
mod tokenizer;
mod transformer;

pub use adapted::{AdaptedEncoder, Adapter, DEFAULT_ADAPTER, TargetReading, TargetToken};
pub use architecture::HeadKind;
pub use backend::{GpuInventory, has_fast_int8, matmul_totals};
pub use backend_cases::operation_cases;
pub use decoder::{Decoder, DecoderNode, NodeId};
pub use device::{BatchLimits, Device, DeviceChoice, Placement, Precision};
pub use embeddings::{Embedding, Embeddings};
pub use encoder::{Encoder, MaskedPrediction};
pub use hub::{ModelFiles, ModelKind};
pub use seq2seq::Seq2SeqModel;
pub use tokenizer::last_gap;
pub use transformer::Sequence;
