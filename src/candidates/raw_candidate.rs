//! A word as a source proposes it, before it is filtered and inflected.

use crate::text::Word;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RawCandidate {
    pub lemma: Word,
    /// Empty until it is inflected, unless a model proposed one.
    pub form: Word,
}

pub fn best_first(mut scored: Vec<(RawCandidate, f32)>) -> Vec<RawCandidate> {
    scored.sort_by(|a, b| b.1.total_cmp(&a.1).then_with(|| a.0.lemma.cmp(&b.0.lemma)));
    scored.into_iter().map(|(raw, _)| raw).collect()
}

impl RawCandidate {
    pub fn of_lemma(lemma: &str) -> Self {
        Self { lemma: lemma.into(), form: Word::default() }
    }
}
