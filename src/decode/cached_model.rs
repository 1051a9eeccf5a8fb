//! A loaded model together with the cache of its answers.

use std::ops::Deref;

use crate::store::io::{CacheKey, ModelCache};

/// A model, and where its answers are remembered.
pub struct CachedModel<M> {
    pub model: M,
    /// Covers the weights, the device and the precision.
    pub key: CacheKey,
    pub cache: ModelCache,
}

impl<M> Deref for CachedModel<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.model
    }
}
