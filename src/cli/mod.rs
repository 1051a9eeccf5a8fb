//! The command line. Data goes to standard output, and everything else to standard error.

mod display;
mod examples;
mod input;
mod logger;
mod options;
mod stopping;
mod subcommands;

use std::io::{self, BufWriter, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use options::CommonOptions;
#[cfg(feature = "cluster")]
use subcommands::cluster;
#[cfg(feature = "sql")]
use subcommands::sql;
use subcommands::{doctor, eval, export, ngrams, probe, run, setup, suggest, thesaurus, train};

use crate::commands::annotate::annotate_to_conllu;
use crate::commands::rerank::rerank;
use crate::error::{Error, Result};
use crate::store::io::defer_shutdown;
use crate::store::publish::{REPORT, Verified, verify};

/// Lexical substitution over large corpora: ranked substitutes and their features, in Parquet.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 failed, 2 bad usage or settings, 130 and 143 stopped by a signal."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Subcommand)]
enum Command {
    /// Read a corpus and write ranked substitutes and features. A stopped run resumes
    Run(Box<run::Run>),
    /// Print substitutes for the words of a sentence, or of each line of standard input
    Suggest(suggest::Suggest),
    /// Query output folders with SQL, in a shell or from the command line
    #[cfg(feature = "sql")]
    Sql(sql::Sql),
    /// Write a page of HTML about a run: sample sentences, plots, times, and what has changed
    Report {
        /// An output folder
        dir: PathBuf,
        /// Another run to compare with [default: the figures of the run that this one replaced]
        #[arg(long, value_name = "DIR")]
        previous: Option<PathBuf>,
        /// [default: DIR/report.html]
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// Write a job file with every setting explained
    Init {
        /// - prints it
        #[arg(default_value = "job.toml")]
        file: PathBuf,
    },
    /// Download the models of a method or a job ahead of time, as for a machine with no network
    Fetch(setup::Fetch),
    /// Report on the CPU, the GPU and the model cache, and what to do about anything missing
    Doctor,
    /// Print the sentences, tags, lemmas and dependencies of text as CoNLL-U
    Annotate(input::Corpus),
    /// Check every file of an output folder against its checksum
    Verify { dir: PathBuf },
    /// Build, query and exchange n-gram indexes
    #[command(subcommand)]
    Ngrams(ngrams::Ngrams),
    /// Build, query and exchange thesauri
    #[command(subcommand)]
    Thesaurus(thesaurus::ThesaurusCommand),
    /// Measure a method, or any system's answers, on labelled data
    Eval(eval::Eval),
    /// Write candidates and features as Parquet and SVMlight, to train a ranker elsewhere
    Export(export::Export),
    /// Order a run's stored candidates again with another ranker, without running any model
    Rerank {
        /// The output folder of a run with --features all. Its `substitutes` are replaced
        dir: PathBuf,
        /// A file from `lexsub train ranker`, a LightGBM text model, or a built-in ranker's name
        #[arg(long, value_name = "FILE")]
        ranker: String,
        /// Whose targets to rerank, if the run had two methods
        #[arg(long)]
        method: Option<String>,
    },
    /// Train a ranker, or make one of the other embedded files
    #[command(subcommand)]
    Train(train::Train),
    /// Start the scheduler or an executor of a cluster
    #[cfg(feature = "cluster")]
    #[command(subcommand)]
    Cluster(cluster::Cluster),
    /// Print a script that has a shell complete lexsub's commands and flags
    Completions { shell: clap_complete::Shell },
    #[command(subcommand, hide = true)]
    Probe(probe::Probe),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let matches = examples::with_examples(Cli::command(), "").get_matches();
    let Cli { command, common } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|fault| fault.exit());
    logger::install(matches.subcommand_name() == Some("cluster"));
    stopping::on_signals();
    let outcome = stopping::without_panic(|| execute(command, &common));
    // A stop takes the scratch files away, and what fails for want of them is no news.
    let _stop = defer_shutdown();
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has seen enough, as `head` does.
        Err(Error::Stdout(cause)) if cause.kind() == ErrorKind::BrokenPipe => ExitCode::SUCCESS,
        Err(error) => {
            display::say(&format!("error: {error}"));
            ExitCode::from(if matches!(error, Error::Usage(_)) { 2 } else { 1 })
        }
    }
}

fn execute(command: Command, common: &CommonOptions) -> Result<()> {
    // A job file has its own say in the number of threads.
    if !matches!(command, Command::Run(_)) {
        common.limits().start_threads();
    }
    match command {
        Command::Run(run) => run.execute(common),
        Command::Suggest(suggest) => suggest.execute(common),
        #[cfg(feature = "sql")]
        Command::Sql(sql) => sql.execute(common),
        Command::Report { dir, previous, out } => {
            let page = out.unwrap_or_else(|| dir.join(REPORT));
            crate::report::write(&dir, previous.as_deref(), &page)?;
            common.print(&page.to_string_lossy(), |page| format!("{page}\n"))
        }
        Command::Init { file } => setup::write_job_file(&file, common),
        Command::Fetch(fetch) => fetch.execute(common),
        Command::Doctor => doctor::examine(common),
        #[cfg(feature = "cluster")]
        Command::Cluster(command) => command.execute(common),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lexsub", &mut script);
            options::print(&String::from_utf8_lossy(&script))
        }
        Command::Verify { dir } => check(&dir, common),
        Command::Annotate(corpus) => {
            let (sources, mut out) =
                (corpus.sources()?, BufWriter::with_capacity(1 << 16, io::stdout().lock()));
            match annotate_to_conllu(
                &sources,
                &common.lexicon()?,
                &common.limits(),
                &common.progress(),
                &mut out,
            )? {
                0 => Ok(()),
                count => {
                    Err(Error::Unusable(format!("the output lacks {count} of the input's records")))
                }
            }
        }
        Command::Ngrams(command) => command.execute(common),
        Command::Thesaurus(command) => command.execute(common),
        Command::Eval(command) => command.execute(common),
        Command::Export(command) => command.execute(common),
        Command::Rerank { dir, ranker, method } => {
            let reranked =
                rerank(&dir, &ranker, method.as_deref(), &common.limits(), &common.progress())?;
            common.print(&reranked, |done| {
                format!("Reranked {} targets of {}.\n", done.targets, done.method)
            })
        }
        Command::Train(command) => command.execute(common),
        Command::Probe(command) => command.execute(common),
    }
}

fn check(dir: &Path, common: &CommonOptions) -> Result<()> {
    let verified = verify(dir, &common.progress())?;
    common.print(&verified, |Verified { files, bytes, faults }| match faults.is_empty() {
        true => format!("All {files} files ({}) are whole.\n", indicatif::HumanBytes(*bytes)),
        false => faults.join("\n") + "\n",
    })?;
    if verified.faults.is_empty() {
        return Ok(());
    }
    let remedy = "delete the files above, and run the job again to make them anew";
    Err(Error::invalid(dir, format!("damaged; {remedy}")))
}
