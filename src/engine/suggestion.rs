//! The result of `suggest`, which is part of the public interface.

use serde::Serialize;

/// A word of the text, and what could stand in its place.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Suggestion {
    /// As it is written.
    pub form: String,
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// `n`, `v`, `a` (adjective) or `r` (adverb).
    pub pos: String,
    /// The sentence that it is in, without brackets.
    pub sentence: String,
    /// Where it starts in `sentence`, in bytes.
    pub byte_start: usize,
    /// Where it ends there.
    pub byte_end: usize,
    /// The best first.
    pub substitutes: Vec<Substitute>,
}

/// A word that could replace another.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Substitute {
    /// Inflected and cased to fit.
    pub form: String,
    /// What the "a" or "an" before it must become, if that changes.
    pub article: Option<String>,
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// What the ranker orders by.
    pub score: f32,
    /// That someone asked for substitutes gives this one. Only lexsub's own rankers have it.
    pub probability: Option<f32>,
    /// The candidate sources that proposed it.
    pub sources: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) explanation: Option<Vec<Contribution>>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Contribution {
    pub feature: String,
    pub value: Option<f32>,
    pub effect: f32,
}

pub const FEATURES_NAMED: usize = 4;
