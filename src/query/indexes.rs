//! The n-gram index and the thesaurus of an output folder, for the table `ngrams` and the SQL
//! functions. Each is fetched and memory-mapped when a query first needs it. A run with `--resources`
//! has none of its own, and gets those of the folder that it named.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use crate::error::{Error, Result};
use crate::ngrams::NgramIndex;
use crate::stages::ngrams::NgramDetails;
use crate::stages::resources::{NGRAMS, THESAURUS, index_files};
use crate::stages::substitute::SUBSTITUTION;
use crate::store::publish::Manifest;
use crate::thesaurus::Thesaurus;

pub struct Indexes {
    pub(super) manifest: Manifest,
    /// That of the folder whose resources the run used.
    reused: OnceLock<Manifest>,
    ngrams: OnceLock<NgramIndex>,
    thesaurus: OnceLock<Thesaurus>,
}

fn get_or_open<T>(cell: &OnceLock<T>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| open().map(|index| cell.get_or_init(|| index)), Ok)
}

impl Indexes {
    pub fn new(manifest: Manifest) -> Arc<Self> {
        Arc::new(Self {
            manifest,
            reused: OnceLock::new(),
            ngrams: OnceLock::new(),
            thesaurus: OnceLock::new(),
        })
    }

    pub fn folder(&self) -> &Path {
        self.manifest.root()
    }

    /// The manifest of the folder that holds the index `name`, or this folder's if none does.
    fn holder_of(&self, name: &str) -> Result<&Manifest> {
        let run: Option<Value> = self.manifest.details(SUBSTITUTION)?;
        // The first release recorded the folder only as it was typed.
        let reused = run.and_then(|run| {
            ["location", "folder"]
                .iter()
                .find_map(|key| run["resources"][key].as_str().map(PathBuf::from))
        });
        let Some(folder) = reused.filter(|_| !self.manifest.has_index(name)) else {
            return Ok(&self.manifest);
        };
        get_or_open(&self.reused, || {
            Manifest::read_with_lock(&folder).map_err(|cause| {
                Error::invalid(
                    self.folder(),
                    format!("was made with the resources of another folder: {cause}"),
                )
            })
        })
    }

    pub fn has_ngrams(&self) -> bool {
        self.holder_of(NGRAMS).is_ok_and(|manifest| manifest.has_index(NGRAMS))
    }

    /// A hash of both indexes, by which an executor checks that it sees the same ones as the
    /// client.
    #[cfg(feature = "cluster")]
    pub fn fingerprint(&self) -> Result<crate::store::io::Fingerprint> {
        crate::stages::resources::ListedResources::new(|name| {
            self.holder_of(name).unwrap_or(&self.manifest).index(name)
        })
        .map(|listed| listed.content)
    }

    pub fn ngrams(&self) -> Result<&NgramIndex> {
        get_or_open(&self.ngrams, || {
            NgramIndex::open(&index_files(self.holder_of(NGRAMS)?, NGRAMS)?.fetch()?)
        })
    }

    pub fn thesaurus(&self) -> Result<&Thesaurus> {
        get_or_open(&self.thesaurus, || {
            Thesaurus::open(&index_files(self.holder_of(THESAURUS)?, THESAURUS)?.fetch()?)
        })
    }

    /// The number of shards of the n-gram index, from the manifest alone.
    pub fn ngram_shards(&self) -> Result<usize> {
        Ok(index_files(self.holder_of(NGRAMS)?, NGRAMS)?.count().saturating_sub(1))
    }

    /// The number of n-grams of all orders, from the manifest alone.
    pub fn ngram_rows(&self) -> Result<u64> {
        Ok(self
            .holder_of(NGRAMS)?
            .details::<NgramDetails>(NGRAMS)?
            .map_or(0, |details| details.totals.ngrams.iter().sum()))
    }
}

impl fmt::Debug for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.folder().fmt(f)
    }
}

/// DataFusion compares functions, and so their indexes, in order to compute equal calls once.
impl PartialEq for Indexes {
    fn eq(&self, other: &Self) -> bool {
        self.folder() == other.folder()
    }
}

impl Eq for Indexes {}

impl Hash for Indexes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.folder().hash(state);
    }
}
