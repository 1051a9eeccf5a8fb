//! The ways in which a process can leave a job's stages before their end.
//!
//! Every process of a job runs the same stage code, but only some of them run it to the end. A dry
//! run leaves at the first task that is not done, and a member of a job array leaves when it has
//! done its share. Neither is a failure, so neither is an [`Error`]: the command decides what each
//! means.

use std::fmt::Debug;

use crate::error::{Error, Result};

/// Why stage code returned before the end of the job.
#[derive(Debug)]
pub enum EarlyExit {
    Failed(Error),
    /// A task of this stage is not done, and this process is not the one to run it.
    Pending(&'static str),
    /// This process has done its share of a job that another process will publish.
    ShareDone,
}

/// The result of code that runs or looks up tasks. `?` turns an [`Error`] into
/// [`EarlyExit::Failed`].
pub type TaskResult<T> = Result<T, EarlyExit>;

impl From<Error> for EarlyExit {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

impl EarlyExit {
    /// Treats any early exit as a failure, for a command that must reach the end of the job.
    pub fn into_error(self) -> Error {
        match self {
            Self::Failed(error) => error,
            Self::Pending(stage) => {
                Error::Failed(format!("the stage \"{stage}\" has not been run"))
            }
            Self::ShareDone => Error::internal("a process left a job that it had to finish"),
        }
    }
}
