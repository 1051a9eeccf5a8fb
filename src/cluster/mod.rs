//! Runs jobs and SQL queries on a cluster, with Apache DataFusion Ballista.
//!
//! - [`run_scheduler`] and [`run_executor`] start Ballista's two servers with lexsub's codecs.
//! - A [`SchedulerAddress`] names a scheduler, and can send an SQL session's queries there.
//! - A [`ClusterClient`] implements [`crate::exec::Cluster`]. It submits each batch of tasks as the
//!   scan of a table, with one Ballista task for each partition of the batch.
//!
//! The rows of that scan say only which partitions are done. The tasks write their results to the
//! output folder, which all machines must share, so Ballista carries no corpus data for a job.

mod address;
mod client;
mod codec;
mod failure;
mod servers;
mod task_table;

pub use address::{SCHEDULER_PORT, SchedulerAddress};
pub use client::ClusterClient;
pub use servers::{EXECUTOR_PORT, ExecutorSettings, run_executor, run_scheduler};
