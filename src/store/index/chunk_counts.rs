//! Stores the n-gram or word-context counts of one chunk, unpruned and in the chunk's own word ids,
//! until the tasks that merge them read them.
//!
//! A file has one compressed section for each bucket, and a key goes in the bucket of its first
//! word. So the task that merges one shard reads, or downloads, only its own part of each chunk.

use std::fs::File;
use std::io::{Seek, SeekFrom, Write};
use std::marker::PhantomData;
use std::ops::Range;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::container::{Container, ContainerWriter};
use super::vocabulary::BUCKETS;
use crate::error::{Error, IoContext, ParseContext, Result};
use crate::store::io::{Format, HEADER_BYTES, ObjectStorage, StoredFile};

/// Collects a chunk's keys and counts in memory, by bucket.
pub struct ChunkCounts<K> {
    buckets: Vec<Vec<(K, u64)>>,
}

impl<K> Default for ChunkCounts<K> {
    fn default() -> Self {
        Self { buckets: (0..BUCKETS).map(|_| Vec::new()).collect() }
    }
}

impl<K: PartialEq + Serialize> ChunkCounts<K> {
    #[inline]
    pub fn add(&mut self, bucket: usize, key: K, count: u64) {
        self.buckets[bucket].push((key, count));
    }

    /// Sorts each bucket, sums the counts of equal keys, and writes the file.
    ///
    /// `order` must map distinct keys to distinct values. Keys packed into wide integers sort twice
    /// as fast as arrays do.
    pub fn write<O: Ord>(self, path: &Path, format: Format, order: impl Fn(&K) -> O) -> Result<()> {
        let mut file = ContainerWriter::create(path, format)?;
        let mut compressor = zstd::bulk::Compressor::new(1).at(path)?;
        let mut serialised = Vec::new();
        for mut bucket in self.buckets {
            bucket.sort_unstable_by_key(|(key, _)| order(key));
            bucket.dedup_by(|next, kept| {
                let same = next.0 == kept.0;
                if same {
                    kept.1 = kept.1.saturating_add(next.1);
                }
                same
            });
            serialised.clear();
            serialised = postcard::to_extend(&bucket, serialised).map_err(Error::internal)?;
            file.array(&compressor.compress(&serialised).at(path)?)?;
        }
        file.finish()
    }
}

/// Reads a file that [`ChunkCounts`] wrote, one bucket at a time.
pub struct ChunkCountsReader<K> {
    file: Container,
    key: PhantomData<K>,
}

impl<K: DeserializeOwned> ChunkCountsReader<K> {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        Ok(Self { file: Container::open(path, format)?, key: PhantomData })
    }

    pub fn bucket(&self, bucket: usize) -> Result<Vec<(K, u64)>> {
        let path = self.file.path();
        let serialised = zstd::decode_all(&*self.file.array::<u8>(bucket)?).or_invalid(path)?;
        postcard::from_bytes(&serialised).or_invalid(path)
    }
}

/// Downloads the `wanted` buckets of a chunk count file, with its header and section table, to a
/// sparse file at `path`.
pub fn fetch_sections(
    remote: &dyn ObjectStorage,
    object: &StoredFile,
    wanted: &[usize],
    path: &Path,
) -> Result<()> {
    let (location, size) = (&object.location, object.digest.bytes);
    // The file ends with a start and an end offset for each section, and the number of sections.
    let table_start = size.saturating_sub((2 * BUCKETS as u64 + 1) * 8);
    let mut file = File::create(path).at(path)?;
    let mut download = |ranges: Vec<Range<u64>>| {
        let parts = remote.read_ranges(location, ranges.clone())?;
        for (range, bytes) in ranges.iter().zip(&parts) {
            file.seek(SeekFrom::Start(range.start)).and_then(|_| file.write_all(bytes)).at(path)?;
        }
        Ok::<_, Error>(parts)
    };
    let table_and_header = download(vec![table_start..size, 0..HEADER_BYTES as u64])?;
    let table: Vec<u64> =
        table_and_header[0].as_chunks().0.iter().map(|&word| u64::from_ne_bytes(word)).collect();
    let section = |&number: &usize| {
        let &[start, end] = table.as_chunks().0.get(number)?;
        (start < end && end <= table_start).then_some(start..end)
    };
    let sections = wanted.iter().map(section).collect::<Option<_>>();
    download(sections.ok_or_else(|| Error::invalid(location, "cut short or damaged"))?).map(drop)
}
