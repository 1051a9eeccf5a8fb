//! The library's counterpart of `lexsub run`.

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

/// What `lexsub run` does. Its settings are those of a job file.
#[derive(Clone, Debug)]
pub struct Job(JobConfig);

/// What a [`Job`] has published.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The output folder.
    pub out: PathBuf,
    /// The rows of `sentences`.
    pub sentences: u64,
    /// The rows of `tokens`.
    pub tokens: u64,
    /// The rows of `rejects`.
    pub rejected: u64,
    /// The rows of `targets`.
    pub targets: u64,
    /// The rows of `substitutes`.
    pub substitutes: u64,
    /// What the command would have warned of.
    pub warnings: Vec<String>,
}

impl Job {
    /// Reads a job file. Its relative paths start at its folder.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        JobConfig::read(path.as_ref()).map(Self).map_err(Error)
    }

    /// Reads the text of a job file. Its relative paths start at the working directory.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        parse_toml(text, "the job".as_ref()).map(Self).map_err(Error)
    }

    /// Adds a file, a folder or a pattern to the input.
    pub fn add_input(mut self, path: impl Into<PathBuf>) -> Self {
        self.0.input.push(path.into());
        self
    }

    /// Sets the output folder.
    pub fn out(mut self, folder: impl Into<PathBuf>) -> Self {
        self.0.out = folder.into();
        self
    }

    /// Runs it, or resumes it, and prints nothing. Models and features run on rayon's global pool, which
    /// `threads` sizes unless the program has started it already.
    pub fn run(&self) -> Result<Summary, Error> {
        // A program that found no files must not have the sample replace its tables.
        if self.0.input.is_empty() && self.0.spans.is_none() {
            return Err(usage("the job has no input".into()));
        }
        let warnings = Warnings::default();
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

#[derive(Default)]
struct Warnings(Mutex<Vec<String>>);

impl Progress for Warnings {
    fn note(&self, _: &str) {}

    fn warn(&self, message: &str) {
        lock(&self.0).push(message.into());
    }

    fn stage(&self, _: &str, _: u64, _: Unit) -> Box<dyn Meter> {
        Box::new(Silent)
    }
}
