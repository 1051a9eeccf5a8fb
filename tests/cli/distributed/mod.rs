//! Tests that a run on several processes, or on object storage, publishes the same bytes as a local
//! run.

#[cfg(feature = "cluster")]
mod cluster;
mod job_array;
#[cfg(all(feature = "s3", feature = "sql"))]
mod s3;
