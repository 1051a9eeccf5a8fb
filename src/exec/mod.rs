//! Decides which process and which thread runs each task.
//!
//! A stage hands its partitions to the [`Runner`] as one batch. The process's [`Role`] then decides
//! whether it runs all of them, runs a share as a member of a job array, or sends them to a cluster
//! (`remote/`). Stages are written once, and do not know which of these happens.

mod array_share;
mod batch;
#[cfg(feature = "cluster")]
mod remote;
mod role;
mod runner;

pub use array_share::ArrayShare;
#[cfg(feature = "cluster")]
pub use batch::RequestQueue;
#[cfg(feature = "cluster")]
pub use remote::{BatchRequest, Cluster, Driver, MachineSettings, RunSpec, Workers};
pub use role::Role;
pub use runner::{Partition, Runner, folders};
