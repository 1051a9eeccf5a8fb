//! Labelled data, and training a ranker on it.

mod dataset;
mod detokenize;
mod training;

pub use training::{Recipe, train_ranker};
