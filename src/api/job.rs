//! The library's counterpart of `lexsub run`: lets a Rust program configure and run the whole
//! pipeline.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::error::{Error, usage};
use crate::commands::run::{RunSummary, run};
use crate::commands::statistics::RunStatistics;
use crate::config::{JobConfig, parse_toml};
use crate::error::Result;
use crate::util::progress::{Meter, Progress, Silent, Unit};
use crate::util::threads::lock;

/// A run of the whole pipeline, as by `lexsub run`. Its settings are those of a job file.
#[derive(Clone, Debug)]
pub struct Job(JobConfig);

/// The output folder and row counts of a finished [`Job`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The output folder.
    pub out: PathBuf,
    /// The number of rows in the `sentences` table.
    pub sentences: u64,
    /// The number of rows in the `tokens` table.
    pub tokens: u64,
    /// The number of rows in the `rejects` table.
    pub rejected: u64,
    /// The number of rows in the `targets` table.
    pub targets: u64,
    /// The number of rows in the `substitutes` table.
    pub substitutes: u64,
    /// The warnings that `lexsub run` would have printed.
    pub warnings: Vec<String>,
}

impl Job {
    /// Reads a job file. Relative paths in it are resolved against the file's folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        JobConfig::read(path.as_ref()).map(Self).map_err(Error)
    }

    /// Parses the text of a job file. Relative paths in it are resolved against the working
    /// directory.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        parse_toml(text, "the job".as_ref()).map(Self).map_err(Error)
    }

    /// Adds a file, a folder or a glob pattern to the input.
    pub fn add_input(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.input.push(path.into());
        self
    }

    /// Sets the output folder.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.out = folder.into();
        self
    }

    /// Runs or resumes the job, and prints nothing.
    ///
    /// Models and features run on rayon's global thread pool. The `threads` setting sizes that
    /// pool, unless the program has already started it.
    pub fn run(&self) -> Result<Summary, Error> {
        // A job without input runs on the built-in sample. That must not replace the tables of a
        // caller whose search for input files found none.
        if self.0.input.is_empty() && self.0.spans.is_none() {
            return Err(usage("the job has no input".into()));
        }
        let warnings = WarningCollector::default();
        let RunSummary { out, figures, .. } = run(&self.0, &warnings).map_err(Error)?;
        let RunStatistics { sentences, tokens, rejected, targets, substitutes, .. } = figures;
        Ok(Summary {
            out,
            sentences,
            tokens,
            rejected,
            targets,
            substitutes,
            warnings: lock(&warnings.0).clone(),
        })
    }
}

/// Keeps a run's warnings for the [`Summary`], and ignores all other progress.
#[derive(Default)]
struct WarningCollector(Mutex<Vec<String>>);

impl Progress for WarningCollector {
    fn note(&self, _: &str) {}

    fn warn(&self, message: &str) {
        lock(&self.0).push(message.into());
    }

    fn stage(&self, _: &str, _: u64, _: Unit) -> Box<dyn Meter> {
        Box::new(Silent)
    }
}
