//! Files and S3 objects at the level of bytes, for the rest of `store` and for all code that reads
//! or writes a binary file.
//!
//! A [`Fingerprint`] is a hash, and a [`FileDigest`] is a file's size and hash. A [`StoredFile`]
//! pairs a digest with a location, and checks each copy that it makes. A [`Format`] is the header
//! of a binary file. Unfinished files go in a [`Scratch`] folder. [`storage`] has the operations
//! that work on both files and objects, and [`remote`] has the object storage behind them.
//! [`ModelCache`] keeps model outputs between runs.
//!
//! Checking a size costs one `stat`, and checking a hash reads the whole file; a [`ChecksumPolicy`]
//! chooses between them.

mod cache_home;
pub mod checksummed_json;
mod files;
mod fingerprint;
mod format;
mod model_cache;
pub mod remote;
mod scratch;
mod shutdown;
pub mod storage;

pub use cache_home::cache_home;
pub use files::{
    ChecksumPolicy, FileDigest, StoredFile, sync_folder, write_atomically, write_durably,
};
pub use fingerprint::Fingerprint;
pub use format::{Format, HEADER_BYTES, check_version};
pub use model_cache::{CacheKey, ModelCache};
#[cfg(feature = "s3")]
pub use remote::client;
pub use remote::{Lease, ObjectInfo, ObjectStorage, is_remote, redact_secrets};
pub use scratch::Scratch;
#[cfg(feature = "cluster")]
pub use shutdown::remove_on_shutdown;
pub use shutdown::{begin_shutdown, defer_shutdown};
pub use storage::require_local;
