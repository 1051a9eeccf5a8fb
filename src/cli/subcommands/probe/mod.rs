//! `lexsub probe`: raw numbers for the tests, the GPU check and the benchmarks. It is hidden, and
//! is no part of the stable command line.

mod answers;
mod speed;

use std::path::PathBuf;
use std::time::Instant;

use clap::Subcommand;
use serde_json::{Value, json};

use crate::cli::options::{CommonOptions, print_json};
use crate::error::Result;
use crate::model::{Device, DeviceChoice, Placement, Precision, matmul_totals, operation_cases};

#[derive(Subcommand)]
pub enum Probe {
    /// Run every backend operation on seeded inputs, and print the inputs and outputs
    Operations {
        #[arg(long)]
        full_size: bool,
    },
    /// Print the paraphraser's proposals and scores for the slots of a JSON file
    Decode { request: PathBuf },
    /// Print what the other models that a JSON file names say about its slots
    Score { request: PathBuf },
    /// Time a method on the lines of a file, which are marked as for `suggest`
    Speed(speed::Speed),
    /// Time a dense product, and print its operations per second
    Product { rows: usize, inputs: std::num::NonZeroUsize, outputs: std::num::NonZeroUsize },
    /// Time the n-gram lookups that `fast` makes for the words of a text, once the index is warm
    Lookups { resources: PathBuf, text: PathBuf },
}

impl Probe {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        print_json(&match self {
            Self::Operations { full_size } => {
                let device = open_device(common)?;
                let results = operation_cases(full_size).into_iter();
                results
                    .map(|case| Ok(json!({ "output": case.run(&device)?, "case": case })))
                    .collect::<Result<_>>()?
            }
            Self::Decode { request } => answers::decode(&request, common)?,
            Self::Score { request } => answers::score(&request, common)?,
            Self::Speed(speed) => speed.measure(common)?,
            Self::Product { rows, inputs, outputs } => {
                json!(open_device(common)?.product_rate([rows, inputs.get(), outputs.get()])?)
            }
            Self::Lookups { resources, text } => speed::lookups(&resources, &text, common)?,
        })
    }
}

/// References are in `f32`, so here that is the default.
fn placement(common: &CommonOptions) -> (DeviceChoice, Precision) {
    (common.device.clone().unwrap_or_default(), common.precision.unwrap_or(Precision::F32))
}

fn open_device(common: &CommonOptions) -> Result<Device> {
    let (device, precision) = placement(common);
    Placement::choose(&device, precision, &common.progress())?[0].open()
}

/// The time from its start, and the work of the dense products in that time.
struct Stopwatch(Instant, [u64; 2]);

impl Stopwatch {
    fn start() -> Self {
        Self(Instant::now(), matmul_totals())
    }

    fn read(&self) -> Value {
        let [operations, bytes] = std::array::from_fn(|at| matmul_totals()[at] - self.1[at]);
        json!({ "seconds": self.0.elapsed().as_secs_f64(), "operations": operations, "bytes": bytes })
    }
}
