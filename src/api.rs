//! The public types. They are thin, so that all behind them can change.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use crate::lexicon::Lexicon;
use crate::pipeline::{self, Changes, Library, Question, Suggestion, Variants};
use crate::progress::{Meter, Progress, Silent, Unit};
use crate::text::{Pos, lookup_form};
use crate::threads::lock;
use crate::{error, features};

/// Any failure. Its message names the file, line or setting at fault.
#[derive(Debug)]
pub struct Error(error::Error);

impl Error {
    /// Whether a setting or the text was at fault, so that the command would have ended with the code 2.
    pub fn is_usage(&self) -> bool {
        matches!(self.0, error::Error::Usage(_))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&crate::store::remote::without_secrets(&self.0.to_string()))
    }
}

impl std::error::Error for Error {}

fn usage(reason: String) -> Error {
    Error(error::Error::Usage(reason))
}

/// The n-grams and the thesaurus of an output folder. They are mapped, so opening and cloning cost little.
///
/// The default holds neither, with which `fast` and `fused` still work.
#[derive(Clone, Default)]
pub struct Resources(Arc<features::Resources>);

impl Resources {
    /// Opens the output of a run, which may be `s3://BUCKET/PATH`.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, Error> {
        pipeline::open_resources(folder.as_ref()).map(Self).map_err(Error)
    }

    /// How often the corpus has these tokens, which are parted by spaces.
    pub fn ngram_count(&self, ngram: &str) -> Result<u64, Error> {
        let index = self
            .0
            .ngrams
            .as_ref()
            .ok_or_else(|| usage("these resources hold no n-grams".into()))?;
        index.count_of(ngram).map_err(Error)
    }

    /// The words most like `lemma`, the likest first. `pos` is `n`, `v`, `a` or `r`.
    pub fn neighbours(&self, lemma: &str, pos: &str) -> Result<Vec<Neighbour>, Error> {
        let thesaurus = self
            .0
            .thesaurus
            .as_ref()
            .ok_or_else(|| usage("these resources hold no thesaurus".into()))?;
        Ok(thesaurus
            .similar(&lookup_form(lemma), Pos::parse(pos).map_err(Error)?)
            .map(|(lemma, score)| Neighbour { lemma: lemma.into(), score })
            .collect())
    }
}

/// A word of the thesaurus that is like another.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Neighbour {
    /// Its dictionary form, in lowercase.
    pub lemma: String,
    /// As in the table `neighbours`.
    pub score: f32,
}

/// Finds substitutes for the words of a text. It can be shared between threads.
pub struct Suggester(pipeline::Suggester);

impl Suggester {
    /// Loads `fused`, `fast`, another built-in method or a method file, and downloads its models if need be.
    pub fn new(method: &str, resources: &Resources) -> Result<Self, Error> {
        let load = || {
            let method = Variants::load(method, &Changes::default())?.generating;
            let mut library =
                Library::find([&method], &Default::default(), Default::default(), &Silent)?;
            pipeline::Suggester::new(
                &method,
                Lexicon::load(None)?,
                resources.0.clone(),
                &mut library,
            )
        };
        load().map(Self).map_err(Error)
    }

    /// Up to `most` substitutes for each word in square brackets, or with no brackets for every content word.
    pub fn suggest(&self, text: &str, most: usize) -> Result<Vec<Suggestion>, Error> {
        self.0.suggest(text, Question { given: None, most, explain: false }).map_err(Error)
    }
}

/// What `lexsub run` does. Its settings are those of a job file.
#[derive(Clone, Debug)]
pub struct Job(pipeline::Job);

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
        pipeline::Job::read(path.as_ref()).map(Self).map_err(Error)
    }

    /// Reads the text of a job file. Its relative paths start at the working directory.
    pub fn from_toml(text: &str) -> Result<Self, Error> {
        pipeline::parse_toml(text, "the job".as_ref()).map(Self).map_err(Error)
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
        let pipeline::Summary { out, figures, .. } =
            pipeline::run(&self.0, &warnings).map_err(Error)?;
        let pipeline::Figures { sentences, tokens, rejected, targets, substitutes, .. } = figures;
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
