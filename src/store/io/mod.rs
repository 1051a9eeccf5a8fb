//! Files and S3 objects at the level of bytes: hashes and checksums, format headers, writes that
//! survive a crash, scratch folders, and the cache of model answers.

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
