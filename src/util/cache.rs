//! A bounded cache that threads share, for what is costly to work out about a word.

use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// Threads seldom want the same one of so many parts at once.
const PARTS: usize = 16;

type Generations<K, V> = [FxHashMap<K, Arc<V>>; 2];

/// Keeps two generations. What is not asked for during a whole one is dropped, and frequent words
/// stay without any bookkeeping.
pub struct Cache<K, V> {
    generation_size: usize,
    parts: [Mutex<Generations<K, V>>; PARTS],
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(capacity: usize) -> Self {
        Self { generation_size: capacity / (2 * PARTS), parts: Default::default() }
    }

    fn lock(&self, key: &K) -> MutexGuard<'_, Generations<K, V>> {
        // The maps use the hash's lowest and highest bits.
        let part = (FxBuildHasher.hash_one(key) >> 32) as usize % PARTS;
        self.parts[part].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn find(&self, key: &K) -> Option<Arc<V>> {
        let [young, old] = &mut *self.lock(key);
        young.get(key).cloned().or_else(|| {
            let (key, value) = old.remove_entry(key)?;
            young.insert(key, value.clone());
            Some(value)
        })
    }

    pub fn insert(&self, key: K, value: V) -> Arc<V> {
        let (value, [young, old]) = (Arc::new(value), &mut *self.lock(&key));
        if young.len() >= self.generation_size {
            *old = std::mem::take(young);
        }
        young.insert(key, value.clone());
        value
    }

    /// `make` runs with no lock held, so two threads may both make the same value.
    pub fn try_get<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        self.find(&key).map_or_else(|| Ok(self.insert(key, make()?)), Ok)
    }

    pub fn get(&self, key: K, make: impl FnOnce() -> V) -> Arc<V> {
        let Ok(value) = self.try_get::<Infallible>(key, || Ok(make()));
        value
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_is_in_use_stays_and_the_rest_goes() {
        let cache = super::Cache::new(128);
        for key in 1..1000 {
            assert_eq!(*cache.get(0, || key), 1);
            cache.get(key, || key);
        }
        assert!(cache.find(&1).is_none() && cache.find(&999).is_some());
    }
}
