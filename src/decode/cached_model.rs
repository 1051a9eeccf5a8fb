//! Pairs a loaded model with the cache of its outputs. Scorers hold their models in this form.

use std::ops::Deref;

use crate::store::io::{CacheKey, ModelCache};

/// A model and its output cache. Dereferences to the model.
pub struct CachedModel<M> {
    pub model: M,
    /// A hash of the weights, the device and the precision, from which every cache key derives.
    pub key: CacheKey,
    pub cache: ModelCache,
    /// The rows that one forward pass on its device should have.
    pub pass_rows: usize,
}

impl<M> Deref for CachedModel<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.model
    }
}
