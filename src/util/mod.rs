//! Small helpers that know nothing of language or of tasks: a bounded cache, progress reporting,
//! the macro for lists of implementations, worker threads, and vector arithmetic.

pub mod cache;
pub mod progress;
pub mod registry;
pub mod threads;
pub mod vector;
