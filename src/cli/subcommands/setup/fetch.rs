//! `lexsub fetch`: downloads the models of a method or a job into the model cache, ahead of a run.

use std::path::PathBuf;

use clap::Args;
use indicatif::HumanBytes;
use serde::Serialize;

use crate::cli::options::{CommonOptions, MethodOptions};
use crate::config::{JobConfig, methods_of};
use crate::error::Result;
use crate::model::ModelFiles;

#[derive(Args)]
pub struct FetchCommand {
    /// A job file, whose methods' models are fetched
    #[arg(value_name = "JOB.toml")]
    job: Option<PathBuf>,
    #[command(flatten)]
    method: MethodOptions,
}

#[derive(Serialize)]
struct FetchedModel {
    name: String,
    revision: String,
    folder: PathBuf,
    bytes: u64,
}

impl FetchCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let file = self.job.as_deref().map(JobConfig::read).transpose()?.unwrap_or_default();
        let methods = methods_of(&self.method.override_in(file))?;
        let variants = methods.iter().flat_map(|method| [&method.generating, &method.given]);
        let needed = variants.flat_map(|method| method.models());
        let needed: indexmap::IndexSet<_> =
            needed.map(|(scorer, name)| (name, scorer.model_kind())).collect();
        let mut models = Vec::new();
        for (name, kind) in needed {
            let ModelFiles { folder, revision, weight_bytes, .. } =
                ModelFiles::resolve(name, kind, &common.progress())?;
            models.push(FetchedModel { name: name.clone(), revision, folder, bytes: weight_bytes });
        }
        common.print(&models, |models| describe(models))
    }
}

fn describe(models: &[FetchedModel]) -> String {
    if models.is_empty() {
        return "This job needs no model.\n".into();
    }
    let line = |FetchedModel { name, folder, bytes, .. }: &FetchedModel| {
        format!("{name} ({}) is in {}\n", HumanBytes(*bytes), folder.display())
    };
    models.iter().map(line).collect()
}
