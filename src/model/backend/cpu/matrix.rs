//! The CPU backend's matrix of `f32`, and a pool that reuses the buffers of results from one
//! operation to the next.
//!
//! Without the pool, each large buffer would come from the system as pages that fault and are
//! zeroed, only for the operation to overwrite them.

use std::sync::Mutex;

use rayon::prelude::*;

use crate::util::threads::lock;

/// The size of the pool, per thread. A forward pass has few results alive at once, besides each
/// layer's keys and values.
const POOLED_PER_THREAD: usize = 12;
/// Buffers of fewer values are not pooled, because the allocator serves them well.
const MIN_POOLED_VALUES: usize = 1 << 14;

static BUFFER_POOL: Mutex<Vec<Vec<f32>>> = Mutex::new(Vec::new());

pub struct CpuMatrix {
    /// The first `length` values are the rows. A reused buffer may hold stale values after them.
    buffer: Vec<f32>,
    length: usize,
    pub(super) columns: usize,
    /// Whether the buffer goes back to the pool when the matrix is dropped.
    is_pooled: bool,
}

impl CpuMatrix {
    pub(super) fn from_values(values: &[f32], columns: usize) -> Self {
        Self { buffer: values.to_vec(), length: values.len(), columns, is_pooled: false }
    }

    /// Makes a matrix for an operation's result. It may hold stale values, so the caller must write
    /// every one.
    pub(super) fn unwritten(rows: usize, columns: usize) -> Self {
        let length = rows * columns;
        let spare = || {
            let mut spare = lock(&BUFFER_POOL);
            let at =
                spare.iter().position(|buffer| (length..4 * length).contains(&buffer.len()))?;
            Some(spare.remove(at))
        };
        let buffer = (length >= MIN_POOLED_VALUES)
            .then(spare)
            .flatten()
            .unwrap_or_else(|| vec![0.0; length]);
        Self { buffer, length, columns, is_pooled: true }
    }

    pub(super) fn values(&self) -> &[f32] {
        &self.buffer[..self.length]
    }

    pub(super) fn values_mut(&mut self) -> &mut [f32] {
        &mut self.buffer[..self.length]
    }

    pub(super) fn append(&mut self, more: &Self) {
        self.buffer.truncate(self.length);
        self.buffer.extend_from_slice(more.values());
        self.length = self.buffer.len();
    }

    pub(super) fn height(&self) -> usize {
        self.length / self.columns
    }

    #[inline(always)]
    pub(super) fn row(&self, row: usize) -> &[f32] {
        &self.values()[row * self.columns..][..self.columns]
    }

    pub(super) fn rows(&self) -> impl IndexedParallelIterator<Item = &[f32]> {
        self.values().par_chunks_exact(self.columns).with_min_len(8)
    }

    pub(super) fn rows_mut(&mut self) -> impl IndexedParallelIterator<Item = &mut [f32]> {
        let columns = self.columns;
        self.values_mut().par_chunks_exact_mut(columns).with_min_len(8)
    }
}

impl Drop for CpuMatrix {
    /// Puts the buffer at the front of the pool, since the last one used is the likeliest to be in
    /// the processor's cache.
    fn drop(&mut self) {
        if self.is_pooled && self.buffer.len() >= MIN_POOLED_VALUES {
            let mut spare = lock(&BUFFER_POOL);
            spare.insert(0, std::mem::take(&mut self.buffer));
            spare.truncate(POOLED_PER_THREAD * rayon::current_num_threads());
        }
    }
}
