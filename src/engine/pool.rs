//! The engine's results for one target: its candidates with their features, and then in order.

use rustc_hash::FxHashSet;

use crate::candidates::{Candidate, Pool};
use crate::features::PoolFeatures;
use crate::rank::{Ranker, Scored};
use crate::text::{Pos, Word};

/// A target's candidates with their features.
#[derive(Clone)]
pub struct FeaturizedPool {
    pub pool: Pool,
    pub features: PoolFeatures,
}

impl FeaturizedPool {
    /// Scores the candidates, and returns them with the best first.
    pub fn order(&self, pos: Pos, ranker: &Ranker) -> Vec<Scored> {
        one_per_lemma(ranker.rank(pos, &self.features), |at| &self.pool[at].lemma)
    }
}

/// Keeps only the best form of each lemma. `lemma` gives that of the candidate at an index.
pub fn one_per_lemma<'a>(mut order: Vec<Scored>, lemma: impl Fn(usize) -> &'a Word) -> Vec<Scored> {
    let mut seen = FxHashSet::default();
    order.retain(|scored| seen.insert(lemma(scored.at)));
    order
}

/// A target's candidates with their features, and their order under a ranker.
pub struct RankedPool {
    pub featurized: FeaturizedPool,
    pub order: Vec<Scored>,
}

impl RankedPool {
    pub fn best_first(&self) -> impl Iterator<Item = (&Candidate, Scored)> {
        self.order.iter().map(|&scored| (&self.featurized.pool[scored.at], scored))
    }
}
