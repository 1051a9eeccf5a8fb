//! The features of one target's candidates, as a ranker reads them.

use crate::text::Word;

/// One candidate's numeric features.
pub type FeatureVector = Vec<Option<f32>>;

#[derive(Clone, Default)]
pub struct PoolFeatures {
    /// In the order of the pool, and within a row in that of [`definitions`].
    pub rows: Vec<FeatureVector>,
    /// Those that describe the target's place, which all candidates share.
    pub categories: Vec<Word>,
    /// Those of each candidate; empty if no group has any.
    pub own_categories: Vec<Vec<Word>>,
}

impl PoolFeatures {
    pub fn own_categories_of(&self, candidate: usize) -> &[Word] {
        self.own_categories.get(candidate).map_or(&[], Vec::as_slice)
    }
}
