//! Finds and opens an output folder's resources: its n-gram index and its thesaurus.

use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::error::{Error, Result};
use crate::features::CorpusResources;
use crate::ngrams::NgramIndex;
use crate::store::index::IndexFiles;
use crate::store::io::Fingerprint;
use crate::store::publish::Manifest;
use crate::thesaurus::Thesaurus;
use crate::util::threads::lock;

pub const NGRAMS: &str = "ngrams";
pub const THESAURUS: &str = "thesaurus";

/// The files of the resources. They are downloaded and mapped only when a task needs them.
pub struct ListedResources {
    ngrams: Option<IndexFiles>,
    thesaurus: Option<IndexFiles>,
    /// A hash of both resources.
    pub content: Fingerprint,
    opened: Mutex<Option<Arc<CorpusResources>>>,
}

impl ListedResources {
    pub fn new(find: impl Fn(&str) -> Result<Option<IndexFiles>>) -> Result<Self> {
        let (ngrams, thesaurus) = (find(NGRAMS)?, find(THESAURUS)?);
        let content = Fingerprint::of_value(
            &[&ngrams, &thesaurus].map(|index| Some(index.as_ref()?.content)),
        )?;
        Ok(Self { ngrams, thesaurus, content, opened: Mutex::default() })
    }

    /// The resources in `folder`, one of which may be missing.
    pub fn of(folder: &Path) -> Result<Self> {
        let manifest = Manifest::read_with_lock(folder)?;
        let listed = Self::new(|name| manifest.index(name))?;
        match listed.ngrams.as_ref().or(listed.thesaurus.as_ref()) {
            None => return Err(Error::invalid(folder, "holds neither n-grams nor a thesaurus")),
            // Map them now, since a run into that folder could otherwise delete them.
            Some(index) if index.is_local() => drop(listed.open()?),
            Some(_) => {}
        }
        Ok(listed)
    }

    pub fn has_ngrams(&self) -> bool {
        self.ngrams.is_some()
    }

    pub fn open(&self) -> Result<Arc<CorpusResources>> {
        let mut opened = lock(&self.opened);
        if let Some(resources) = &*opened {
            return Ok(resources.clone());
        }
        let ngrams = self.ngrams.as_ref().map(|files| NgramIndex::open(&files.fetch()?));
        let thesaurus = self.thesaurus.as_ref().map(|files| Thesaurus::open(&files.fetch()?));
        let resources =
            CorpusResources { ngrams: ngrams.transpose()?, thesaurus: thesaurus.transpose()? };
        Ok(opened.insert(Arc::new(resources)).clone())
    }
}

pub fn open_resources(folder: &Path) -> Result<Arc<CorpusResources>> {
    ListedResources::of(folder)?.open()
}

pub fn index_files(manifest: &Manifest, name: &str) -> Result<IndexFiles> {
    manifest.index(name)?.ok_or_else(|| {
        Error::invalid(manifest.root(), format!("holds no {name}; `lexsub {name} build` adds that"))
    })
}

pub fn open_ngrams(folder: &Path) -> Result<(NgramIndex, Fingerprint)> {
    let files = index_files(&Manifest::read(folder)?, NGRAMS)?;
    Ok((NgramIndex::open(&files.fetch()?)?, files.content))
}

pub fn open_thesaurus(folder: &Path) -> Result<Thesaurus> {
    Thesaurus::open(&index_files(&Manifest::read(folder)?, THESAURUS)?.fetch()?)
}
