//! The pool that holds a query to `--memory-limit`.
//!
//! With DataFusion's own pool, the first sorts of a plan take all the memory. A later sort then fails
//! because it has nothing to spill, and so does the merge that a spill needs. This pool leaves room
//! for both.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use datafusion::common::resources_err;
use datafusion::error::Result as SqlResult;
use datafusion::execution::memory_pool::{
    GreedyMemoryPool, MemoryLimit, MemoryPool, MemoryReservation, TrackConsumersPool,
};
use datafusion::execution::runtime_env::RuntimeEnvBuilder;

/// How many of the largest consumers an error names.
const NAMED_CONSUMERS: NonZeroUsize = NonZeroUsize::new(3).unwrap();
/// The most spill files that are merged at once, which bounds the memory of a merge.
const MERGED_FILES: usize = 16;
/// The name that DataFusion gives the memory of a sort's merge, which cannot spill.
const SORT_MERGE: &str = "ExternalSorterMerge";

pub fn with_limit(builder: RuntimeEnvBuilder, limit: usize, threads: usize) -> RuntimeEnvBuilder {
    // DataFusion tracks only its large buffers, so a fifth is left for the rest.
    let greedy = GreedyMemoryPool::new(limit / 5 * 4);
    let pool = PoolWithShares { greedy, share: limit / 32 / threads.max(2), spill_at: limit / 2 };
    builder
        .with_memory_pool(Arc::new(TrackConsumersPool::new(pool, NAMED_CONSUMERS)))
        .with_max_spill_merge_fan_in(MERGED_FILES)
}

#[derive(Debug)]
struct PoolWithShares {
    greedy: GreedyMemoryPool,
    /// An operator that holds less than this is never refused.
    share: usize,
    /// Once all operators hold this much, those that can spill must.
    spill_at: usize,
}

impl fmt::Display for PoolWithShares {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(&self.greedy, f)
    }
}

impl MemoryPool for PoolWithShares {
    fn name(&self) -> &str {
        self.greedy.name()
    }

    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> SqlResult<()> {
        let consumer = reservation.consumer();
        if reservation.size() < self.share || consumer.name().starts_with(SORT_MERGE) {
            self.greedy.grow(reservation, additional);
            return Ok(());
        }
        if consumer.can_spill() && self.reserved() + additional > self.spill_at {
            return resources_err!("{} needs more memory than is left", consumer.name());
        }
        self.greedy.try_grow(reservation, additional)
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.greedy.grow(reservation, additional);
    }

    fn shrink(&self, reservation: &MemoryReservation, less: usize) {
        self.greedy.shrink(reservation, less);
    }

    fn reserved(&self) -> usize {
        self.greedy.reserved()
    }

    fn memory_limit(&self) -> MemoryLimit {
        self.greedy.memory_limit()
    }
}
