//! `lexsub probe`: prints raw numbers as JSON for the tests, the GPU check and the benchmarks. It
//! is hidden, and is not part of the stable command line.

mod device;
mod models;
mod pairs;
mod speed;
mod stopwatch;

use std::path::PathBuf;

use clap::Subcommand;
use serde_json::json;

use device::placement;

use crate::cli::options::{CommonOptions, print_json};
use crate::error::Result;
use crate::model::operation_cases;

#[derive(Subcommand)]
pub enum ProbeCommand {
    /// Run every backend operation on seeded inputs, and print the inputs and outputs
    Operations {
        #[arg(long)]
        full_size: bool,
    },
    /// Print the paraphraser's proposals and scores for the slots of a JSON file
    Decode { request: PathBuf },
    /// Print what the other models that a JSON file names say about its slots
    Score { request: PathBuf },
    /// Time the encoder of `one-pass` on the lines of a file
    States {
        text: PathBuf,
        /// Also print the last hidden state of every token
        #[arg(long)]
        print: bool,
    },
    /// Time a method on the lines of a file, which are marked as for `suggest`
    Speed(speed::SpeedCommand),
    /// Print the inputs of the network that finds contrasts, for lines of `POS TARGET CANDIDATE`
    Pairs { pairs: PathBuf },
    /// Time a dense product, and print its operations per second
    Product { rows: usize, inputs: std::num::NonZeroUsize, outputs: std::num::NonZeroUsize },
    /// Time the n-gram lookups that `fast` makes for the words of a text, once the index is warm
    Lookups { resources: PathBuf, text: PathBuf },
}

impl ProbeCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        print_json(&match self {
            Self::Operations { full_size } => {
                let mut placement = placement(common)?;
                // Each buffer is then its own allocation, whose bounds a sanitizer can check.
                placement.limits.bytes = 0;
                let results = operation_cases(full_size).into_iter();
                results
                    .map(|case| {
                        Ok(json!({ "output": case.run(&placement.open()?)?, "case": case }))
                    })
                    .collect::<Result<_>>()?
            }
            Self::Decode { request } => models::decode(&request, common)?,
            Self::Score { request } => models::score(&request, common)?,
            Self::States { text, print } => models::states(&text, print, common)?,
            Self::Pairs { pairs } => return pairs::print_features(&pairs, common),
            Self::Speed(speed) => speed.measure(common)?,
            Self::Product { rows, inputs, outputs } => {
                json!(placement(common)?.open()?.product_rate([
                    rows,
                    inputs.get(),
                    outputs.get()
                ])?)
            }
            Self::Lookups { resources, text } => speed::lookups(&resources, &text, common)?,
        })
    }
}
