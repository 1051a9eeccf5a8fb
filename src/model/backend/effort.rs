//! Counts the work of this process's dense products, which is nearly all of a model's. The
//! benchmarks hold it against the machine's ceiling.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{Activation, Backend, Function};
use crate::error::Result;

static OPERATIONS: AtomicU64 = AtomicU64::new(0);
static BYTES: AtomicU64 = AtomicU64::new(0);

/// A product with a result of `rows` by `outputs`, whose operands and result take `bytes`.
pub(super) fn record([rows, outputs]: [usize; 2], inputs: usize, bytes: usize) {
    OPERATIONS.fetch_add(2 * (rows * outputs) as u64 * inputs as u64, Relaxed);
    BYTES.fetch_add(bytes as u64, Relaxed);
}

/// The multiplications and additions so far, and the bytes.
pub fn effort() -> [u64; 2] {
    [OPERATIONS.load(Relaxed), BYTES.load(Relaxed)]
}

/// The operations per second of products of this shape, at the best of several rounds.
pub fn product_rate<B: Backend>(backend: &B, [rows, inputs, outputs]: [usize; 3]) -> Result<f64> {
    const ROUNDS: usize = 8;
    const REPEATS: usize = 4;
    let mut random = fastrand::Rng::with_seed(1);
    let mut draw = |count: usize| (0..count).map(|_| random.f32() - 0.5).collect::<Vec<_>>();
    let layer = backend.prepare_linear(&draw(outputs * inputs), inputs, None)?;
    // As in a model, the input is what another operation left, in the device's own type.
    let relu = Activation { function: Function::Relu, gated: false };
    let input = backend.activate(backend.upload(&draw(rows * inputs), inputs)?, relu)?;
    let (marker, mut least) = (backend.upload(&[0.0], 1)?, f64::MAX);
    for _ in 0..ROUNDS {
        let start = Instant::now();
        (0..REPEATS).try_for_each(|_| backend.linear(&input, &layer).map(drop))?;
        // It arrives only when the work before it is done.
        backend.download(&marker)?;
        least = least.min(start.elapsed().as_secs_f64());
    }
    Ok((2 * REPEATS * rows * inputs * outputs) as f64 / least)
}
