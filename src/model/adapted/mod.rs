//! The model of the `one-pass` method: a pretrained RoBERTa encoder and a small [`Adapter`], which
//! together predict a target's substitutes as lemmas.
//!
//! [`AdaptedEncoder`] loads the two. `network` has its forward passes, and `lemma_table` the lemmas
//! that it chooses among.

mod adapter;
mod encoder;
mod lemma_table;
mod network;

pub use adapter::{Adapter, DEFAULT_ADAPTER};
pub use encoder::{AdaptedEncoder, TargetReading};
pub use network::TargetToken;
