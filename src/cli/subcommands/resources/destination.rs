//! The flags that say where a built index or thesaurus goes, and the step that publishes it there.

use std::path::PathBuf;

use clap::Args;

use crate::cli::options::CommonOptions;
use crate::error::Result;
use crate::exec::Runner;
use crate::store::publish::Publication;
use crate::store::tasks::{EarlyExit, TaskResult};

#[derive(Args)]
pub struct DestinationOptions {
    /// The output folder. What else it holds stays
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Delete the intermediate files after success; the next build then starts afresh
    #[arg(long)]
    discard_work: bool,
}

impl DestinationOptions {
    /// Runs `build`, and publishes what it made.
    pub fn build_and_publish<T>(
        &self,
        common: &CommonOptions,
        build: impl FnOnce(&Runner, &mut Publication) -> TaskResult<T>,
    ) -> Result<T> {
        let (progress, mut publication) = (common.progress(), Publication::default());
        let runner = Runner::open(&self.out, &common.limits(), &progress)?;
        let built = build(&runner, &mut publication).map_err(EarlyExit::into_error)?;
        publication.publish(&runner.workspace, !self.discard_work, &progress)?;
        Ok(built)
    }
}
