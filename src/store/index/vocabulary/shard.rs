//! Partitions words into hash buckets, and buckets into shards, so that separate tasks can build
//! the parts of an index.

use serde::Serialize;

pub const BUCKETS: usize = 64;
pub type WordId = u32;

pub fn bucket_of(word: &[u8]) -> usize {
    xxhash_rust::xxh3::xxh3_64(word) as usize % BUCKETS
}

/// One of `count` partitions of the words. `count` is a power of two, and a shard holds the buckets
/// that equal `index` modulo `count`.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// The shards for an index of `records` records: enough to share among threads, but none tiny.
    pub fn all_for(records: u64, records_per_shard: u64) -> Vec<Self> {
        let count =
            records.div_ceil(records_per_shard).next_power_of_two().min(BUCKETS as u64) as usize;
        (0..count).map(|index| Self { index, count }).collect()
    }

    /// The index of a word's shard among `count` shards, and the word's row in that shard.
    #[inline]
    pub fn locate(word: WordId, count: usize) -> (usize, usize) {
        (word as usize & (count - 1), word as usize >> count.trailing_zeros())
    }

    pub fn holds(self, word: WordId) -> bool {
        Self::locate(word, self.count).0 == self.index
    }

    /// The word in a row of this shard: the inverse of [`Self::locate`].
    pub fn word_at(self, row: usize) -> WordId {
        (row * self.count + self.index) as WordId
    }

    pub fn buckets(self) -> impl Iterator<Item = usize> {
        (self.index..BUCKETS).step_by(self.count)
    }
}
