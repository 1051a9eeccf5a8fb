//! Finds a word's senses by clustering its occurrences by their substitutes, for `lexsub senses`.
//! It reads a finished run, and runs no model.
//!
//! `occurrences` deals the run's targets into temporary files by word. For each word, `cluster`
//! groups an even sample of them, and then gives every occurrence the nearest group. `induce`
//! describes each group as a [`WordSense`], and `publish` adds them to the run as two tables.
//!
//! Memory grows with the number of distinct words, and not with the corpus.

mod cluster;
mod induce;
mod occurrences;
mod publish;

pub use induce::{WordSense, senses_of};
pub use publish::publish_senses;
