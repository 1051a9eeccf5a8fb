//! The command line: parses the arguments, runs one subcommand, and turns its result into an exit
//! code. Data goes to standard output, and everything else to standard error.
//!
//! [`Cli`] lists the subcommands, and each has its flags and its printing in `subcommands`. The
//! flags that several share are in `options` and `input`. The work itself is done by the modules
//! below this one.
//!
//! A doc comment on a flag or on a subcommand is the text that `--help` prints.

mod abort;
mod display;
mod examples;
mod input;
mod logger;
#[cfg(not(all(feature = "sql", feature = "cluster")))]
mod missing_feature;
mod options;
mod run_summary;
mod subcommands;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use options::CommonOptions;
#[cfg(feature = "cluster")]
use subcommands::cluster;
#[cfg(feature = "sql")]
use subcommands::sql;
use subcommands::{
    annotate, eval, export, jobs, probe, report, rerank, resources, run, setup, suggest, train,
    verify,
};

use crate::error::{Error, Result};
use crate::store::io::defer_shutdown;

/// Lexical substitution over large corpora: ranked substitutes and their features, in Parquet.
#[derive(Parser)]
#[command(
    version,
    after_help = "Exit codes: 0 done, 1 failed, 2 bad usage or settings, 3 done but files were set aside, 130 and 143 stopped by a signal."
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
    Run(Box<run::RunCommand>),
    /// Print substitutes for the words of a sentence, or of each line of standard input
    Suggest(suggest::SuggestCommand),
    /// Write records again with some words replaced, to augment training data or to simplify text
    Rewrite(Box<jobs::RewriteCommand>),
    /// Write the synonyms that hold across a run's corpus, for Solr and Elasticsearch or as a table
    Synonyms(jobs::SynonymsCommand),
    /// Find a word's senses, or all words', by clustering a run's targets by their substitutes
    Senses(jobs::SensesCommand),
    /// Query output folders with SQL, in a shell or from the command line
    #[cfg(feature = "sql")]
    Sql(sql::SqlCommand),
    #[cfg(not(feature = "sql"))]
    #[command(hide = true)]
    Sql(missing_feature::MissingFeature),
    /// Write a page of HTML about a run: sample sentences, plots, times, and what has changed
    Report(report::ReportCommand),
    /// Write a job file with every setting explained
    Init {
        /// - prints it
        #[arg(default_value = "job.toml")]
        file: PathBuf,
    },
    /// Download the models of a method or a job ahead of time, as for a machine with no network
    Fetch(setup::FetchCommand),
    /// Report on the CPU, the GPU and the model cache, and what to do about anything missing
    Doctor,
    /// Print the sentences, tags, lemmas and dependencies of text as CoNLL-U
    Annotate(input::CorpusOptions),
    /// Check every file of an output folder against its checksum
    Verify { dir: PathBuf },
    /// Build, query and exchange n-gram indexes
    #[command(subcommand)]
    Ngrams(resources::NgramsCommand),
    /// Build, query and exchange thesauri
    #[command(subcommand)]
    Thesaurus(resources::ThesaurusCommand),
    /// Measure a method, or any system's answers, on labelled data
    Eval(eval::EvalCommand),
    /// Write candidates and features as Parquet and SVMlight, to train a ranker elsewhere
    Export(export::ExportCommand),
    /// Order a run's stored candidates again with another ranker, without running any model
    Rerank(rerank::RerankCommand),
    /// Train a ranker, or make one of the other embedded files
    #[command(subcommand)]
    Train(train::TrainCommand),
    /// Start the scheduler or an executor of a cluster
    #[cfg(feature = "cluster")]
    #[command(subcommand)]
    Cluster(cluster::ClusterCommand),
    #[cfg(not(feature = "cluster"))]
    #[command(hide = true)]
    Cluster(missing_feature::MissingFeature),
    /// Print a script that has a shell complete lexsub's commands and flags
    Completions { shell: clap_complete::Shell },
    #[command(subcommand, hide = true)]
    Probe(probe::ProbeCommand),
}

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    main_with(std::env::args_os()).into()
}

/// Runs a command line whose first argument is the program's name, and returns its exit code.
pub fn main_with(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let matches = examples::with_examples(Cli::command(), "").get_matches_from(arguments);
    let Cli { command, common } =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    logger::install(matches.subcommand_name() == Some("cluster"));
    abort::exit_on_signals();
    let outcome = abort::catch_panic(|| execute(command, &common));
    // If a signal is stopping the process, this waits for that exit. The stop removes the scratch
    // files, so the errors that follow from it are not worth printing.
    let _stop = defer_shutdown();
    match outcome {
        Ok(()) => 0,
        // The reader closed the pipe because it has seen enough, as `head` does.
        Err(Error::Stdout(cause)) if cause.kind() == ErrorKind::BrokenPipe => 0,
        Err(error) => {
            display::print_to_stderr(&format!("error: {error}"));
            match error {
                Error::Usage(_) => 2,
                Error::SetAside(_) => 3,
                _ => 1,
            }
        }
    }
}

fn execute(command: Command, common: &CommonOptions) -> Result<()> {
    // `run` starts its threads later, since its job file may set their number.
    if !matches!(command, Command::Run(_)) {
        common.limits().apply_to_process();
    }
    match command {
        Command::Run(command) => command.execute(common),
        Command::Suggest(command) => command.execute(common),
        Command::Rewrite(command) => command.execute(common),
        Command::Synonyms(command) => command.execute(common),
        Command::Senses(command) => command.execute(common),
        #[cfg(feature = "sql")]
        Command::Sql(command) => command.execute(common),
        #[cfg(not(feature = "sql"))]
        Command::Sql(missing) => missing.refuse("sql"),
        Command::Report(command) => command.execute(common),
        Command::Init { file } => setup::write_job_file(&file, common),
        Command::Fetch(command) => command.execute(common),
        Command::Doctor => setup::diagnose(common),
        #[cfg(feature = "cluster")]
        Command::Cluster(command) => command.execute(common),
        #[cfg(not(feature = "cluster"))]
        Command::Cluster(missing) => missing.refuse("cluster"),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "lexsub", &mut script);
            options::print(&String::from_utf8_lossy(&script))
        }
        Command::Verify { dir } => verify::execute(&dir, common),
        Command::Annotate(corpus) => annotate::execute(corpus, common),
        Command::Ngrams(command) => command.execute(common),
        Command::Thesaurus(command) => command.execute(common),
        Command::Eval(command) => command.execute(common),
        Command::Export(command) => command.execute(common),
        Command::Rerank(command) => command.execute(common),
        Command::Train(command) => command.execute(common),
        Command::Probe(command) => command.execute(common),
    }
}
