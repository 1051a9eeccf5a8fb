//! Opens the resources of an output folder.

use std::fs;
use std::path::{Path, PathBuf};

use crate::error::{At, Error, Result};
use crate::features::Resources;
use crate::ngrams::NgramIndex;
use crate::store::{EXPORT_MARKER, Fingerprint, Manifest};
use crate::thesaurus::Thesaurus;

pub const NGRAMS: &str = "ngrams";
pub const THESAURUS: &str = "thesaurus";

/// An index's files, and a hash of their content.
type Listed = (Vec<PathBuf>, Fingerprint);

/// The resources that `find` lists, and a hash of both.
pub fn open_listed(
    find: impl Fn(&str) -> Result<Option<Listed>>,
) -> Result<(Resources, Fingerprint)> {
    let (ngrams, thesaurus) = (find(NGRAMS)?, find(THESAURUS)?);
    let content = Fingerprint::of_value(
        &[&ngrams, &thesaurus].map(|listed| listed.as_ref().map(|listed| listed.1)),
    )?;
    let ngrams = ngrams.map(|(files, _)| NgramIndex::open(&files)).transpose()?;
    let thesaurus = thesaurus.map(|(files, _)| Thesaurus::open(&files)).transpose()?;
    Ok((Resources { ngrams, thesaurus }, content))
}

/// One of the two may be missing.
pub fn open_resources(folder: &Path) -> Result<(Resources, Fingerprint)> {
    let manifest = Manifest::read_and_hold(folder)?;
    let opened = open_listed(|name| manifest.index(name))?;
    if opened.0.ngrams.is_none() && opened.0.thesaurus.is_none() {
        return Err(Error::invalid(folder, "holds neither n-grams nor a thesaurus"));
    }
    Ok(opened)
}

fn listed(folder: &Path, name: &str) -> Result<Listed> {
    Manifest::read(folder)?.index(name)?.ok_or_else(|| {
        Error::invalid(folder, format!("holds no {name}; `lexsub {name} build` adds that"))
    })
}

pub fn open_ngrams(folder: &Path) -> Result<(NgramIndex, Fingerprint)> {
    let (files, content) = listed(folder, NGRAMS)?;
    Ok((NgramIndex::open(&files)?, content))
}

pub fn open_thesaurus(folder: &Path) -> Result<Thesaurus> {
    Thesaurus::open(&listed(folder, THESAURUS)?.0)
}

/// An export never overwrites, and never mixes with an earlier one.
pub fn create_export_folder(folder: &Path) -> Result<()> {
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
