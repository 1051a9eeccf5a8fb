//! Words as numbers: each chunk numbers its own, and a merge gives them their global ids.
//!
//! A word falls in one of 64 buckets by a hash of its text, which a chunk can compute alone. Its
//! global id is `64 * (its rank by frequency within the bucket) + bucket`. So frequent words have
//! small ids, and an id tells both the word's shard and its row there. A few ids are unused.

mod local;
mod merge;

use std::path::Path;

use serde::Serialize;

pub use local::Interner;
pub use merge::Rare;

use super::{Array, Container, Format};
use crate::error::{Blame, Result};

pub const BUCKETS: usize = 64;
const FORMAT: Format = Format { tag: b"vocabu", name: "vocabulary", version: 1 };
const RENUMBERING_FORMAT: Format = Format { tag: b"renumb", name: "renumbering", version: 1 };

pub type WordId = u32;

fn bucket_of(word: &[u8]) -> usize {
    xxhash_rust::xxh3::xxh3_64(word) as usize % BUCKETS
}

/// One of a power of two of parts, each holding the words of some buckets.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Shard {
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// The shards for so many records: enough to share among threads, but none tiny.
    pub fn all_for(records: u64, records_per_shard: u64) -> Vec<Self> {
        let count =
            records.div_ceil(records_per_shard).next_power_of_two().min(BUCKETS as u64) as usize;
        (0..count).map(|index| Self { index, count }).collect()
    }

    /// The shard of a word among `count`, and its row there.
    #[inline]
    pub fn locate(word: WordId, count: usize) -> (usize, usize) {
        (word as usize & (count - 1), word as usize >> count.trailing_zeros())
    }

    pub fn holds(self, word: WordId) -> bool {
        Self::locate(word, self.count).0 == self.index
    }

    pub fn word_at(self, row: usize) -> WordId {
        (row * self.count + self.index) as WordId
    }

    pub fn buckets(self) -> impl Iterator<Item = usize> {
        (self.index..BUCKETS).step_by(self.count)
    }
}

/// The merged vocabulary, memory-mapped.
pub struct Vocabulary {
    counts: Array<u64>,
    ranks: Array<u32>,
    spans: Array<[u64; 2]>,
    text: Array<u8>,
    ids: fst::Map<Array<u8>>,
}

impl Vocabulary {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path, FORMAT)?;
        Ok(Self {
            counts: file.array(0)?,
            ranks: file.array(1)?,
            spans: file.array(2)?,
            text: file.array(3)?,
            ids: fst::Map::new(file.array(4)?).blame(path)?,
        })
    }

    /// Every id is below this.
    pub fn id_limit(&self) -> usize {
        self.counts.len()
    }

    pub fn id(&self, word: &str) -> Option<WordId> {
        self.ids.get(word).map(|id| id as WordId)
    }

    /// The ids in the order of their words' bytes.
    pub fn alphabetical(&self) -> impl Iterator<Item = WordId> {
        let mut ids = self.ids.values();
        std::iter::from_fn(move || fst::Streamer::next(&mut ids).map(|id| id as WordId))
    }

    /// Empty for an unused id.
    pub fn word(&self, id: WordId) -> &str {
        let span = self.spans.get(id as usize);
        let bytes = span.and_then(|&[start, end]| self.text.get(start as usize..end as usize));
        bytes.and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    #[inline]
    pub fn count(&self, id: WordId) -> u64 {
        self.counts.get(id as usize).copied().unwrap_or(0)
    }

    /// By id, the place among all words by falling count, then by bytes. It breaks every tie.
    #[inline]
    pub fn ranks(&self) -> &[u32] {
        &self.ranks
    }
}

/// For each chunk that went into a vocabulary, the global id of each of its own.
pub struct Renumbering {
    ids: Array<WordId>,
    starts: Array<u64>,
}

impl Renumbering {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path, RENUMBERING_FORMAT)?;
        Ok(Self { ids: file.array(0)?, starts: file.array(1)? })
    }

    pub fn of_chunk(&self, chunk: usize) -> &[WordId] {
        &self.ids[self.starts[chunk] as usize..self.starts[chunk + 1] as usize]
    }
}
