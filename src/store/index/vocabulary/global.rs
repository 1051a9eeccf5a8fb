//! Reads the merged vocabulary of a corpus, and the map from each chunk's word ids to the global
//! ids. `merge.rs` writes both files.

use std::hash::BuildHasher;
use std::path::Path;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rustc_hash::FxBuildHasher;

use super::shard::WordId;
use crate::error::{ParseContext, Result};
use crate::store::index::container::{Container, MappedSlice};
use crate::store::io::Format;

pub const FORMAT: Format = Format { tag: b"vocabu", name: "vocabulary", version: 1 };
pub const RENUMBERING_FORMAT: Format = Format { tag: b"renumb", name: "renumbering", version: 1 };
const CACHED_IDS: usize = 1 << 17;

/// The merged vocabulary, memory-mapped. `counts`, `ranks` and `spans` are indexed by word id.
pub struct Vocabulary {
    counts: MappedSlice<u64>,
    ranks: MappedSlice<u32>,
    /// The start and end of each word in `text`.
    spans: MappedSlice<[u64; 2]>,
    text: MappedSlice<u8>,
    ids: fst::Map<MappedSlice<u8>>,
    /// By a word's hash, the id that was last found. Checking it is quicker than a walk in `ids`.
    cached_ids: Box<[AtomicU32]>,
}

impl Vocabulary {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path, FORMAT)?;
        Ok(Self {
            counts: file.array(0)?,
            ranks: file.array(1)?,
            spans: file.array(2)?,
            text: file.array(3)?,
            ids: fst::Map::new(file.array(4)?).or_invalid(path)?,
            cached_ids: (0..CACHED_IDS).map(|_| AtomicU32::new(WordId::MAX)).collect(),
        })
    }

    /// An exclusive upper bound on the ids.
    pub fn id_limit(&self) -> usize {
        self.counts.len()
    }

    pub fn id(&self, word: &str) -> Option<WordId> {
        let slot = &self.cached_ids[FxBuildHasher.hash_one(word) as usize % CACHED_IDS];
        let cached = slot.load(Relaxed);
        if !word.is_empty() && self.bytes(cached) == Some(word.as_bytes()) {
            return Some(cached);
        }
        self.ids.get(word).map(|id| id as WordId).inspect(|&id| slot.store(id, Relaxed))
    }

    /// All ids, in the byte order of their words.
    pub fn alphabetical(&self) -> impl Iterator<Item = WordId> {
        let mut ids = self.ids.values();
        std::iter::from_fn(move || fst::Streamer::next(&mut ids).map(|id| id as WordId))
    }

    /// The word with this id, or an empty string for an unused id.
    pub fn word(&self, id: WordId) -> &str {
        self.bytes(id).and_then(|bytes| str::from_utf8(bytes).ok()).unwrap_or_default()
    }

    fn bytes(&self, id: WordId) -> Option<&[u8]> {
        let &[start, end] = self.spans.get(id as usize)?;
        self.text.get(start as usize..end as usize)
    }

    #[inline]
    pub fn count(&self, id: WordId) -> u64 {
        self.counts.get(id as usize).copied().unwrap_or(0)
    }

    /// Each id's rank among all words, by descending count and then by bytes. No two words share a
    /// rank, so it serves as a tie-breaker.
    #[inline]
    pub fn ranks(&self) -> &[u32] {
        &self.ranks
    }
}

/// Maps the local word ids of each chunk that was merged into a vocabulary to global ids.
pub struct Renumbering {
    ids: MappedSlice<WordId>,
    starts: MappedSlice<u64>,
}

impl Renumbering {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path, RENUMBERING_FORMAT)?;
        Ok(Self { ids: file.array(0)?, starts: file.array(1)? })
    }

    /// The global ids of a chunk's words, indexed by local id.
    pub fn of_chunk(&self, chunk: usize) -> &[WordId] {
        &self.ids[self.starts[chunk] as usize..self.starts[chunk + 1] as usize]
    }
}
