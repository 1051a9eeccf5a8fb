//! Finds the files of a model for the model loader: in a local folder, or on a Hugging Face hub
//! through the cache that Python's libraries also use.
//!
//! [`ModelFiles::resolve`] has a `Repository` complete the model's snapshot in the cache, with the
//! `HubClient` and the settings of the `HubEnvironment`. A cached model is used as it is, with no
//! request, so a nightly job neither needs the network nor changes when the hub does.

mod download;
mod environment;
mod repository;

use std::fs;
use std::path::{Path, PathBuf};

use self::download::is_plain_name;
use self::environment::HubEnvironment;
use self::repository::Repository;
use super::architecture::{EncoderConfig, Seq2SeqConfig};
use super::pooling::{POOLING_FILE, Pooling};
use crate::error::{Error, IoContext, Result};
use crate::store::io::Fingerprint;
use crate::util::progress::{Progress, Silent};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

/// What a scorer needs its model to be.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum ModelKind {
    /// T5, BART, Marian, FSMT or Pegasus.
    Seq2Seq,
    /// BERT, RoBERTa or XLNet.
    Encoder,
    /// One of those, with its own way of pooling.
    SentenceEncoder,
}

/// A local folder that holds a model's configuration, tokenizer and weights.
pub struct ModelFiles {
    pub folder: PathBuf,
    /// Identifies the model's content: the hub's commit, or a hash of a local folder's files.
    pub revision: String,
    pub weight_bytes: u64,
    pub pooling: Pooling,
}

impl ModelFiles {
    /// Finds the model, and downloads the files that the cache lacks. `name` is a folder, a hub id,
    /// or a hub id and a revision as `id@revision`.
    pub fn resolve(name: &str, kind: ModelKind, progress: &dyn Progress) -> Result<Self> {
        let folder = Path::new(name);
        if folder.is_file() {
            return Err(needs_converting(name, "is a file, not a model's folder"));
        } else if folder.is_dir() {
            if let Some(file) = FILES.iter().find(|file| !folder.join(file).exists()) {
                return Err(needs_converting(name, &format!("has no {file}")));
            }
            let hashes = FILES
                .iter()
                .map(|file| Fingerprint::of_file(&folder.join(file)))
                .collect::<Result<Vec<_>>>()?;
            return Self::new(folder.to_owned(), Fingerprint::of_value(&hashes)?.to_string(), kind);
        }
        let mut repository = open(name, HubEnvironment::read()?, progress)?;
        repository.require(CONFIG)?;
        // The weights may be gigabytes, so a model that cannot be run is refused before them.
        let config = &repository.snapshot().join(CONFIG);
        match kind {
            ModelKind::Seq2Seq => Seq2SeqConfig::read(config).map(drop)?,
            _ => EncoderConfig::read(config).map(drop)?,
        }
        for file in [TOKENIZER, WEIGHTS] {
            if !repository.fetch(file)? {
                return Err(needs_converting(name, &format!("has no {file}")));
            }
        }
        repository.pin();
        if kind == ModelKind::SentenceEncoder && !repository.is_offline() {
            // A cache that was filled without this file must go on working with no network.
            if let Err(error) = repository.fetch_if_present(POOLING_FILE) {
                progress.warn(&format!("{name} is taken to pool by the mean: {error}"));
            }
        }
        Self::new(repository.snapshot(), repository.commit.unwrap_or_default(), kind)
    }

    /// Returns the hub model `name` if all its files are in the cache. Makes no request.
    pub fn cached(name: &str) -> Option<Self> {
        let hub = HubEnvironment { offline: true, ..HubEnvironment::read().ok()? };
        let mut repository = open(name, hub, &Silent).ok()?;
        FILES.iter().try_for_each(|file| repository.require(file)).ok()?;
        Self::new(repository.snapshot(), repository.commit?, ModelKind::Encoder).ok()
    }

    /// The text that an encoder-decoder gets before each sentence unless the settings give another.
    pub fn default_prompt(&self) -> Result<&'static str> {
        Seq2SeqConfig::read(&self.folder.join(CONFIG)).map(|config| config.default_prompt())
    }

    /// The folder of the hub cache.
    pub fn cache() -> Result<PathBuf> {
        HubEnvironment::read().map(|hub| hub.cache)
    }

    fn new(folder: PathBuf, mut revision: String, kind: ModelKind) -> Result<Self> {
        let pooling = if kind == ModelKind::SentenceEncoder {
            Pooling::read(&folder)?
        } else {
            Pooling::Mean
        };
        // Stored answers are found by the revision, and those of another pooling must not be.
        if pooling != Pooling::Mean {
            revision += &format!("+{pooling:?}").to_lowercase();
        }
        let weights = folder.join(WEIGHTS);
        Ok(Self {
            weight_bytes: fs::metadata(&weights).at(&weights)?.len(),
            folder,
            revision,
            pooling,
        })
    }
}

fn needs_converting(name: &str, reason: &str) -> Error {
    let argument = shlex::try_quote(name).unwrap_or(name.into());
    Error::Model(format!(
        "the model {name} {reason}. If it is in another format, \
         `scripts/convert_checkpoint.py {argument} --out FOLDER` makes a folder that lexsub loads"
    ))
}

fn open<'a>(
    name: &'a str,
    hub: HubEnvironment,
    progress: &'a dyn Progress,
) -> Result<Repository<'a>> {
    let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
    if id.split('/').count() > 2 || !id.split('/').chain(revision.split('/')).all(is_plain_name) {
        return Err(Error::Usage(format!(
            "the model {name:?} is neither a folder nor a Hugging Face id"
        )));
    }
    Ok(Repository::open(hub, id, revision, progress))
}
