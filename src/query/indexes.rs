//! The indexes of an output folder, mapped when a query first needs them.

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

fn opened<T>(cell: &OnceLock<T>, open: impl FnOnce() -> Result<T>) -> Result<&T> {
    cell.get().map_or_else(|| open().map(|index| cell.get_or_init(|| index)), Ok)
}

impl Indexes {
    pub fn of(manifest: Manifest) -> Arc<Self> {
        Arc::new(Self { manifest, ngrams: OnceLock::new(), thesaurus: OnceLock::new() })
    }

    pub fn folder(&self) -> &Path {
        self.manifest.root()
    }

    #[cfg(feature = "cluster")]
    pub fn content(&self) -> Result<crate::store::io::Fingerprint> {
        crate::stages::resources::ListedResources::new(|name| self.manifest.index(name))
            .map(|listed| listed.content)
    }

    pub fn ngrams(&self) -> Result<&NgramIndex> {
        opened(&self.ngrams, || NgramIndex::open(&index_files(&self.manifest, NGRAMS)?.fetch()?))
    }

    pub fn thesaurus(&self) -> Result<&Thesaurus> {
        opened(&self.thesaurus, || {
            Thesaurus::open(&index_files(&self.manifest, THESAURUS)?.fetch()?)
        })
    }

    /// Known without fetching the index.
    pub fn ngram_shards(&self) -> Result<usize> {
        Ok(index_files(&self.manifest, NGRAMS)?.count().saturating_sub(1))
    }

    pub fn ngram_rows(&self) -> Result<u64> {
        Ok(self
            .manifest
            .details::<NgramDetails>(NGRAMS)?
            .map_or(0, |details| details.facts.ngrams.iter().sum()))
    }
}

impl fmt::Debug for Indexes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.folder().fmt(f)
    }
}

/// DataFusion compares functions, to compute equal calls once.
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
