//! Builds a network on a device from a Hugging Face checkpoint.
//!
//! Each architecture has one file, which knows its `config.json` and the names of its tensors.
//! [`Seq2SeqConfig`] (T5, or BART and its kin) loads an [`EncoderDecoder`], and [`EncoderConfig`]
//! (BERT, RoBERTa or XLNet) loads an [`EncoderOnly`]. Both read from a [`ModelCheckpoint`]. Layers
//! are converted to `f32` and packed for the device in parallel, once per load.

mod bart;
mod bert;
mod centring;
mod checkpoint;
mod encoder_config;
mod layer_loader;
mod networks;
mod seq2seq_config;
mod sinusoids;
mod t5;
mod xlnet;

pub use bert::BertConfig;
pub use checkpoint::ModelCheckpoint;
pub use encoder_config::EncoderConfig;
pub use layer_loader::read_config;
pub use networks::{
    AdaptedLayers, EncoderDecoder, EncoderHead, EncoderOnly, HeadKind, LoadedEncoder,
    LoadedSeq2Seq, OutputRows, SpecialTokens,
};
pub use seq2seq_config::Seq2SeqConfig;
