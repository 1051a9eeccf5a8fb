//! `lexsub sql`: queries output folders, with statements from the command line, a file, standard
//! input or an interactive shell.

use std::io::{self, BufWriter, IsTerminal};
use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::display::StderrProgress;
use crate::cli::options::CommonOptions;
use crate::corpus::read_to_string;
use crate::error::{Error, Result};
use crate::query::{Database, OutputFormat, run_shell};

#[derive(Args)]
pub struct SqlCommand {
    /// An output folder
    dir: PathBuf,
    /// The SQL to run [default: a shell on a terminal, else the statements on standard input, else a list of the tables]
    query: Option<String>,
    /// Run the statements of a file, or of standard input with -
    #[arg(long, short, conflicts_with = "query")]
    file: Option<PathBuf>,
    /// Another output folder, whose tables become NAME.targets and so on; may be repeated
    #[arg(long, value_name = "NAME=DIR", value_parser = parse_attachment)]
    attach: Vec<(String, PathBuf)>,
    #[arg(long, value_enum, default_value = "table")]
    format: OutputFormat,
    /// Run the queries on a cluster, named by its scheduler's address, as in df://host:50050
    #[cfg(feature = "cluster")]
    #[arg(long, value_name = "URL")]
    cluster: Option<crate::cluster::SchedulerAddress>,
}

fn parse_attachment(text: &str) -> Result<(String, PathBuf), String> {
    let is_name = |name: &str| {
        name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let parts = text.split_once('=').filter(|(name, _)| is_name(name));
    parts
        .map(|(name, folder)| (name.to_lowercase(), folder.into()))
        .ok_or("give a plain name and a folder, as in old=last-week".into())
}

impl SqlCommand {
    pub fn execute(self, common: &CommonOptions) -> Result<()> {
        let format = if common.json { OutputFormat::Json } else { self.format };
        if format == OutputFormat::Parquet && io::stdout().is_terminal() {
            return Err(Error::Usage(
                "Parquet is binary; send it to a file with > result.parquet".into(),
            ));
        }
        let database = self.open_database(common)?;
        let sql = match (self.query, self.file) {
            (Some(name), _) if name.ends_with(".sql") && !name.contains(' ') => {
                return Err(Error::Usage(format!(
                    "a file of queries goes after --file, as in --file {name}"
                )));
            }
            (Some(query), _) => query,
            (_, Some(file)) => read_to_string(&file)?,
            _ if !io::stdin().is_terminal() => match read_to_string(Path::new("-"))? {
                piped if piped.trim().is_empty() => database.table_list_sql()?,
                piped => piped,
            },
            _ if io::stdout().is_terminal() => {
                return run_shell(&database, format, &StderrProgress { quiet: false });
            }
            _ => database.table_list_sql()?,
        };
        database.execute(&sql, format, &mut BufWriter::new(io::stdout()))
    }

    fn open_database(&self, common: &CommonOptions) -> Result<Database> {
        #[cfg(feature = "cluster")]
        if let Some(scheduler) = &self.cluster {
            scheduler.check_ready(&common.progress())?;
            let to_cluster_session = |state| scheduler.session(state);
            return Database::open(
                &self.dir,
                &self.attach,
                &common.limits(),
                Some(&to_cluster_session),
            );
        }
        Database::open(&self.dir, &self.attach, &common.limits(), None)
    }
}
