//! The library's public error type, which hides the variants of the crate's own error and redacts
//! credentials from its message.

use std::fmt::{self, Debug};

use crate::error;

/// Any failure. Its message names the file, line or setting at fault.
#[derive(Debug)]
pub struct Error(pub(super) error::Error);

impl Error {
    /// Whether a setting or an argument was at fault. The command line exits with code 2 for such
    /// errors.
    pub fn is_usage(&self) -> bool {
        matches!(self.0, error::Error::Usage(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&crate::store::io::redact_secrets(&self.0.to_string()))
    }
}

impl std::error::Error for Error {
    /// The I/O error, or the parser's error, that caused this one.
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source()
    }
}

/// An error for which [`Error::is_usage`] is true.
pub fn usage(reason: String) -> Error {
    Error(error::Error::Usage(reason))
}

#[cfg(test)]
mod tests {
    use std::error::Error;
    use std::io;

    #[test]
    fn the_cause_of_a_failure_can_be_reached() {
        let error = crate::api::resources::Resources::open("no such folder").err().unwrap();
        let cause = error.source().and_then(|cause| cause.downcast_ref::<io::Error>());
        assert_eq!(cause.map(io::Error::kind), Some(io::ErrorKind::NotFound));
        assert!(crate::api::job::Job::from_toml("input = 1").unwrap_err().source().is_none());
    }
}
