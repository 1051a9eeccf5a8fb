//! Exports a folder's n-grams in the Web 1T layout, and its thesaurus as JoBimText files.

use std::fs;
use std::path::Path;

use crate::config::Limits;
use crate::error::{Error, IoContext, Result};
use crate::ngrams::web1t;
use crate::stages::resources::{open_ngrams, open_thesaurus};
use crate::store::io::require_local;
use crate::store::publish::EXPORT_MARKER;
use crate::thesaurus::{FileKind, jobimtext};
use crate::util::progress::{Progress, Unit};
use crate::util::threads::map_on_threads;

/// Creates `folder`, or checks that it is empty, so that an export never overwrites or mixes with
/// an earlier one.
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

/// Writes the index of `folder` into `out` in the Web 1T layout.
pub fn export_ngrams(
    folder: &Path,
    out: &Path,
    limits: &Limits,
    progress: &dyn Progress,
) -> Result<()> {
    let (index, _) = open_ngrams(folder)?;
    let (workers, budget) = limits.divide(out.to_owned())?;
    create_export_folder(out)?;
    // The highest orders take longest, so they start first.
    let orders: Vec<_> = (1..=index.settings().order).rev().collect();
    let meter = progress.stage("export n-grams", orders.len() as u64, Unit::Items("orders"));
    map_on_threads(workers, &orders, |&order| {
        web1t::export_order(&index, order, &budget, out).map(|()| meter.advance(1))
    })
    .map(drop)
}

/// Writes the thesaurus of `folder` into `out`, as `neighbours.tsv` and `contexts.tsv`.
pub fn export_thesaurus(folder: &Path, out: &Path) -> Result<()> {
    let thesaurus = open_thesaurus(folder)?;
    create_export_folder(out)?;
    jobimtext::export(&thesaurus, FileKind::Neighbours, &out.join("neighbours.tsv"))?;
    jobimtext::export(&thesaurus, FileKind::Contexts, &out.join("contexts.tsv"))
}
