//! Small helpers that know nothing of language or of tasks: bounded caches, progress reporting,
//! the macro for lists of implementations, worker threads, and vector arithmetic.

pub mod cache;
pub mod frequent_cache;
pub mod progress;
pub mod registry;
pub mod threads;
#[cfg(any(feature = "s3", feature = "cluster"))]
pub mod timeout;
pub mod vector;
