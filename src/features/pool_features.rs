//! The features of one target's candidates, as a ranker reads them.

use crate::text::Word;

/// One candidate's numeric features.
pub type FeatureVector = Vec<Option<f32>>;

#[derive(Clone, Default)]
pub struct PoolFeatures {
    /// A vector for each candidate, in the order of the pool. Its columns are those of
    /// `definitions`.
    pub rows: Vec<FeatureVector>,
    /// The categorical features that all candidates share, each as `name=value`.
    pub categories: Vec<Word>,
    /// The categorical features of each candidate; empty if no group has any.
    pub own_categories: Vec<Vec<Word>>,
    /// The log-odds that the filter takes off each candidate's score; empty for none. No ranker is
    /// trained on them.
    pub penalties: Vec<f32>,
}

impl PoolFeatures {
    pub fn own_categories_of(&self, candidate: usize) -> &[Word] {
        self.own_categories.get(candidate).map_or(&[], Vec::as_slice)
    }
}
