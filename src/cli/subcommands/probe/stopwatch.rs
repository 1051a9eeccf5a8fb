//! Measures the time that a probe takes, and the work of the matrix products in that time.

use std::time::Instant;

use serde_json::{Value, json};

use crate::model::matmul_totals;

/// The time and the process's counters of work at the start of a measurement.
pub struct Stopwatch {
    start: Instant,
    operations: u64,
    bytes: u64,
}

impl Stopwatch {
    pub fn start() -> Self {
        let [operations, bytes] = matmul_totals();
        Self { start: Instant::now(), operations, bytes }
    }

    /// The seconds, operations and bytes since the start, as a JSON object.
    pub fn read(&self) -> Value {
        let [operations, bytes] = matmul_totals();
        json!({
            "seconds": self.start.elapsed().as_secs_f64(),
            "operations": operations - self.operations,
            "bytes": bytes - self.bytes,
        })
    }
}
