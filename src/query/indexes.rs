//! The n-gram index and the thesaurus of an output folder, for the table `ngrams` and the SQL
//! functions. Each is fetched and memory-mapped when a query first needs it.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::{Arc, OnceLock};

use crate::error::Result;
use crate::ngrams::NgramIndex;
use crate::stages::ngrams::NgramDetails;
use crate::stages::resources::{NGRAMS, THESAURUS, index_files};
use crate::store::publish::Manifest;
use crate::thesaurus::Thesaurus;

pub struct Indexes {
    pub(super) manifest: Manifest,
    ngrams: OnceLock<NgramIndex>,
    thesaurus: OnceLock<Thesaurus>,
}

fn get_or_open<T>(cell: &OnceLock<T>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| open().map(|index| cell.get_or_init(|| index)), Ok)
}

impl Indexes {
    pub fn new(manifest: Manifest) -> Arc<Self> {
        Arc::new(Self { manifest, ngrams: OnceLock::new(), thesaurus: OnceLock::new() })
    }

    pub fn folder(&self) -> &Path {
        self.manifest.root()
    }

    /// A hash of both indexes, by which an executor checks that it sees the same ones as the
    /// client.
    #[cfg(feature = "cluster")]
    pub fn fingerprint(&self) -> Result<crate::store::io::Fingerprint> {
        crate::stages::resources::ListedResources::new(|name| self.manifest.index(name))
            .map(|listed| listed.content)
    }

    pub fn ngrams(&self) -> Result<&NgramIndex> {
        get_or_open(&self.ngrams, || {
            NgramIndex::open(&index_files(&self.manifest, NGRAMS)?.fetch()?)
        })
    }

    pub fn thesaurus(&self) -> Result<&Thesaurus> {
        get_or_open(&self.thesaurus, || {
            Thesaurus::open(&index_files(&self.manifest, THESAURUS)?.fetch()?)
        })
    }

    /// The number of shards of the n-gram index, from the manifest alone.
    pub fn ngram_shards(&self) -> Result<usize> {
        Ok(index_files(&self.manifest, NGRAMS)?.count().saturating_sub(1))
    }

    /// The number of n-grams of all orders, from the manifest alone.
    pub fn ngram_rows(&self) -> Result<u64> {
        Ok(self
            .manifest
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
