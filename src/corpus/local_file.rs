//! Makes any input available as a local file, which can be read twice and in any order. Hashing an
//! input before splitting it needs that, and so does Parquet. A stream or a remote object is copied
//! to a temporary folder; a local file is used where it is.

use std::fs::File;
use std::path::Path;

use tempfile::TempDir;

use super::input_file::InputFile;
use super::open::open_raw;
use crate::error::{Error, IoContext, Result};
use crate::store::io::remote;

pub struct LocalFile<'a> {
    /// The input as the user named it.
    original: &'a InputFile,
    /// The same input with the path of its copy, if it needed one.
    local: InputFile,
    /// The folder of the copy, which is removed on drop.
    folder: Option<TempDir>,
}

impl<'a> LocalFile<'a> {
    pub fn of(original: &'a InputFile, scratch: &Path) -> Result<Self> {
        let remote = remote::storage_for(&original.path)?;
        if remote.is_none() && !original.is_stream() {
            return Ok(Self { original, local: original.clone(), folder: None });
        }
        let folder = tempfile::tempdir_in(scratch).at(scratch)?;
        let path = folder.path().join("input");
        match remote {
            Some(remote) => remote.download(&original.path, &path)?,
            None => {
                let mut stream = open_raw(&original.path)?;
                File::create(&path)
                    .and_then(|mut file| std::io::copy(&mut stream, &mut file))
                    .at(&path)?;
            }
        }
        Ok(Self { original, local: InputFile { path, ..original.clone() }, folder: Some(folder) })
    }

    /// Calls `read` on the local file, and makes its errors name the input rather than the copy.
    /// Fails if the input changed meanwhile, since what was read would be stored under the hash of
    /// other content.
    pub fn read<T>(&self, read: impl FnOnce(&InputFile) -> Result<T>) -> Result<T> {
        let Self { original, local, folder } = self;
        let name =
            if original.is_stream() { original.name.as_ref() } else { original.path.as_path() };
        let result = read(local).map_err(|error| match error {
            Error::Input { path, line, reason } if path == local.path => {
                Error::input(name, line, reason)
            }
            Error::Invalid { path, reason, source } if path == local.path => {
                Error::Invalid { path: name.into(), reason, source }
            }
            Error::Io { path, source } if path == local.path => {
                Error::Io { path: name.into(), source }
            }
            Error::Usage(reason) if folder.is_some() => Error::Usage(
                reason.replace(&*local.path.to_string_lossy(), &name.to_string_lossy()),
            ),
            error => error,
        })?;
        original.require_unchanged().map(|()| result)
    }
}
