//! Runs and queries on Apache DataFusion Ballista, whose scheduler and executor we start with our codecs.
//!
//! A batch of tasks is a scan with a partition for each partition. The rows say only that the partition is
//! done: what it made is in the output folder.

mod client;
mod codec;
mod failure;
mod pieces;
mod servers;

pub use client::{Address, Client};
pub use servers::{EXECUTOR_PORT, ExecutorSettings, SCHEDULER_PORT, run_executor, run_scheduler};
