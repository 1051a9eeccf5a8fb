//! The Tokio runtime on which DataFusion runs, for local queries and for the processes of a
//! cluster.

use crate::error::{Error, Result};

/// Builds a runtime with large stacks. DataFusion's planner is not compiled for speed, and needs
/// more stack than a thread has by default.
pub fn build_runtime(threads: usize) -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder
        .worker_threads(threads)
        .thread_stack_size(16 << 20)
        .enable_all()
        .build()
        .map_err(Error::internal)
}
