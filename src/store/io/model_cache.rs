//! Remembers what models computed, so that an experiment can be interrupted, varied and repeated.
//!
//! Each process appends to a file of its own and reads all the others', so none needs a lock. A
//! record carries its checksum, and a file counts up to the first one that is cut short or damaged.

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

/// A hash of all that a result depends on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CacheKey(u128);

impl CacheKey {
    pub fn and(self, more: impl Hash) -> Self {
        let mut hasher = Xxh3Default::new();
        (self.0, more).hash(&mut hasher);
        Self(hasher.digest128())
    }
}

/// The default remembers nothing.
#[derive(Clone, Default)]
pub struct ModelCache(Option<Arc<Mutex<Log>>>);

struct Log {
    folder: PathBuf,
    values: FxHashMap<CacheKey, Box<[u8]>>,
    /// Made when there is first something to write.
    file: Option<File>,
}

impl ModelCache {
    /// Reads all that `folder` holds into memory.
    pub fn open(folder: &Path) -> Result<Self> {
        fs::create_dir_all(folder).at(folder)?;
        let mut values = FxHashMap::default();
        for entry in fs::read_dir(folder).at(folder)? {
            let path = entry.at(folder)?.path();
            if path.extension().is_none_or(|extension| extension != EXTENSION) {
                continue;
            }
            let bytes = fs::read(&path).at(&path)?;
            // What another version wrote is only computed again.
            if let Ok(mut rest) = FORMAT.content(&bytes, &path) {
                values.extend(std::iter::from_fn(|| read_record(&mut rest)));
            }
        }
        Ok(Self(Some(Arc::new(Mutex::new(Log { folder: folder.into(), values, file: None })))))
    }

    fn log(&self) -> Option<MutexGuard<'_, Log>> {
        self.0.as_ref().map(|log| log.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub fn insert_all<T: Serialize>(
        &self,
        records: impl Iterator<Item = (CacheKey, T)>,
    ) -> Result<()> {
        self.log().map_or(Ok(()), |mut log| log.append(records))
    }

    /// A value for each key. `compute` is given the places of those that are new, once each.
    pub fn get_or_compute<T: Clone + Serialize + DeserializeOwned>(
        &self,
        keys: impl IntoIterator<Item = CacheKey>,
        compute: impl FnOnce(&[usize]) -> Result<Vec<T>>,
    ) -> Result<Vec<T>> {
        let mut missing = IndexMap::new();
        let known = self.log();
        let look_up = |(at, key): (usize, CacheKey)| {
            let stored = known.as_ref().and_then(|log| log.values.get(&key));
            stored.and_then(|bytes| postcard::from_bytes(bytes).ok()).ok_or_else(|| {
                let entry = missing.entry(key);
                let number = entry.index();
                entry.or_insert(at);
                number
            })
        };
        let found: Vec<Result<T, usize>> = keys.into_iter().enumerate().map(look_up).collect();
        drop(known);
        let mut computed = Vec::new();
        if !missing.is_empty() {
            computed = compute(&missing.values().copied().collect::<Vec<_>>())?;
            self.insert_all(missing.into_keys().zip(&computed))?;
        }
        Ok(found.into_iter().map(|one| one.unwrap_or_else(|at| computed[at].clone())).collect())
    }
}

impl Log {
    fn append<T: Serialize>(&mut self, records: impl Iterator<Item = (CacheKey, T)>) -> Result<()> {
        let mut bytes = if self.file.is_none() { FORMAT.header() } else { Vec::new() };
        for (key, value) in records {
            let (start, value) =
                (bytes.len(), postcard::to_stdvec(&value).map_err(Error::internal)?);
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
            let squares = ModelCache::open(folder.path()).unwrap().get_or_compute(keys, |places| {
                computed = places.iter().map(|&at| numbers[at]).collect();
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
