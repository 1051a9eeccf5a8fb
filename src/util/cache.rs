//! A bounded in-memory cache that threads share. Tokenizers, candidate sources and features keep
//! costly per-word results in it.

use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

/// The number of separately locked parts: enough that threads seldom wait for the same lock.
const STRIPES: usize = 16;

/// This is one setting for the process, as the memory limit is. No result depends on it.
static KEEP_SMALL: AtomicBool = AtomicBool::new(false);

/// Whether the caches that are made from now on hold only an eighth of their usual entries.
pub fn keep_caches_small(is_small: bool) {
    KEEP_SMALL.store(is_small, Relaxed);
}

/// The entries that a new cache may hold, of the `usual` number.
pub(super) fn allowed_entries(usual: usize) -> usize {
    if KEEP_SMALL.load(Relaxed) { usual.div_ceil(8) } else { usual }
}

struct Generations<K, V> {
    young: FxHashMap<K, Arc<V>>,
    old: FxHashMap<K, Arc<V>>,
}

impl<K, V> Default for Generations<K, V> {
    fn default() -> Self {
        Self { young: FxHashMap::default(), old: FxHashMap::default() }
    }
}

/// Approximates LRU eviction with two generations.
///
/// A hit moves an entry to the young generation. When that is full it replaces the old one, whose
/// entries are dropped. Frequent words therefore stay without any per-entry bookkeeping.
pub struct Cache<K, V> {
    generation_size: usize,
    stripes: [Mutex<Generations<K, V>>; STRIPES],
}

impl<K: Hash + Eq, V> Cache<K, V> {
    pub fn new(capacity: usize) -> Self {
        let generation_size = allowed_entries(capacity) / (2 * STRIPES);
        Self { generation_size, stripes: Default::default() }
    }

    fn lock(&self, key: &K) -> MutexGuard<'_, Generations<K, V>> {
        // The hash maps use the lowest and highest bits of the hash, so the stripe takes middle
        // ones.
        let stripe = (FxBuildHasher.hash_one(key) >> 32) as usize % STRIPES;
        self.stripes[stripe].lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn find(&self, key: &K) -> Option<Arc<V>> {
        let Generations { young, old } = &mut *self.lock(key);
        young.get(key).cloned().or_else(|| {
            let (key, value) = old.remove_entry(key)?;
            young.insert(key, value.clone());
            Some(value)
        })
    }

    pub fn insert(&self, key: K, value: V) -> Arc<V> {
        let value = Arc::new(value);
        let Generations { young, old } = &mut *self.lock(&key);
        if young.len() >= self.generation_size {
            *old = std::mem::take(young);
        }
        young.insert(key, value.clone());
        value
    }

    /// Returns the cached value, or computes and caches it. `make` runs with no lock held, so two
    /// threads may both compute the same value.
    pub fn try_get<E>(&self, key: K, make: impl FnOnce() -> Result<V, E>) -> Result<Arc<V>, E> {
        self.find(&key).map_or_else(|| Ok(self.insert(key, make()?)), Ok)
    }

    /// [`Self::try_get`] for a computation that cannot fail.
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
