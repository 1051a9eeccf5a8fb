//! `lexsub run`: merges the flags into the job file's settings, runs the job (here, on a cluster,
//! or as a share of a job array), and prints its summary.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use indicatif::{HumanBytes, HumanCount};

use crate::cli::display::without_control_characters;
use crate::cli::input::ReadingOptions;
use crate::cli::options::{CommonOptions, MethodOptions, setting_parser};
use crate::commands::dry_run::{Forecast, ForecastStep, Timing, dry_run};
use crate::commands::job_array::{run_stage, stages_of};
use crate::commands::run::{RunSummary, finish, run};
use crate::config::{FeatureRows, JobConfig};
use crate::error::Result;
use crate::exec::ArrayShare;
use crate::stages::substitute::SampleResult;
use crate::util::progress::describe_duration;

const EXAMPLE_QUERY: &str =
    "SELECT word, substitute, probability FROM in_context WHERE rank = 1 LIMIT 20";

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
    /// Delete the intermediate files after success; the next run then starts afresh
    #[arg(long)]
    discard_work: bool,
    /// Leave the targets of unchanged files as they were ranked, though the resources have grown
    #[arg(long)]
    keep_rankings: bool,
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
            return common.print(
                &crate::commands::cluster_run::run_on(&cluster, job, &progress)?,
                describe_run,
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
            common.print(&run(job, &progress)?, describe_run)
        }
    }
}

impl RunCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let file = self
            .method
            .override_in(self.job.as_deref().map(JobConfig::read).transpose()?.unwrap_or_default());
        let job = JobConfig {
            input: if self.input.is_empty() { file.input } else { self.input },
            out: self.out.unwrap_or(file.out),
            spans: self.spans.or(file.spans),
            resources: self.resources.or(file.resources),
            max_targets: self.max_targets.or(file.max_targets),
            substitutes: self.substitutes.unwrap_or(file.substitutes),
            features: self.features.unwrap_or(file.features),
            device: common.device.clone().unwrap_or(file.device),
            precision: common.precision.unwrap_or(file.precision),
            threads: common.threads.or(file.threads),
            memory_limit: common.memory_limit.or(file.memory_limit),
            temp_dir: common.temp_dir.clone().or(file.temp_dir),
            wordnet: common.wordnet.clone().or(file.wordnet),
            keep_work: file.keep_work && !self.discard_work,
            keep_rankings: file.keep_rankings || self.keep_rankings,
            reading: self.reading.override_in(file.reading),
            max_rejects: common.max_rejects.unwrap_or(file.max_rejects),
            ..file
        };
        if self.dry_run {
            return common.print(&dry_run(&job, &common.progress())?, describe_forecast);
        }
        self.distribution.execute(&job, common)
    }
}

/// The output of `--dry-run`.
fn describe_forecast(Forecast { files, files_to_read, steps }: &Forecast) -> String {
    let cost = |seconds, bytes| {
        format!(
            "about {} and {}",
            describe_duration(Duration::from_secs_f64(seconds)),
            HumanBytes(bytes)
        )
    };
    let mut text = format!("{files_to_read} of {files} files are still to be read.\n\n");
    for &ForecastStep { ref name, unit, total, pending, seconds, bytes, timing } in steps {
        let state = match pending {
            0 => "done".into(),
            _ => format!(
                "{} of {} {unit}: {}{}",
                HumanCount(pending),
                HumanCount(total),
                cost(seconds, bytes),
                if timing == Timing::Typical { ", at a typical rate for a CPU" } else { "" }
            ),
        };
        text += &format!("  {name:<24}{state}\n");
    }
    if steps.iter().all(|step| step.pending == 0) {
        return text + "\nNothing is left to compute.\n";
    }
    let all = cost(
        steps.iter().map(|step| step.seconds).sum(),
        steps.iter().map(|step| step.bytes).sum(),
    );
    text + &format!("\nIn all, {all} of disk.\n")
}

/// The summary of a finished run: its counts, a few results, and the commands to try next.
fn describe_run(summary @ RunSummary { figures, .. }: &RunSummary) -> String {
    let [sentences, tokens, targets, substitutes] =
        [figures.sentences, figures.tokens, figures.targets, figures.substitutes].map(HumanCount);
    let (time, out) = (
        describe_duration(Duration::from_secs_f64(figures.seconds)),
        summary.out.display().to_string(),
    );
    let mut text = format!(
        "\nRead {sentences} sentences ({tokens} tokens) and ranked {substitutes} substitutes for {targets} targets in {time}.\n"
    );
    if figures.rejected > 0 {
        text +=
            &format!("Records set aside: {}; the table `rejects` says why.\n", figures.rejected);
    }
    text.push('\n');
    for SampleResult { before, form, after, substitutes } in &summary.samples {
        let context = without_control_characters(&format!("{before}[{form}]{after}"));
        text += &format!("  {context}\n      {}\n", substitutes.join(", "));
    }
    // The folder is quoted for a shell where it needs to be.
    let is_plain = out.chars().all(|c| c.is_alphanumeric() || "/.:_-".contains(c));
    let folder = if is_plain { out.clone() } else { format!("'{}'", out.replace('\'', r"'\''")) };
    text += &format!("\nThe tables are in {out}. Try:\n");
    if !crate::store::io::is_remote(&summary.out) {
        text += &format!("  lexsub report {folder}\n");
    }
    if cfg!(feature = "sql") {
        text += &format!("  lexsub sql {folder} \"{EXAMPLE_QUERY}\"\n");
    }
    text
}
