//! Expands the user's inputs (files, folders and patterns) into files, in the file system or on
//! object storage. Hidden files and lexsub's own output are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use super::open::STANDARD_INPUT;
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
}

fn refuse(input: &Path, reason: impl Display) -> Error {
    Error::Usage(format!("{}: {reason}", input.display()))
}

/// The files that `inputs` name, each with its name below its input. Within a folder or a pattern,
/// only the files that are `wanted` are taken.
pub(super) fn find_files(
    inputs: &[PathBuf],
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<(String, FoundFile)>> {
    let mut found = Vec::new();
    for input in inputs {
        if input == Path::new(STANDARD_INPUT) {
            found.push(("stdin".into(), FoundFile { path: input.clone(), stamp: None }));
            continue;
        }
        let (remote, stamp) = (remote::storage_for(input)?, FileStamp::of(input)?);
        if stamp.is_some() || input.exists() && !input.is_dir() {
            let name = input.file_name().unwrap_or_default().to_string_lossy().into_owned();
            found.push((name, FoundFile { path: input.clone(), stamp }));
            continue;
        }
        let has_no_wildcard = |folder: &&Path| !folder.to_string_lossy().contains(WILDCARDS);
        let root =
            input.ancestors().find(has_no_wildcard).filter(|_| !input.is_dir()).unwrap_or(input);
        let inside = match remote {
            Some(remote) => objects_of(remote, input, root)?,
            None => files_of(input, root)?,
        };
        let name = |path: &Path| {
            let below = path.strip_prefix(root).unwrap_or(path).iter();
            below.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        };
        let inside = inside.into_iter().filter(|file| wanted(&file.path));
        let inside: BTreeMap<_, _> = inside.map(|file| (name(&file.path), file)).collect();
        if inside.is_empty() {
            return Err(refuse(input, "holds no file that this command reads"));
        }
        found.extend(inside);
    }
    Ok(found)
}

/// The local files of a folder or a pattern. `root` is the folder, or the pattern's part before any
/// wildcard.
fn files_of(input: &Path, root: &Path) -> Result<Vec<FoundFile>> {
    let mut found = Vec::new();
    if input == root {
        fs::metadata(input).map_err(|cause| refuse(input, cause))?;
        return add_folder(input, &mut found).map(|()| found);
    }
    for path in glob::glob_with(&input.to_string_lossy(), MATCH_OPTIONS)
        .map_err(|cause| refuse(input, cause))?
    {
        add_path(path.map_err(|cause| refuse(input, cause))?, &mut found)?;
    }
    Ok(found)
}

/// Like [`files_of`], on object storage.
fn objects_of(remote: &dyn ObjectStorage, input: &Path, root: &Path) -> Result<Vec<FoundFile>> {
    let pattern = input.strip_prefix(root).unwrap_or(input).to_string_lossy();
    let pattern = glob::Pattern::new(&pattern).map_err(|cause| refuse(input, cause))?;
    let objects = remote.list(root)?;
    let all: BTreeSet<_> = objects.iter().map(|object| object.path.as_path()).collect();
    let mut found = Vec::new();
    for object in &objects {
        let below = object.path.strip_prefix(root).unwrap_or(&object.path);
        // A pattern that matches a folder takes all that is in it.
        let matches = below.ancestors().any(|part| pattern.matches_path_with(part, MATCH_OPTIONS));
        let is_hidden = below.iter().any(|part| part.as_encoded_bytes().starts_with(b"."));
        // An empty object may stand for a folder.
        if matches && !is_hidden && object.bytes > 0 && !is_own_object(&object.path, &all) {
            found.push(FoundFile {
                path: object.path.clone(),
                stamp: Some(FileStamp::of_object(object)),
            });
        }
    }
    Ok(found)
}

fn add_folder(folder: &Path, found: &mut Vec<FoundFile>) -> Result<()> {
    for entry in fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            add_path(entry.path(), found)?;
        }
    }
    Ok(())
}

fn add_path(path: PathBuf, found: &mut Vec<FoundFile>) -> Result<()> {
    if is_own_output(&path) {
        return Ok(());
    }
    let metadata = fs::metadata(&path).at(&path)?;
    if metadata.is_dir() {
        add_folder(&path, found)?;
    } else if metadata.is_file() {
        found.push(FoundFile { path, stamp: FileStamp::of_file(&metadata) });
    }
    Ok(())
}
