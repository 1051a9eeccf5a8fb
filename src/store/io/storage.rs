//! File operations that accept both a local path and an `s3://` address, so that the code for tasks
//! and publishing need not tell them apart.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::files::replace_via_draft;
use super::remote;
use crate::error::{Error, IoContext, Result};

fn is_not_found(cause: &std::io::Error) -> bool {
    matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory)
}

pub fn exists(path: &Path) -> Result<bool> {
    remote::storage_for(path)?.map_or(Ok(path.exists()), |remote| Ok(remote.head(path)?.is_some()))
}

pub fn read_if_present(path: &Path) -> Result<Option<Vec<u8>>> {
    if let Some(remote) = remote::storage_for(path)? {
        return Ok(remote.read(path)?.map(|(bytes, _)| bytes));
    }
    match fs::read(path) {
        Err(cause) if is_not_found(&cause) => Ok(None),
        read => read.map(Some).at(path),
    }
}

/// Replaces `path` so that a reader sees all of the old content or all of the new. A local file is
/// first written at `draft`.
pub fn replace(draft: &Path, path: &Path, bytes: &[u8]) -> Result<()> {
    match remote::storage_for(path)? {
        Some(remote) => remote.write(path, bytes.into()),
        None => replace_via_draft(draft, path, bytes),
    }
}

/// Removes `paths`, which must be all local files or all objects of one bucket.
pub fn remove_if_present(paths: &[PathBuf]) -> Result<()> {
    if let Some(remote) =
        paths.first().map(|first| remote::storage_for(first)).transpose()?.flatten()
    {
        return remote.remove(paths);
    }
    paths.iter().try_for_each(|path| match fs::remove_file(path) {
        Err(cause) if is_not_found(&cause) => Ok(()),
        removed => removed.at(path),
    })
}

/// The sorted names of the files and folders in `folder`. A missing folder has none.
pub fn names_in(folder: &Path) -> Result<Vec<String>> {
    let mut names: Vec<_> = match remote::storage_for(folder)? {
        Some(remote) => {
            let name =
                |path: &Path| Some(path.strip_prefix(folder).ok()?.iter().next()?.to_owned());
            remote.list(folder)?.iter().filter_map(|object| name(&object.path)).collect()
        }
        None => match fs::read_dir(folder) {
            Err(cause) if is_not_found(&cause) => Vec::new(),
            entries => {
                let names = entries.at(folder)?.map(|entry| Ok(entry?.file_name()));
                names.collect::<std::io::Result<_>>().at(folder)?
            }
        },
    };
    names.sort();
    names.dedup();
    Ok(names.iter().map(|name| name.to_string_lossy().into_owned()).collect())
}

/// Resolves `path` against the folder `base`, unless it is a remote address.
pub fn relative_to(base: &Path, path: &Path) -> PathBuf {
    if remote::is_remote(path) { path.into() } else { base.join(path) }
}

/// Fails for a remote address, on behalf of a command that does not support object storage.
pub fn require_local(folder: &Path) -> Result<()> {
    match remote::is_remote(folder) {
        true => Err(Error::Usage("this command needs a local folder, not one on S3".into())),
        false => Ok(()),
    }
}
