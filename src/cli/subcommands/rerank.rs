//! `lexsub rerank`: orders a run's stored candidates again with another ranker, without running any
//! model.

use std::path::PathBuf;

use clap::Args;

use crate::cli::options::CommonOptions;
use crate::commands::rerank::rerank;
use crate::error::Result;

#[derive(Args)]
pub struct RerankCommand {
    /// The output folder of a run with --features all. Its `substitutes` are replaced
    dir: PathBuf,
    /// A file from `lexsub train ranker`, a LightGBM text model, or a built-in ranker's name
    #[arg(long, value_name = "FILE")]
    ranker: String,
    /// A new folder for the result, which leaves DIR as it is
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Whose targets to rerank, if the run had two methods
    #[arg(long)]
    method: Option<String>,
}

impl RerankCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let Self { dir, ranker, out, method } = self;
        let reranked = rerank(
            &dir,
            out.as_deref(),
            &ranker,
            method.as_deref(),
            &common.limits(),
            &common.progress(),
        )?;
        common.print(&reranked, |done| {
            format!("Reranked {} targets of {}.\n", done.targets, done.method)
        })
    }
}
