//! A batch of tasks, and the two interfaces through which a batch is shared with other processes.

use crate::error::Result;
use crate::store::tasks::{Stage, TaskResult};

/// How a driver gets partitions done.
pub trait Dispatcher: Sync {
    /// `collect` returns those of the given partitions that are still not done.
    fn run_partitions(
        &self,
        batch: StageBatch,
        partitions: Vec<usize>,
        collect: &(dyn Fn(&[usize]) -> Result<Vec<usize>> + Sync),
    ) -> Result<()>;
}

/// An executor's source of work.
pub trait RequestQueue: Sync {
    /// Does the partitions that are asked for, on so many threads, until a later batch is.
    fn serve(
        &self,
        batch: StageBatch,
        threads: usize,
        work: &(dyn Fn(usize) -> Result<()> + Sync),
    ) -> TaskResult<()>;
}

/// The partitions of one stage. Every process of a job numbers its batches in the same order.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cluster"), expect(dead_code))]
pub struct StageBatch {
    pub number: usize,
    pub stage: Stage,
}
