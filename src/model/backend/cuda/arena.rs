//! The device memory of one stream: a few large slabs from the driver, cut into buffers by first
//! fit.
//!
//! A stream runs its work in order, so a buffer may be handed out again as soon as the host drops
//! it, though the kernels that use it are still queued.

use std::ops::Range;

use super::driver::{Allocation, DeviceAddress, GpuContext};
use crate::error::{Error, Result};

/// What the driver's own allocations are aligned to, and cuBLASLt's fastest kernels need.
const ALIGNMENT: u64 = 256;
/// A later slab is this many times smaller than the first.
const LATER_SLAB_RATIO: usize = 8;

pub struct Arena {
    context: GpuContext,
    /// The size of the first slab, which should hold any batch.
    first_slab_bytes: usize,
    slabs: Vec<(Allocation, FreeList)>,
}

impl Arena {
    pub fn new(context: GpuContext, first_slab_bytes: usize) -> Self {
        Self { context, first_slab_bytes, slabs: Vec::new() }
    }

    /// Returns the addresses of at least `bytes` bytes, which must later be passed to `release`.
    pub fn take(&mut self, bytes: usize) -> Result<Range<DeviceAddress>> {
        let bytes = bytes.max(1);
        if let Some(range) = self.slabs.iter_mut().find_map(|(_, free)| free.take(bytes as u64)) {
            return Ok(range);
        }
        let divisor = if self.slabs.is_empty() { 1 } else { LATER_SLAB_RATIO };
        let ample = bytes.max(self.first_slab_bytes / divisor);
        let (allocation, size) = match self.context.allocate(ample) {
            Err(Error::OutOfDeviceMemory) if bytes < ample => {
                (self.context.allocate(bytes)?, bytes)
            }
            allocation => (allocation?, ample),
        };
        let free = FreeList::new(allocation.address..allocation.address + size as u64);
        self.slabs.push((allocation, free));
        self.take(bytes)
    }

    pub fn release(&mut self, range: Range<DeviceAddress>) {
        let slab = self.slabs.iter_mut().find(|(_, free)| free.whole.contains(&range.start));
        slab.into_iter().for_each(|(_, free)| free.release(range.clone()));
    }

    /// Gives the unused slabs back to the driver.
    pub fn shrink(&mut self) {
        self.slabs.retain(|(_, free)| !free.is_unused());
    }
}

/// The free parts of one slab.
struct FreeList {
    whole: Range<u64>,
    /// In order, and never adjacent.
    ranges: Vec<Range<u64>>,
}

impl FreeList {
    fn new(whole: Range<u64>) -> Self {
        Self { ranges: vec![whole.clone()], whole }
    }

    fn is_unused(&self) -> bool {
        self.ranges.first() == Some(&self.whole)
    }

    fn take(&mut self, bytes: u64) -> Option<Range<u64>> {
        let at = self.ranges.iter().position(|range| range.end - range.start >= bytes)?;
        let range = &mut self.ranges[at];
        let taken = range.start..range.end.min(range.start + bytes.next_multiple_of(ALIGNMENT));
        range.start = taken.end;
        if range.is_empty() {
            self.ranges.remove(at);
        }
        Some(taken)
    }

    fn release(&mut self, range: Range<u64>) {
        self.ranges.insert(self.ranges.partition_point(|free| free.start < range.start), range);
        self.ranges.dedup_by(|later, earlier| {
            let is_adjacent = earlier.end == later.start;
            if is_adjacent {
                earlier.end = later.end;
            }
            is_adjacent
        });
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(100))]

        #[test]
        fn buffers_are_aligned_and_apart_and_all_come_back(
            steps in prop::collection::vec((1..3000u64, any::<bool>()), 0..60),
        ) {
            let (mut free, mut held) = (FreeList::new(512..20_001), Vec::<Range<u64>>::new());
            for (number, releases) in steps {
                if releases && !held.is_empty() {
                    free.release(held.swap_remove(number as usize % held.len()));
                } else if let Some(new) = free.take(number) {
                    prop_assert!(new.start % 256 == 0 && new.start + number <= new.end);
                    prop_assert!(new.start >= 512 && new.end <= 20_001);
                    prop_assert!(held.iter().all(|old| old.end <= new.start || new.end <= old.start));
                    held.push(new);
                }
                prop_assert_eq!(free.is_unused(), held.is_empty());
            }
            held.into_iter().for_each(|range| free.release(range));
            prop_assert_eq!(free.take(20_001 - 512), Some(512..20_001));
        }
    }
}
