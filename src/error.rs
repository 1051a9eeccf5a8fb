//! The one error type. Every message names the file, setting or device at fault.

use std::fmt::Display;
use std::path::{Path, PathBuf};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A flag or setting that cannot work.
    #[error("{0}")]
    Usage(String),
    /// A line of the user's input that cannot be read.
    #[error("{}:{line}: {reason}", path.display())]
    Input { path: PathBuf, line: u64, reason: String },
    /// Input that was read, but from which the command can make nothing.
    #[error("{0}")]
    Unusable(String),
    /// A file that does not hold what it should: damaged, foreign, or of another version.
    #[error("{}: {reason}", path.display())]
    Invalid { path: PathBuf, reason: String },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error("cannot write to standard output: {0}")]
    Stdout(std::io::Error),
    #[error("{0}")]
    Model(String),
    #[error("{0}")]
    Device(String),
    /// A failure of the scheduler or of an executor, not of the job.
    #[error("{0}")]
    #[cfg(feature = "cluster")]
    Cluster(String),
    /// How one of several processes leaves a job once it has done its part.
    #[error("stopped")]
    Stopped,
    /// A task that is not done, where it was only looked for.
    #[error("the stage \"{0}\" has not been run")]
    Pending(&'static str),
    /// A smaller batch may still fit.
    #[error(
        "the GPU is out of memory; free some, choose another with --device, or use --device cpu"
    )]
    DeviceFull,
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

impl Error {
    pub fn input(path: &Path, line: u64, reason: impl Display) -> Self {
        Self::Input { path: path.to_owned(), line, reason: reason.to_string() }
    }

    pub fn invalid(path: &Path, reason: impl Display) -> Self {
        Self::Invalid { path: path.to_owned(), reason: reason.to_string() }
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

/// Attaches the path that an I/O error lacks.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> At<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}

/// Blames a file for a parser's or decoder's error.
pub trait Blame<T> {
    fn blame(self, path: &Path) -> Result<T>;
}

impl<T, E: Display> Blame<T> for Result<T, E> {
    fn blame(self, path: &Path) -> Result<T> {
        self.map_err(|cause| Error::invalid(path, cause))
    }
}
