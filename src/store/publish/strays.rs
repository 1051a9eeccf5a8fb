//! Finds the files that lie in the folder of a table or an index, but are not in the manifest. A
//! reader that takes the whole folder would take them too.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::manifest::Manifest;
use crate::error::Result;
use crate::store::io::{Fingerprint, storage};
use crate::store::tables::is_own_table;

/// The folders that lexsub publishes into, whether or not a manifest names them.
const FOLDERS: &str = "records sentences tokens rejects targets substitutes features explanations \
    neighbours contexts senses target_senses ngrams thesaurus";

pub struct StrayFile {
    pub path: PathBuf,
    /// Whether lexsub wrote it, to judge by its name and a table's footer. Any other is the user's,
    /// and is never removed.
    pub is_ours: bool,
}

pub fn stray_files(root: &Path, manifest: &Manifest) -> Result<Vec<StrayFile>> {
    let listed: BTreeSet<_> = manifest.entries().map(|entry| root.join(&entry.path)).collect();
    let mut strays = Vec::new();
    for folder in FOLDERS.split_whitespace() {
        for name in storage::names_in(&root.join(folder))? {
            let path = root.join(folder).join(&name);
            if listed.contains(&path) {
                continue;
            }
            let is_ours =
                name.split_once('.').is_some_and(|(stem, _)| Fingerprint::is_hex_name(stem))
                    && (!name.ends_with(".parquet")
                        || storage::read_if_present(&path)?.is_some_and(is_own_table));
            // Arrow and Spark pass over what starts with a dot or an underscore, and a glob does not.
            let is_read = manifest.tables.contains_key(folder)
                && (name.ends_with(".parquet") || !name.starts_with(['.', '_']));
            strays.extend((is_ours || is_read).then_some(StrayFile { path, is_ours }));
        }
    }
    Ok(strays)
}
