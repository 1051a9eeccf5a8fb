//! Rows of `f32`, whose memory is used again from one operation to the next.
//!
//! A fresh buffer of this size comes from the system as pages that fault and are zeroed, only for
//! the operation to write over them.

use std::sync::Mutex;

use rayon::prelude::*;

use crate::util::threads::lock;

/// For each thread; a pass has few results alive at once.
const SPARE_BUFFERS: usize = 6;
/// The allocator serves smaller ones well.
const LEAST_SPARE_VALUES: usize = 1 << 14;

static SPARE: Mutex<Vec<Vec<f32>>> = Mutex::new(Vec::new());

pub struct Matrix {
    /// The rows, and in a result whatever is left from the buffer's last use.
    buffer: Vec<f32>,
    length: usize,
    pub(super) columns: usize,
    is_result: bool,
}

impl Matrix {
    pub(super) fn of(values: &[f32], columns: usize) -> Self {
        Self { buffer: values.to_vec(), length: values.len(), columns, is_result: false }
    }

    /// For a result, of which every value must be written.
    pub(super) fn unwritten(rows: usize, columns: usize) -> Self {
        let length = rows * columns;
        let spare = || {
            let mut spare = lock(&SPARE);
            let at =
                spare.iter().position(|buffer| (length..4 * length).contains(&buffer.len()))?;
            Some(spare.remove(at))
        };
        let buffer = (length >= LEAST_SPARE_VALUES)
            .then(spare)
            .flatten()
            .unwrap_or_else(|| vec![0.0; length]);
        Self { buffer, length, columns, is_result: true }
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

impl Drop for Matrix {
    /// The latest comes first, since it is likeliest to be in the processor's cache.
    fn drop(&mut self) {
        if self.is_result && self.buffer.len() >= LEAST_SPARE_VALUES {
            let mut spare = lock(&SPARE);
            spare.insert(0, std::mem::take(&mut self.buffer));
            spare.truncate(SPARE_BUFFERS * rayon::current_num_threads());
        }
    }
}
