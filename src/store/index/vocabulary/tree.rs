//! A vocabulary that was merged in levels, and the map from a chunk's word ids through all of them.

use std::path::{Path, PathBuf};

use super::global::{Renumbering, Vocabulary};
use super::shard::WordId;
use crate::error::{IoContext, Result};

/// The vocabularies that one task merges.
pub const MERGE_FAN_IN: usize = 64;

/// The file beside the merged vocabulary `name` that maps the ids of its parts to its own.
pub fn renumbering_file(folder: &Path, name: &str) -> PathBuf {
    folder.join(name).with_extension("renumbering")
}

/// Merges the vocabularies called `name` in `folders` into one in `out` that can be merged again.
pub fn merge_group(folders: &[&Path], name: &str, out: &Path) -> Result<()> {
    let (parts, draft) =
        (Vec::from_iter(folders.iter().map(|one| one.join(name))), out.join("draft"));
    Vocabulary::merge(&parts, None, &draft, &renumbering_file(out, name))?;
    Vocabulary::open(&draft)?.write_as_local(&out.join(name))?;
    std::fs::remove_file(&draft).at(&draft)
}

/// The folders of a merged vocabulary.
pub struct MergedVocabulary<'a> {
    /// The folders of [`merge_group`], for each level from the chunks upward.
    pub levels: Vec<Vec<&'a Path>>,
    pub whole: &'a Path,
}

impl<'a> MergedVocabulary<'a> {
    /// One that was merged in one step.
    #[cfg(test)]
    pub fn at(whole: &'a Path) -> Self {
        Self { levels: Vec::new(), whole }
    }

    /// The global id of each word of the vocabulary `name` of a `chunk`, by the chunk's own id.
    pub fn ids_of_chunk(&self, name: &str, mut chunk: usize) -> Result<Vec<WordId>> {
        let mut ids: Option<Vec<WordId>> = None;
        let mut follow = |folder: &Path, part: usize| {
            let renumbering = Renumbering::open(&renumbering_file(folder, name))?;
            let next = renumbering.of_chunk(part);
            // An id that its vocabulary does not use leads nowhere.
            let step = |id: &WordId| next.get(*id as usize).copied().unwrap_or(0);
            ids = Some(
                ids.as_ref().map_or_else(|| next.into(), |ids| ids.iter().map(step).collect()),
            );
            Ok(())
        };
        for level in &self.levels {
            follow(level[chunk / MERGE_FAN_IN], chunk % MERGE_FAN_IN)?;
            chunk /= MERGE_FAN_IN;
        }
        follow(self.whole, chunk).map(|()| ids.unwrap_or_default())
    }
}
