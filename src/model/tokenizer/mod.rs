//! A model's subword [`Tokenizer`]. `subwords` has it, and `framing` the special tokens that it puts
//! around an encoder's input.

mod framing;
mod subwords;

pub use subwords::{Tokenizer, last_gap};
