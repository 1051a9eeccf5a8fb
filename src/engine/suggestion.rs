//! The result of `suggest`, which is part of the public interface.

use serde::Serialize;

/// A word of the text, and what could stand in its place.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// The word as it is written.
    pub form: String,
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// `n`, `v`, `a` (adjective) or `r` (adverb).
    pub pos: String,
    /// The sentence that it is in, without brackets.
    pub sentence: String,
    /// The word's start in `sentence`, in bytes.
    pub byte_start: usize,
    /// The word's end in `sentence`, in bytes, exclusive.
    pub byte_end: usize,
    /// The substitutes, with the best first.
    pub substitutes: Vec<Substitute>,
}

/// A word that could replace another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Substitute {
    /// The substitute, inflected and cased to fit the sentence.
    pub form: String,
    /// What the "a" or "an" before it must become, if that changes.
    pub article: Option<String>,
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// The ranker's score, by which substitutes are ordered.
    pub score: f32,
    /// The probability that it is right: for the built-in methods, that it fits the sentence and keeps
    /// its meaning. Only lexsub's own rankers have it.
    pub probability: Option<f32>,
    /// The candidate sources that proposed it.
    pub sources: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Vec<Contribution>>,
}

/// How much one feature adds to a substitute's score, compared with the average candidate.
#[derive(Clone, Debug, Serialize)]
pub struct Contribution {
    pub feature: String,
    pub value: Option<f32>,
    pub effect: f32,
}

/// How many features an explanation names for each substitute.
pub const FEATURES_NAMED: usize = 4;
