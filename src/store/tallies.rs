//! The counts of one chunk, unpruned and in the chunk's own word ids.
//!
//! They are filed by the bucket of their first word, so that the task that merges one shard reads
//! only its own part of each chunk.

use std::marker::PhantomData;
use std::path::Path;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{BUCKETS, Container, ContainerWriter, Format};
use crate::error::{At, Blame, Error, Result};

pub struct Tallies<K> {
    buckets: Vec<Vec<(K, u64)>>,
}

impl<K> Default for Tallies<K> {
    fn default() -> Self {
        Self { buckets: (0..BUCKETS).map(|_| Vec::new()).collect() }
    }
}

impl<K: PartialEq + Serialize> Tallies<K> {
    #[inline]
    pub fn add(&mut self, bucket: usize, key: K, count: u64) {
        self.buckets[bucket].push((key, count));
    }

    /// `order` tells any two keys apart. As wide numbers they sort twice as fast as they do as arrays.
    pub fn write<O: Ord>(self, path: &Path, format: Format, order: impl Fn(&K) -> O) -> Result<()> {
        let mut file = ContainerWriter::create(path, format)?;
        let mut compressor = zstd::bulk::Compressor::new(1).at(path)?;
        let mut plain = Vec::new();
        for mut bucket in self.buckets {
            bucket.sort_unstable_by_key(|(key, _)| order(key));
            bucket.dedup_by(|next, kept| {
                let same = next.0 == kept.0;
                if same {
                    kept.1 = kept.1.saturating_add(next.1);
                }
                same
            });
            plain.clear();
            plain = postcard::to_extend(&bucket, plain).map_err(Error::internal)?;
            file.array(&compressor.compress(&plain).at(path)?)?;
        }
        file.finish()
    }
}

pub struct TalliesReader<K> {
    file: Container,
    key: PhantomData<K>,
}

impl<K: DeserializeOwned> TalliesReader<K> {
    pub fn open(path: &Path, format: Format) -> Result<Self> {
        Ok(Self { file: Container::open(path, format)?, key: PhantomData })
    }

    pub fn bucket(&self, bucket: usize) -> Result<Vec<(K, u64)>> {
        let path = self.file.path();
        let plain = zstd::decode_all(&*self.file.array::<u8>(bucket)?).blame(path)?;
        postcard::from_bytes(&plain).blame(path)
    }
}
