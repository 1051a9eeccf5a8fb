//! Turns raw English text into sentences with tokens, tags, lemmas and labelled dependencies.
//! Target selection, the thesaurus and the features all work on this annotation.
//!
//! An [`Annotator`] holds the model and is shared between threads; each thread annotates through
//! its own [`AnnotatorWorker`]. A paragraph goes through these steps:
//!
//! 1. `segment` and `tokenize` find sentences and tokens, by rule.
//! 2. `headline` takes away the capitals of a headline, and `word` hashes each word's properties.
//! 3. `tagger` assigns tags, and `parser` builds the dependency tree from `transitions` and
//!    `parser_features`. Both are greedy, and score their choices with a `perceptron`.
//! 4. `lemma` derives each lemma from the word and its tag.
//!
//! `train` makes a `model` from a treebank, and [`measure`] scores it. The embedded model is under
//! five megabytes. Annotation takes time linear in the text, most of it in looking up weights.

mod accuracy;
mod annotator;
mod headline;
mod lemma;
mod model;
mod parser;
mod parser_features;
mod perceptron;
mod segment;
mod tagger;
mod tokenize;
mod train;
mod transitions;
mod word;

pub use accuracy::measure;
#[cfg(test)]
pub use annotator::for_tests;
pub use annotator::{Annotator, AnnotatorWorker};
pub use headline::Casing;
pub use segment::segment_paragraph;
