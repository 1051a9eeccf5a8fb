//! Object storage, for input and output folders on S3. An object is addressed like a file, by a
//! path that starts with `s3://`.
//!
//! [`of`] returns the [`ObjectStorage`] for a path, whose operations block on network requests. A
//! [`Lease`] takes the place of a file lock.

mod lease;
#[cfg(feature = "s3")]
mod listing;
mod objects;
#[cfg(feature = "s3")]
mod s3;
mod secrets;

use std::path::Path;

pub use lease::Lease;
use objects::SCHEME;
pub use objects::{ObjectInfo, ObjectStorage, is_remote};
#[cfg(all(feature = "s3", feature = "sql"))]
pub use s3::client;
pub use secrets::redact_secrets;

use crate::error::{Error, Result};

/// The object storage that holds `path`, or `None` for a local path.
pub fn storage_for(path: &Path) -> Result<Option<&'static dyn ObjectStorage>> {
    if !is_remote(path) {
        return Ok(None);
    } else if !path.to_string_lossy().starts_with(SCHEME) {
        return Err(Error::Usage(format!(
            "of addresses, only {SCHEME} is known; give that, or a path"
        )));
    }
    #[cfg(feature = "s3")]
    return s3::locate(path).map(|_| Some(&s3::S3 as &dyn ObjectStorage));
    #[cfg(not(feature = "s3"))]
    Err(Error::Usage("this lexsub was built without the feature `s3`".into()))
}
