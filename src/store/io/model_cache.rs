//! An on-disk cache of model outputs, so that an experiment can be interrupted, varied and repeated
//! without running its models again. The scorers in `decode` consult it.
//!
//! Each process appends to its own file and reads all the others, so no lock is needed. Every
//! record has a checksum, and a file is read up to its first truncated or damaged record.

use std::fs::{self, File};
use std::hash::Hash;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64};

use super::format::Format;
use crate::error::{Error, IoContext, Result};

const FORMAT: Format = Format { tag: b"memolg", name: "model cache", version: 1 };
const EXTENSION: &str = "memo";

/// A hash of everything that a cached value depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheKey(u128);

impl CacheKey {
    /// Derives a key that also depends on `more`.
    pub fn and(self, more: impl Hash) -> Self {
        let mut hasher = Xxh3Default::new();
        (self.0, more).hash(&mut hasher);
        Self(hasher.digest128())
    }
}

/// A shared handle to the cache. The default value caches nothing.
#[derive(Clone, Default)]
pub struct ModelCache(Option<Arc<Mutex<CacheLog>>>);

struct CacheLog {
    folder: PathBuf,
    values: FxHashMap<CacheKey, Box<[u8]>>,
    /// This process's file, created on the first write.
    file: Option<File>,
}

enum CacheLookup<T> {
    Hit(T),
    /// The key's index among the distinct missing keys.
    Miss(usize),
}

impl ModelCache {
    /// Loads all the records in `folder` into memory.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).at(folder)?;
        let mut values = FxHashMap::default();
        for entry in fs::read_dir(folder).at(folder)? {
            let path = entry.at(folder)?.path();
            if path.extension().is_none_or(|extension| extension != EXTENSION) {
                continue;
            }
            let bytes = fs::read(&path).at(&path)?;
            // A file of another format version is skipped, and its values are computed again.
            if let Ok(mut rest) = FORMAT.content(&bytes, &path) {
                values.extend(std::iter::from_fn(|| read_record(&mut rest)));
            }
        }
        Ok(Self(Some(Arc::new(Mutex::new(CacheLog { folder: folder.into(), values, file: None })))))
    }

    pub fn is_enabled(&self) -> bool {
        self.0.is_some()
    }

    fn log(&self) -> Option<MutexGuard<'_, CacheLog>> {
        self.0.as_ref().map(|log| log.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn insert_all<T: Serialize>(
        &self,
        records: impl Iterator<Item = (CacheKey, T)>,
    ) -> Result<()> {
        self.log().map_or(Ok(()), |mut log| log.append(records))
    }

    /// Returns a value for each key. `compute` gets the index in `keys` of each distinct missing
    /// key, and returns their values in that order.
    pub fn get_or_compute<T: Clone + Serialize + DeserializeOwned>(
        &self,
        keys: impl IntoIterator<Item = CacheKey>,
        compute: impl FnOnce(&[usize]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        // Maps each distinct missing key to the index of its first occurrence.
        let mut missing = IndexMap::new();
        let log = self.log();
        let look_up = |(index, key): (usize, CacheKey)| {
            let stored = log.as_ref().and_then(|log| log.values.get(&key));
            if let Some(value) = stored.and_then(|bytes| postcard::from_bytes(bytes).ok()) {
                return CacheLookup::Hit(value);
            }
            let entry = missing.entry(key);
            let missing_index = entry.index();
            entry.or_insert(index);
            CacheLookup::Miss(missing_index)
        };
        let lookups: Vec<_> = keys.into_iter().enumerate().map(look_up).collect();
        drop(log);
        let mut computed = Vec::new();
        if !missing.is_empty() {
            computed = compute(&missing.values().copied().collect::<Vec<_>>())?;
            self.insert_all(missing.into_keys().zip(&computed))?;
        }
        let values = lookups.into_iter().map(|lookup| match lookup {
            CacheLookup::Hit(value) => value,
            CacheLookup::Miss(missing_index) => computed[missing_index].clone(),
        });
        Ok(values.collect())
    }
}

impl CacheLog {
    fn append<T: Serialize>(&mut self, records: impl Iterator<Item = (CacheKey, T)>) -> Result<()> {
        let mut bytes = if self.file.is_none() { FORMAT.header() } else { Vec::new() };
        for (key, value) in records {
            let start = bytes.len();
            let value = postcard::to_stdvec(&value).map_err(Error::internal)?;
            bytes.extend(key.0.to_le_bytes());
            bytes.extend((value.len() as u32).to_le_bytes());
            bytes.extend(&value);
            bytes.extend((xxh3_64(&bytes[start..]) as u32).to_le_bytes());
            self.values.insert(key, value.into());
        }
        let file = match &mut self.file {
            Some(file) => file,
            none => {
                let path = self.folder.join(format!("{:032x}.{EXTENSION}", fastrand::u128(..)));
                none.insert(File::create_new(&path).at(&path)?)
            }
        };
        file.write_all(&bytes).at(&self.folder)
    }
}

/// Parses the record at the start of `rest`: a key, a length, a value and a checksum.
fn read_record(rest: &mut &[u8]) -> Option<(CacheKey, Box<[u8]>)> {
    let (key, tail) = rest.split_first_chunk()?;
    let (length, tail) = tail.split_first_chunk()?;
    let (value, tail) = tail.split_at_checked(u32::from_le_bytes(*length) as usize)?;
    let covered = &rest[..rest.len() - tail.len()];
    *rest = tail.strip_prefix(&(xxh3_64(covered) as u32).to_le_bytes())?;
    Some((CacheKey(u128::from_le_bytes(*key)), value.into()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_is_new_or_damaged_is_computed() {
        let folder = tempfile::tempdir().unwrap();
        let computed_for = |numbers: &[usize]| {
            let mut computed = Vec::new();
            let keys = numbers.iter().map(|number| CacheKey::default().and(number));
            let squares =
                ModelCache::open(folder.path()).unwrap().get_or_compute(keys, |indices| {
                    computed = indices.iter().map(|&at| numbers[at]).collect();
                    Ok(computed.iter().map(|number| number * number).collect())
                });
            assert!(squares.unwrap().iter().zip(numbers).all(|(&square, n)| square == n * n));
            computed
        };
        assert_eq!(computed_for(&[2, 3, 2]), [2, 3]);
        let path = fs::read_dir(folder.path()).unwrap().next().unwrap().unwrap().path();
        assert_eq!(computed_for(&[3, 4, 2]), [4]);
        let mut bytes = fs::read(&path).unwrap();
        let last_value = bytes.len() - 5;
        bytes[last_value] ^= 1;
        fs::write(&path, bytes).unwrap();
        assert_eq!(computed_for(&[2, 3, 4]), [3]);
    }
}
