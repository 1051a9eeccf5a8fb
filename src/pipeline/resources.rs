//! Opens the resources of an output folder.

use std::fs;
use std::path::Path;
use std::sync::{Arc, Mutex};

use crate::error::{At, Error, Result};
use crate::features::Resources;
use crate::ngrams::NgramIndex;
use crate::store::{EXPORT_MARKER, Fingerprint, IndexFiles, Manifest};
use crate::thesaurus::Thesaurus;
use crate::threads::lock;

pub const NGRAMS: &str = "ngrams";
pub const THESAURUS: &str = "thesaurus";

/// Resources that are fetched and opened only by a process that comes to need them.
pub struct ListedResources {
    ngrams: Option<IndexFiles>,
    thesaurus: Option<IndexFiles>,
    /// A hash of both.
    pub content: Fingerprint,
    opened: Mutex<Option<Arc<Resources>>>,
}

impl ListedResources {
    pub fn new(find: impl Fn(&str) -> Result<Option<IndexFiles>>) -> Result<Self> {
        let (ngrams, thesaurus) = (find(NGRAMS)?, find(THESAURUS)?);
        let content = Fingerprint::of_value(
            &[&ngrams, &thesaurus].map(|index| Some(index.as_ref()?.content)),
        )?;
        Ok(Self { ngrams, thesaurus, content, opened: Mutex::default() })
    }

    /// One of the two may be missing.
    pub fn of(folder: &Path) -> Result<Self> {
        let manifest = Manifest::read_and_hold(folder)?;
        let listed = Self::new(|name| manifest.index(name))?;
        match listed.ngrams.as_ref().or(listed.thesaurus.as_ref()) {
            None => return Err(Error::invalid(folder, "holds neither n-grams nor a thesaurus")),
            // Once they are mapped, a run into that folder cannot take them away.
            Some(index) if index.is_at_hand() => drop(listed.open()?),
            Some(_) => {}
        }
        Ok(listed)
    }

    pub fn has_ngrams(&self) -> bool {
        self.ngrams.is_some()
    }

    pub fn open(&self) -> Result<Arc<Resources>> {
        let mut opened = lock(&self.opened);
        if let Some(resources) = &*opened {
            return Ok(resources.clone());
        }
        let ngrams = self.ngrams.as_ref().map(|files| NgramIndex::open(&files.fetch()?));
        let thesaurus = self.thesaurus.as_ref().map(|files| Thesaurus::open(&files.fetch()?));
        let resources =
            Resources { ngrams: ngrams.transpose()?, thesaurus: thesaurus.transpose()? };
        Ok(opened.insert(Arc::new(resources)).clone())
    }
}

pub fn open_resources(folder: &Path) -> Result<Arc<Resources>> {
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

/// For the commands that do not work on object storage.
pub fn require_local(folder: &Path) -> Result<()> {
    match crate::store::remote::is_remote(folder) {
        true => Err(Error::Usage("this command needs a local folder, not one on S3".into())),
        false => Ok(()),
    }
}

/// An export never overwrites, and never mixes with an earlier one.
pub fn create_export_folder(folder: &Path) -> Result<()> {
    require_local(folder)?;
    fs::create_dir_all(folder).at(folder)?;
    match fs::read_dir(folder)
        .at(folder)?
        .flatten()
        .find(|entry| entry.file_name() != EXPORT_MARKER)
    {
        Some(_) => Err(Error::Usage(format!(
            "{} is not empty; export into a new folder",
            folder.display()
        ))),
        None => fs::write(folder.join(EXPORT_MARKER), "").at(folder),
    }
}
