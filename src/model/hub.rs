//! Finds the files of a model for the model loader: in a local folder, or on a Hugging Face hub
//! through the cache that Python's libraries also use.
//!
//! A cached model is used as it is, with no request, so a nightly job neither needs the network nor
//! changes when the hub does. `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`, `HF_TOKEN` and
//! `HF_HUB_OFFLINE` mean what they do in Python, and TLS uses the system's certificates.

use std::fs;
use std::path::{Path, PathBuf};

use super::download::{HubClient, RemoteFile, is_plain_name};
use crate::error::{Error, IoContext, Result};
use crate::store::io::{Fingerprint, write_atomically};
use crate::util::progress::{Progress, Silent};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

/// A local folder that holds a model's configuration, tokenizer and weights.
pub struct ModelFiles {
    pub folder: PathBuf,
    /// Identifies the model's content: the hub's commit, or a hash of a local folder's files.
    pub revision: String,
    pub weight_bytes: u64,
}

impl ModelFiles {
    /// Finds the model, and downloads the files that the cache lacks. `name` is a folder, a hub id,
    /// or a hub id and a revision as `id@revision`.
    pub fn resolve(name: &str, progress: &dyn Progress) -> Result<Self> {
        let folder = Path::new(name);
        if folder.is_dir() {
            let hashes = FILES
                .iter()
                .map(|file| Fingerprint::of_file(&folder.join(file)))
                .collect::<Result<Vec<_>>>()?;
            return Self::new(folder.to_owned(), Fingerprint::of_value(&hashes)?.to_string());
        }
        let (id, revision) = name.split_once('@').unwrap_or((name, "main"));
        if id.split('/').count() > 2 || !id.split('/').chain([revision]).all(is_plain_name) {
            return Err(Error::Usage(format!(
                "the model {name:?} is neither a folder nor a Hugging Face id"
            )));
        }
        Hub::from_environment()?.fetch(id, revision, progress)
    }

    /// Returns the hub model `id` if all its files are in the cache. Makes no request.
    pub fn cached(id: &str) -> Option<Self> {
        Hub { offline: true, ..Hub::from_environment().ok()? }.fetch(id, "main", &Silent).ok()
    }

    /// The folder of the hub cache.
    pub fn cache() -> Result<PathBuf> {
        Hub::from_environment().map(|hub| hub.cache)
    }

    fn new(folder: PathBuf, revision: String) -> Result<Self> {
        let weights = folder.join(WEIGHTS);
        Ok(Self { weight_bytes: fs::metadata(&weights).at(&weights)?.len(), folder, revision })
    }
}

/// Reads an environment variable. An empty one counts as unset.
fn env_var(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

struct Hub {
    cache: PathBuf,
    endpoint: String,
    offline: bool,
    client: HubClient,
}

impl Hub {
    fn from_environment() -> Result<Self> {
        let home = env_var("HF_HOME")
            .map(PathBuf::from)
            .or(crate::store::io::cache_home().map(|caches| caches.join("huggingface")));
        let saved_token =
            || Some(fs::read_to_string(home.as_ref()?.join("token")).ok()?.trim().to_owned());
        let cache = env_var("HF_HUB_CACHE")
            .map(PathBuf::from)
            .or(home.as_ref().map(|home| home.join("hub")));
        Ok(Self {
            cache: cache.ok_or_else(|| {
                Error::Usage("no home folder for the model cache; set HF_HOME".into())
            })?,
            endpoint: env_var("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            offline: env_var("HF_HUB_OFFLINE").is_some_and(|value| {
                ["1", "on", "true", "yes"].contains(&value.to_lowercase().as_str())
            }),
            client: HubClient::new(env_var("HF_TOKEN").or_else(saved_token)),
        })
    }

    /// Completes the model's snapshot in the cache. There, `refs/<revision>` names a commit, and
    /// `snapshots/<commit>/<file>` is a link to `blobs/<etag>`.
    fn fetch(&self, id: &str, revision: &str, progress: &dyn Progress) -> Result<ModelFiles> {
        let repository = self.cache.join(format!("models--{}", id.replace('/', "--")));
        let snapshot = |commit: &str| repository.join("snapshots").join(commit);
        let reference = repository.join("refs").join(revision);
        let known = fs::read_to_string(&reference)
            .map_or(revision.to_owned(), |commit| commit.trim().to_owned());
        let mut commit = snapshot(&known).is_dir().then_some(known);
        for file in FILES {
            if commit.as_ref().is_some_and(|commit| snapshot(commit).join(file).exists()) {
                continue;
            }
            if self.offline {
                return Err(Error::Model(format!(
                    "{id}: {file} is not in {}, and HF_HUB_OFFLINE is set",
                    self.cache.display()
                )));
            }
            let url = format!(
                "{}/{id}/resolve/{}/{file}",
                self.endpoint.trim_end_matches('/'),
                commit.as_deref().unwrap_or(revision)
            );
            let RemoteFile { commit: found, etag } = self.client.locate(&url, progress)?;
            let blob = repository.join("blobs").join(&etag);
            if !blob.exists() {
                create_parent(&blob)?;
                self.client.download(&url, &etag, &blob, &format!("download {file}"), progress)?;
            }
            link_blob(&blob, &etag, &snapshot(&found).join(file))?;
            if found != revision {
                create_parent(&reference)?;
                write_atomically(&reference, found.as_bytes())?;
            }
            commit = Some(found);
        }
        let revision = commit.unwrap_or_default();
        ModelFiles::new(snapshot(&revision), revision)
    }
}

fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).at(parent).map(|()| parent)
}

/// Links `file` to the blob, or moves the blob there if symbolic links are not available.
fn link_blob(blob: &Path, etag: &str, file: &Path) -> Result<()> {
    create_parent(file)?;
    #[cfg(unix)]
    if std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), file).is_ok() {
        return Ok(());
    }
    if file.exists() { Ok(()) } else { fs::rename(blob, file).at(file) }
}
