//! Counts the floating-point operations of this process's matrix multiplications, which are nearly
//! all of a model's work, and measures a device's peak rate. The benchmarks compare the two through
//! `lexsub probe`.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::operations::{Activation, ActivationFunction, Backend};
use crate::error::Result;

static OPERATIONS: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);

/// Counts a multiplication whose result is `rows` by `outputs`, and whose operands and result
/// together take `bytes`.
pub(super) fn record([rows, outputs]: [usize; 2], inputs: usize, bytes: usize) {
    OPERATIONS.fetch_add(2 * (rows * outputs) as u64 * inputs as u64, Relaxed);
    BYTES.fetch_add(bytes as u64, Relaxed);
}

/// The totals of this process so far: `[floating-point operations, bytes read and written]`.
pub fn matmul_totals() -> [u64; 2] {
    [OPERATIONS.load(Relaxed), BYTES.load(Relaxed)]
}

/// Measures the operations per second of a linear layer of this shape, as the best of several
/// rounds.
pub fn product_rate<B: Backend>(backend: &B, [rows, inputs, outputs]: [usize; 3]) -> Result<f64> {
    const ROUNDS: usize = 8;
    const REPEATS: usize = 4;
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |count: usize| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
    let layer = backend.prepare_linear(&draw(outputs * inputs), inputs, None)?;
    // As in a model, the input is the output of another operation, so it has the device's working
    // type.
    let relu = Activation { function: ActivationFunction::Relu, gated: false };
    let input = backend.activate(backend.upload(&draw(rows * inputs), inputs)?, relu)?;
    let (marker, mut best_seconds) = (backend.upload(&[0.0], 1)?, f64::MAX);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        (0..REPEATS).try_for_each(|_| backend.linear(&input, &layer).map(drop))?;
        // A download returns only when all the work queued before it is done.
        backend.download(&marker)?;
        best_seconds = best_seconds.min(start.elapsed().as_secs_f64());
    }
    Ok((2 * REPEATS * rows * inputs * outputs) as f64 / best_seconds)
}
