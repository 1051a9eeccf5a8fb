//! The pool that holds a query to `--memory-limit`.
//!
//! With DataFusion's own pool, the first sorts of a plan take all the memory, and a later one fails
//! because it gets none and has nothing to spill. This pool always grants a small share.

use std::fmt;
use std::num::NonZeroUsize;
use std::sync::Arc;

use datafusion::error::Result as SqlResult;
use datafusion::execution::memory_pool::{
    GreedyMemoryPool, MemoryLimit, MemoryPool, MemoryReservation, TrackConsumersPool,
};

/// How many of the largest consumers an error names.
const NAMED_CONSUMERS: NonZeroUsize = NonZeroUsize::new(3).unwrap();

pub fn limited_pool(limit: usize, threads: usize) -> Arc<dyn MemoryPool> {
    // DataFusion tracks only its large buffers, so a fifth is left for the rest and for the shares.
    let greedy = GreedyMemoryPool::new(limit / 5 * 4);
    let pool = PoolWithShares { greedy, share: limit / 32 / threads.max(2) };
    Arc::new(TrackConsumersPool::new(pool, NAMED_CONSUMERS))
}

#[derive(Debug)]
struct PoolWithShares {
    greedy: GreedyMemoryPool,
    /// An operator that holds less than this is never refused.
    share: usize,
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
        if reservation.size() >= self.share {
            return self.greedy.try_grow(reservation, additional);
        }
        self.greedy.grow(reservation, additional);
        Ok(())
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
