//! The vocabulary of one chunk: built while the chunk is counted, written in sorted order, and read
//! back by `merge.rs`.

use std::path::Path;

use bytemuck::{Pod, Zeroable};
use rustc_hash::FxHashMap;

use super::global::Vocabulary;
use super::shard::bucket_of;
use crate::error::Result;
use crate::store::index::container::{Container, ContainerWriter, MappedSlice};
use crate::store::io::Format;
use crate::text::Word;

const FORMAT: Format = Format { tag: b"locvoc", name: "chunk vocabulary", version: 1 };

/// Gives words local ids in order of first appearance, and counts them.
#[derive(Default)]
pub struct Interner {
    ids: FxHashMap<Word, u32>,
    counts: Vec<u64>,
    buckets: Vec<u8>,
}

impl Interner {
    /// Adds `count` occurrences of `word`, and returns its local id.
    #[inline]
    pub fn add(&mut self, word: &str, count: u64) -> u32 {
        let id = self.ids.get(word).copied().unwrap_or_else(|| {
            let id = self.counts.len() as u32;
            self.ids.insert(word.into(), id);
            self.counts.push(0);
            self.buckets.push(bucket_of(word.as_bytes()) as u8);
            id
        });
        self.counts[id as usize] = self.counts[id as usize].saturating_add(count);
        id
    }

    /// Adds one occurrence of a word whose id is known, without hashing it.
    #[inline]
    pub fn count_again(&mut self, id: u32) {
        self.counts[id as usize] += 1;
    }

    #[inline]
    pub fn bucket(&self, id: u32) -> usize {
        self.buckets[id as usize].into()
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let mut words: Vec<_> = self.ids.iter().map(|(word, &id)| (word.as_bytes(), id)).collect();
        words.sort_unstable();
        write(path, || words.iter().map(|&(word, id)| (word, id, self.counts[id as usize])))
    }
}

impl Vocabulary {
    /// Writes this vocabulary in a chunk's format, so that it can be merged with others.
    pub fn write_as_local(&self, path: &Path) -> Result<()> {
        write(path, || self.alphabetical().map(|id| (self.word(id).as_bytes(), id, self.count(id))))
    }
}

/// Writes a chunk's vocabulary. `words` yields each word with its id and count, in byte order, and
/// is called twice.
fn write<'a, I: Iterator<Item = (&'a [u8], u32, u64)>>(
    path: &Path,
    words: impl Fn() -> I,
) -> Result<()> {
    let mut file = ContainerWriter::create(path, FORMAT)?;
    words().try_for_each(|(word, ..)| file.extend(word))?;
    file.end_section()?;
    words().try_for_each(|(word, id, count)| {
        file.extend(&[LocalEntry { length: word.len() as u32, id, count }])
    })?;
    file.end_section()?;
    file.finish()
}

/// The stored record of one word.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct LocalEntry {
    /// The word's length in bytes.
    length: u32,
    pub id: u32,
    pub count: u64,
}

/// A chunk's vocabulary, memory-mapped. `text` is the concatenation of its words.
pub struct LocalVocabulary {
    text: MappedSlice<u8>,
    entries: MappedSlice<LocalEntry>,
}

impl LocalVocabulary {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path, FORMAT)?;
        Ok(Self { text: file.array(0)?, entries: file.array(1)? })
    }

    pub fn id_limit(&self) -> u64 {
        self.entries.iter().map(|entry| u64::from(entry.id) + 1).max().unwrap_or(0)
    }

    /// The words and their records, in byte order.
    pub fn iter(&self) -> impl Iterator<Item = (&[u8], LocalEntry)> {
        let mut text = &*self.text;
        self.entries
            .iter()
            .map_while(move |&entry| Some((text.split_off(..entry.length as usize)?, entry)))
    }
}
