//! Expands the user's inputs (files, folders and patterns) into files, in the file system or on
//! object storage. What `skipped.rs` names, and lexsub's own output, is left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use super::open::STANDARD_INPUT;
use super::skipped::{SkipReason, SkippedFiles, is_known_marker};
use super::stamp::FileStamp;
use crate::error::{Error, IoContext, Result};
use crate::store::io::{ObjectStorage, remote};
use crate::store::publish::{is_own_object, is_own_output};

const WILDCARDS: [char; 3] = ['*', '?', '['];
const MATCH_OPTIONS: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

pub(super) struct FoundFile {
    pub path: PathBuf,
    /// `None` for a stream.
    pub stamp: Option<FileStamp>,
    /// Why an entry of a folder cannot be looked at, as with a link that leads nowhere.
    pub fault: Option<Error>,
}

fn refuse(input: &Path, reason: impl Display) -> Error {
    Error::Usage(format!("{}: {reason}", input.display()))
}

/// The files that `inputs` name, each with its name below its input, and those that were left out.
/// Within a folder or a pattern, only the files that are `wanted` are taken.
pub(super) fn find_files(
    inputs: &[PathBuf],
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<(Vec<(String, FoundFile)>, SkippedFiles)> {
    let (mut found, mut skipped) = (Vec::new(), SkippedFiles::default());
    for input in inputs {
        if input == Path::new(STANDARD_INPUT) {
            found.push((
                "stdin".into(),
                FoundFile { path: input.clone(), stamp: None, fault: None },
            ));
            continue;
        }
        let name = input.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if inputs.len() > 1 && is_known_marker(&name) {
            skipped.add(name, SkipReason::Marker);
            continue;
        }
        let (remote, stamp) = (remote::storage_for(input)?, FileStamp::of(input)?);
        if input.is_symlink() && !input.exists() {
            let fault = Some(refuse(input, "is a link to nothing"));
            found.push((name, FoundFile { path: input.clone(), stamp, fault }));
            continue;
        } else if stamp.is_some() || input.exists() && !input.is_dir() {
            found.push((name, FoundFile { path: input.clone(), stamp, fault: None }));
            continue;
        }
        let has_no_wildcard = |folder: &&Path| !folder.to_string_lossy().contains(WILDCARDS);
        let root =
            input.ancestors().find(has_no_wildcard).filter(|_| !input.is_dir()).unwrap_or(input);
        let mut search =
            FolderSearch { input, root, found: <_>::default(), skipped: <_>::default() };
        match remote {
            Some(remote) => search.add_objects(remote)?,
            None => search.add_files()?,
        }
        search.found.retain(|_, file| wanted(&file.path));
        if search.found.is_empty() {
            let first = search.skipped.keys().next();
            let note =
                first.map(|name| format!("; {name} is skipped unless it is named as an input"));
            let reason =
                format!("holds no file that this command reads{}", note.unwrap_or_default());
            return Err(refuse(input, reason));
        }
        found.extend(search.found);
        search.skipped.into_iter().for_each(|(name, reason)| skipped.add(name, reason));
    }
    if found.is_empty() && !skipped.is_empty() {
        return Err(refuse(&inputs[0], "is one of Spark's own files, as are the other inputs"));
    }
    Ok((found, skipped))
}

/// The files of one folder or pattern, by their names below `root`.
struct FolderSearch<'a> {
    input: &'a Path,
    /// The folder, or the pattern's part before any wildcard.
    root: &'a Path,
    found: BTreeMap<String, FoundFile>,
    skipped: BTreeMap<String, SkipReason>,
}

impl FolderSearch<'_> {
    fn parts_below_root(&self, path: &Path) -> Vec<String> {
        let below = path.strip_prefix(self.root).unwrap_or(path).iter();
        below.map(|part| part.to_string_lossy().into()).collect()
    }

    fn name(&self, path: &Path) -> String {
        self.parts_below_root(path).join("/")
    }

    /// Skips `path`, or a folder above it, if its name says so. A name that the pattern spells out
    /// is wanted.
    fn skips_by_name(&mut self, path: &Path) -> bool {
        let (parts, spelled) = (self.parts_below_root(path), self.parts_below_root(self.input));
        let is_spelled = |part: &String| {
            spelled.iter().any(|own| own == part || own.starts_with('.') && part.starts_with('.'))
        };
        for (at, part) in parts.iter().enumerate().filter(|(_, part)| !is_spelled(part)) {
            if let Some(reason) = SkipReason::of_name(part) {
                self.skipped.insert(parts[..=at].join("/"), reason);
                return true;
            }
        }
        false
    }

    fn add_files(&mut self) -> Result<()> {
        let input = self.input;
        if input == self.root {
            fs::metadata(input).map_err(|cause| refuse(input, cause))?;
            return self.add_folder(input);
        }
        glob::glob_with(&input.to_string_lossy(), MATCH_OPTIONS)
            .map_err(|cause| refuse(input, cause))?
            .try_for_each(|path| self.add_path(path.map_err(|cause| refuse(input, cause))?))
    }

    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        fs::read_dir(folder)
            .at(folder)?
            .try_for_each(|entry| self.add_path(entry.at(folder)?.path()))
    }

    fn add_path(&mut self, path: PathBuf) -> Result<()> {
        let name = self.name(&path);
        if is_own_output(&path) {
            self.skipped.insert(name, SkipReason::OwnOutput);
        } else if !self.skips_by_name(&path) {
            let metadata = match fs::metadata(&path).at(&path) {
                Ok(metadata) => metadata,
                Err(fault) => {
                    self.found.insert(name, FoundFile { path, stamp: None, fault: Some(fault) });
                    return Ok(());
                }
            };
            if metadata.is_dir() {
                self.add_folder(&path)?;
            } else if metadata.is_file() {
                self.found.insert(
                    name,
                    FoundFile { path, stamp: FileStamp::of_file(&metadata), fault: None },
                );
            } else {
                self.skipped.insert(name, SkipReason::NotAFile);
            }
        }
        Ok(())
    }

    /// Like [`Self::add_files`], on object storage.
    fn add_objects(&mut self, remote: &dyn ObjectStorage) -> Result<()> {
        let (input, root) = (self.input, self.root);
        let pattern = input.strip_prefix(root).unwrap_or(input).to_string_lossy();
        let pattern = glob::Pattern::new(&pattern).map_err(|cause| refuse(input, cause))?;
        // A pattern that matches a folder takes all that is in it.
        let matches = |path: &Path| {
            let below = path.strip_prefix(root).unwrap_or(path);
            below.ancestors().any(|part| pattern.matches_path_with(part, MATCH_OPTIONS))
        };
        let (objects, unreadable) = remote.list_all(root)?;
        for path in unreadable.iter().filter(|path| matches(path)) {
            self.skipped.insert(path.to_string_lossy().into(), SkipReason::UnreadableKey);
        }
        let all: BTreeSet<_> = objects.iter().map(|object| object.path.as_path()).collect();
        for object in objects.iter().filter(|object| matches(&object.path)) {
            let (path, name) = (object.path.clone(), self.name(&object.path));
            if is_own_object(&path, &all) {
                self.skipped.insert(name, SkipReason::OwnOutput);
            // An empty object may stand for a folder.
            } else if !self.skips_by_name(&path) && object.bytes > 0 {
                self.found.insert(
                    name,
                    FoundFile { path, stamp: Some(FileStamp::of_object(object)), fault: None },
                );
            }
        }
        Ok(())
    }
}
