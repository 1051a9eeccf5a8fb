//! The crate's error type. Every variant is a failure, and its message names the file, setting or
//! device at fault. The command line exits with 2 for [`Error::Usage`], with 3 for
//! [`Error::SetAside`], and with 1 for the others.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A result whose error is the crate's [`Error`] unless another type is given.
pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// A flag or setting that cannot work.
    #[error("{0}")]
    Usage(String),
    /// A line of the user's input that cannot be read.
    #[error("{}:{line}: {reason}", path.display())]
    Input { path: PathBuf, line: u64, reason: String },
    /// Any other reason why the command has no result, such as input that holds no text.
    #[error("{0}")]
    Failed(String),
    /// A file with the wrong content: damaged, written by another program, or of another format
    /// version.
    #[error("{}: {reason}", path.display())]
    Invalid { path: PathBuf, reason: String, source: Option<Cause> },
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: std::io::Error },
    #[error("cannot write to standard output: {0}")]
    Stdout(#[source] std::io::Error),
    /// A neural model that cannot be found, loaded or run.
    #[error("{0}")]
    Model(String),
    /// A GPU that is unavailable or has failed.
    #[error("{0}")]
    Device(String),
    /// A failure of the scheduler or of an executor, not of the job.
    #[error("{0}")]
    #[cfg(feature = "cluster")]
    Cluster(String),
    /// A failed GPU allocation. The engine retries with a smaller batch before it reports this.
    #[error(
        "the GPU is out of memory; free some, choose another with --device, or use --device cpu"
    )]
    OutOfDeviceMemory,
    /// A file in `_work` that did not match its checksum, and has been removed.
    #[error("{}: damaged, and so removed; the same command makes it again", .0.display())]
    DamagedTask(PathBuf),
    /// A run that was published without some of its input.
    #[error("{0} of the input files could not be read; the rest is published")]
    SetAside(usize),
    /// A bug in lexsub.
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

impl Error {
    pub fn input(path: &Path, line: u64, reason: impl Display) -> Self {
        Self::Input { path: path.to_owned(), line, reason: reason.to_string() }
    }

    pub fn invalid(path: &Path, reason: impl Display) -> Self {
        Self::Invalid { path: path.to_owned(), reason: reason.to_string(), source: None }
    }

    pub fn internal(cause: impl Display) -> Self {
        Self::Internal(cause.to_string())
    }
}

/// Turns an I/O error, which names no file, into [`Error::Io`] with the file's path.
pub trait IoContext<T> {
    fn at(self, path: &Path) -> Result<T>;
}

impl<T> IoContext<T> for std::io::Result<T> {
    fn at(self, path: &Path) -> Result<T> {
        self.map_err(|source| Error::Io { path: path.to_owned(), source })
    }
}

/// Turns a parser's or decoder's error into [`Error::Invalid`] for the file that it was reading.
pub trait ParseContext<T> {
    fn or_invalid(self, path: &Path) -> Result<T>;
}

impl<T, E: Into<Cause>> ParseContext<T> for Result<T, E> {
    fn or_invalid(self, path: &Path) -> Result<T> {
        self.map_err(|cause| {
            let cause = cause.into();
            Error::Invalid { path: path.to_owned(), reason: cause.to_string(), source: Some(cause) }
        })
    }
}
