//! Finds the files that an input names, in the file system or on object storage.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use super::open::STANDARD_INPUT;
use super::source::Stamp;
use crate::error::{Error, IoContext, Result};
use crate::store::io::{ObjectInfo, ObjectStorage, remote};
use crate::store::publish::{is_among_own_output, is_own_output};

const WILDCARDS: [char; 3] = ['*', '?', '['];
const MATCHING: glob::MatchOptions = glob::MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

type Found = (PathBuf, Option<Stamp>);

impl Stamp {
    /// `None` for what is no ordinary file.
    pub(super) fn of(path: &Path) -> Result<Option<Self>> {
        if let Some(remote) = remote::of(path)? {
            return Ok(remote.head(path)?.and_then(|object| Self::of_object(object).1));
        }
        Ok(fs::metadata(path).ok().and_then(|file| Self::of_file(&file)))
    }

    fn of_file(file: &fs::Metadata) -> Option<Self> {
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            Some([file.ctime(), file.ctime_nsec()])
        };
        #[cfg(not(unix))]
        let changed = None;
        let written =
            file.modified().ok().and_then(|time| time.duration_since(std::time::UNIX_EPOCH).ok());
        file.is_file().then(|| Self {
            bytes: file.len(),
            written: written.unwrap_or_default().as_nanos().to_string(),
            changed,
        })
    }

    fn of_object(ObjectInfo { path, bytes, version }: ObjectInfo) -> Found {
        (path, Some(Self { bytes, written: version, changed: None }))
    }
}

fn refuse(input: &Path, reason: impl Display) -> Error {
    Error::Usage(format!("{}: {reason}", input.display()))
}

/// Each file's name below its input, and where it is.
pub(super) fn find_files(
    inputs: &[PathBuf],
    wanted: &dyn Fn(&Path) -> bool,
) -> Result<Vec<(String, Found)>> {
    let mut found = Vec::new();
    for input in inputs {
        if input == Path::new(STANDARD_INPUT) {
            found.push(("stdin".into(), (input.clone(), None)));
            continue;
        }
        let (remote, stamp) = (remote::of(input)?, Stamp::of(input)?);
        if stamp.is_some() || input.exists() && !input.is_dir() {
            found.push((
                input.file_name().unwrap_or_default().to_string_lossy().into_owned(),
                (input.clone(), stamp),
            ));
            continue;
        }
        let is_plain = |folder: &&Path| !folder.to_string_lossy().contains(WILDCARDS);
        let root = input.ancestors().find(is_plain).filter(|_| !input.is_dir()).unwrap_or(input);
        let inside = remote
            .map_or_else(|| files_of(input, root), |remote| objects_of(remote, input, root))?;
        let name = |path: &Path| {
            let below = path.strip_prefix(root).unwrap_or(path).iter();
            below.map(|part| part.to_string_lossy()).collect::<Vec<_>>().join("/")
        };
        let inside = inside.into_iter().filter(|(path, _)| wanted(path));
        let inside: BTreeMap<_, _> = inside.map(|found| (name(&found.0), found)).collect();
        if inside.is_empty() {
            return Err(refuse(input, "holds no file that this command reads"));
        }
        found.extend(inside);
    }
    Ok(found)
}

/// `root` is the input itself if that is a folder, or else its part before any wildcard.
fn files_of(input: &Path, root: &Path) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    if input == root {
        fs::metadata(input).map_err(|cause| refuse(input, cause))?;
        return walk(input, &mut found).map(|()| found);
    }
    for path in
        glob::glob_with(&input.to_string_lossy(), MATCHING).map_err(|cause| refuse(input, cause))?
    {
        take(path.map_err(|cause| refuse(input, cause))?, &mut found)?;
    }
    Ok(found)
}

fn objects_of(remote: &dyn ObjectStorage, input: &Path, root: &Path) -> Result<Vec<Found>> {
    let written = input.strip_prefix(root).unwrap_or(input).to_string_lossy();
    let pattern = glob::Pattern::new(&written).map_err(|cause| refuse(input, cause))?;
    let objects: Vec<_> = remote.list(root)?.into_iter().map(Stamp::of_object).collect();
    let all: BTreeSet<_> = objects.iter().map(|(path, _)| path.as_path()).collect();
    let is_taken = |(path, stamp): &&Found| {
        let below = path.strip_prefix(root).unwrap_or(path);
        // A pattern that matches a folder takes all that is in it. An empty object may stand for a folder.
        below.ancestors().any(|part| pattern.matches_path_with(part, MATCHING))
            && !below.iter().any(|part| part.as_encoded_bytes().starts_with(b"."))
            && stamp.as_ref().is_some_and(|stamp| stamp.bytes > 0)
            && !is_among_own_output(path, &all)
    };
    Ok(objects.iter().filter(is_taken).cloned().collect())
}

fn walk(folder: &Path, found: &mut Vec<Found>) -> Result<()> {
    for entry in fs::read_dir(folder).at(folder)? {
        let entry = entry.at(folder)?;
        if !entry.file_name().as_encoded_bytes().starts_with(b".") {
            take(entry.path(), found)?;
        }
    }
    Ok(())
}

fn take(path: PathBuf, found: &mut Vec<Found>) -> Result<()> {
    if is_own_output(&path) {
        return Ok(());
    }
    let metadata = fs::metadata(&path).at(&path)?;
    if metadata.is_dir() {
        walk(&path, found)?;
    } else if metadata.is_file() {
        found.push((path, Stamp::of_file(&metadata)));
    }
    Ok(())
}
