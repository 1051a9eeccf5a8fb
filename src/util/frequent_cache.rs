//! A bounded cache for values that every thread reads thousands of times per target, such as a
//! word's tokens.
//!
//! The keys that come first are kept for good, in a table that is read without a lock or any write.
//! In running text those include all the frequent words. Later keys go to an ordinary [`Cache`].

use std::borrow::{Borrow, Cow};
use std::convert::Infallible;
use std::hash::{BuildHasher, Hash};
use std::sync::OnceLock;

use rustc_hash::FxBuildHasher;

use super::cache::{Cache, allowed_entries};

/// The slots that are tried for a key.
const PROBES: usize = 4;

type Bucket<K, V> = [OnceLock<Box<(K, V)>>; PROBES];

pub struct FrequentCache<K, V> {
    buckets: Box<[Bucket<K, V>]>,
    overflow: Cache<K, V>,
}

impl<K: Hash + Eq, V: Clone> FrequentCache<K, V> {
    /// Keeps up to `capacity` entries for good, and a quarter as many more for a while.
    pub fn new(capacity: usize) -> Self {
        let buckets = allowed_entries(capacity).div_ceil(PROBES);
        let buckets = (0..buckets).map(|_| Bucket::default()).collect();
        Self { buckets, overflow: Cache::new(capacity / 4) }
    }

    /// Returns the cached value, or computes and caches it. Two threads may both compute it.
    #[inline]
    pub fn try_get<Q, E>(
        &self,
        key: &Q,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<Cow<'_, V>, E>
    where
        Q: Hash + Eq + ?Sized,
        K: Borrow<Q> + for<'q> From<&'q Q>,
    {
        self.find_or_insert(key, |key| key.into(), make)
    }

    /// [`Self::try_get`] for a key of the stored type, and a computation that cannot fail.
    #[inline]
    pub fn get(&self, key: &K, make: impl FnOnce() -> V) -> Cow<'_, V>
    where
        K: Clone,
    {
        let Ok(value) = self.find_or_insert::<K, Infallible>(key, K::clone, || Ok(make()));
        value
    }

    #[inline]
    fn find_or_insert<Q: Hash + Eq + ?Sized, E>(
        &self,
        key: &Q,
        own: impl FnOnce(&Q) -> K,
        make: impl FnOnce() -> Result<V, E>,
    ) -> Result<Cow<'_, V>, E>
    where
        K: Borrow<Q>,
    {
        let hash = FxBuildHasher.hash_one(key) & u64::from(u32::MAX);
        for slot in &self.buckets[((hash * self.buckets.len() as u64) >> 32) as usize] {
            match slot.get() {
                Some(entry) if entry.0.borrow() == key => return Ok(Cow::Borrowed(&entry.1)),
                Some(_) => {}
                None => {
                    let mut new = Some(Box::new((own(key), make()?)));
                    let kept = slot.get_or_init(|| new.take().expect("it is taken once"));
                    // Another thread may have filled the slot first, with any key.
                    return Ok(new.map_or(Cow::Borrowed(&kept.1), |new| Cow::Owned(new.1)));
                }
            }
        }
        Ok(Cow::Owned(V::clone(&*self.overflow.try_get(own(key), make)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::FrequentCache;

    #[test]
    fn the_first_keys_stay_and_later_ones_are_still_right() {
        let cache = FrequentCache::new(128);
        for key in 0..2000 {
            assert_eq!(*cache.get(&key, || key * 2), key * 2);
        }
        assert!((0..4).all(|key| *cache.get(&key, || -1) == key * 2));
        let kept = (0..2000).filter(|key| *cache.get(key, || -1) == key * 2).count();
        assert!((128..=128 + 64).contains(&kept), "{kept}");
    }
}
