//! `lexsub run`: merges the flags into the job file's settings, runs the job (here, on a cluster,
//! or as a share of a job array), and prints its summary.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::Args;

use crate::cli::input::ReadingOptions;
use crate::cli::options::{CommonOptions, MethodOptions, setting_parser};
use crate::cli::run_summary::{describe_forecast, print_run};
use crate::commands::dry_run::dry_run;
use crate::commands::job_array::{run_stage, stages_of};
use crate::commands::run::{finish, run};
use crate::config::{FeatureRows, JobConfig, Share};
use crate::corpus::BadFiles;
use crate::error::Result;
use crate::exec::ArrayShare;

#[derive(Args)]
pub struct RunCommand {
    /// A job file, whose settings the flags override
    #[arg(value_name = "JOB.toml")]
    job: Option<PathBuf>,
    /// Text, JSON Lines, CSV, Parquet or CoNLL-U: files, folders, patterns in quotes, s3:// addresses, or - [default: a built-in sample]
    #[arg(long, value_name = "PATH", num_args = 1..)]
    input: Vec<PathBuf>,
    /// A folder, or s3://BUCKET/PATH [default: lexsub-out]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    method: MethodOptions,
    /// Rank the targets that this JSON Lines file marks, instead of those of the input
    #[arg(long, value_name = "FILE")]
    spans: Option<PathBuf>,
    /// Use the n-grams and thesaurus of an earlier output instead of building them
    #[arg(long, value_name = "DIR")]
    resources: Option<PathBuf>,
    /// Rank only the N targets with the smallest ids, an even sample
    #[arg(long, value_name = "N")]
    max_targets: Option<usize>,
    /// Substitutes kept for each target [default: 10]
    #[arg(long, value_name = "N")]
    substitutes: Option<NonZeroUsize>,
    /// Which candidates get a row of features [default: top]
    #[arg(long, value_parser = setting_parser::<FeatureRows>(&["top", "all", "none"]))]
    features: Option<FeatureRows>,
    /// Store the top candidates' features unrounded, at over twice the size; those of all are never rounded
    #[arg(long)]
    exact_features: bool,
    /// Delete the intermediate files after success; the next run then starts afresh
    #[arg(long)]
    discard_work: bool,
    /// Leave the targets of unchanged files as they were ranked, though the resources have grown
    #[arg(long)]
    keep_rankings: bool,
    /// Build the resources again only once this share of the corpus has changed, as in 10% [default: 0%]
    #[arg(long, value_name = "SHARE")]
    refresh_after: Option<Share>,
    /// With keep, a file that cannot be read is set aside, its earlier rows stay, and the exit code is 3 [default: fail]
    #[arg(long, value_parser = setting_parser::<BadFiles>(&["fail", "keep"]))]
    bad_files: Option<BadFiles>,
    /// Stop if more than this share of the last run's text is gone [default: 25%]
    #[arg(long, value_name = "SHARE")]
    max_drop: Option<Share>,
    /// Fields or columns of the input to carry into the table `records`, with their types
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    keep_fields: Vec<String>,
    /// Show what is done, what is left, and about how long and how much disk that takes
    #[arg(long, group = "mode")]
    dry_run: bool,
    #[command(flatten)]
    reading: ReadingOptions,
    #[command(flatten)]
    distribution: DistributionOptions,
}

#[derive(Args)]
#[command(next_help_heading = "On several machines")]
struct DistributionOptions {
    /// Have a cluster do the tasks, as in df://host:50050
    #[cfg(feature = "cluster")]
    #[arg(long, value_name = "URL", group = "mode")]
    cluster: Option<crate::cluster::SchedulerAddress>,
    /// Print the stages that a job array must do, in their order
    #[arg(long, group = "mode")]
    list_stages: bool,
    /// Do only this stage, and publish nothing
    #[arg(long, value_name = "NAME", group = "mode")]
    stage: Option<String>,
    /// Do only one of N shares of the stage. I runs from 0 to N-1, or from 1 to N
    #[arg(long, value_name = "I/N", requires = "stage")]
    shard: Option<ArrayShare>,
    /// Publish what the stages did, and fail if any is unfinished
    #[arg(long, group = "mode")]
    finish: bool,
}

impl DistributionOptions {
    /// Runs the job, or the part of it that these flags select.
    fn execute(self, job: &JobConfig, common: &CommonOptions) -> Result<()> {
        let progress = common.progress();
        #[cfg(feature = "cluster")]
        if let Some(address) = self.cluster {
            let cluster = crate::cluster::ClusterClient::connect(address)?;
            return print_run(
                &crate::commands::cluster_run::run_on(&cluster, job, &progress)?,
                common,
            );
        }
        if self.list_stages {
            let names: Vec<_> = stages_of(job).iter().map(|stage| stage.slug()).collect();
            common.print(&names, |names| names.join("\n") + "\n")
        } else if let Some(stage) = self.stage {
            let statistics =
                run_stage(job, &stage, self.shard.unwrap_or(ArrayShare::WHOLE), &progress)?;
            common.print(&statistics, |statistics| {
                format!(
                    "{stage}: this share has {} tasks, of which {} were done before.\n",
                    statistics.tasks, statistics.reused
                )
            })
        } else {
            let run = if self.finish { finish } else { run };
            print_run(&run(job, &progress)?, common)
        }
    }
}

impl RunCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let file = self
            .method
            .override_in(self.job.as_deref().map(JobConfig::read).transpose()?.unwrap_or_default());
        let mut reading = self.reading.override_in(file.reading);
        if !self.keep_fields.is_empty() {
            reading.keep_fields = self.keep_fields.iter().map(|name| name.trim().into()).collect();
        }
        let job = JobConfig {
            input: if self.input.is_empty() { file.input } else { self.input },
            out: self.out.unwrap_or(file.out),
            spans: self.spans.or(file.spans),
            resources: self.resources.or(file.resources),
            max_targets: self.max_targets.or(file.max_targets),
            substitutes: self.substitutes.unwrap_or(file.substitutes),
            features: self.features.unwrap_or(file.features),
            exact_features: file.exact_features || self.exact_features,
            device: common.device.clone().unwrap_or(file.device),
            precision: common.precision.unwrap_or(file.precision),
            threads: common.threads.or(file.threads),
            memory_limit: common.memory_limit.or(file.memory_limit),
            temp_dir: common.temp_dir.clone().or(file.temp_dir),
            wordnet: common.wordnet.clone().or(file.wordnet),
            keep_work: file.keep_work && !self.discard_work,
            keep_rankings: file.keep_rankings || self.keep_rankings,
            refresh_after: self.refresh_after.unwrap_or(file.refresh_after),
            bad_files: self.bad_files.unwrap_or(file.bad_files),
            max_drop: self.max_drop.unwrap_or(file.max_drop),
            reading,
            max_rejects: common.max_rejects.unwrap_or(file.max_rejects),
            ..file
        };
        if self.dry_run {
            return common.print(&dry_run(&job, &common.progress())?, describe_forecast);
        }
        self.distribution.execute(&job, common)
    }
}
