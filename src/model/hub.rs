//! Finds a model's files: in a folder, or on a Hugging Face hub through the standard cache.
//!
//! A cached model is used as it is, with no request, so a nightly job neither needs the network nor
//! changes when the hub does. `HF_HOME`, `HF_HUB_CACHE`, `HF_ENDPOINT`, `HF_TOKEN` and
//! `HF_HUB_OFFLINE` mean what they do in Python, and certificates are the system's.

use std::fs;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use sha2::{Digest, Sha256};
use ureq::tls::{RootCerts, TlsConfig};

use crate::error::{At, Error, Result};
use crate::progress::{Progress, Unit};
use crate::store::{Fingerprint, write_atomically};

pub const CONFIG: &str = "config.json";
pub const TOKENIZER: &str = "tokenizer.json";
pub const WEIGHTS: &str = "model.safetensors";
const FILES: [&str; 3] = [CONFIG, TOKENIZER, WEIGHTS];

pub struct ModelFiles {
    pub folder: PathBuf,
    /// The hub's commit, or a hash of a folder's files.
    pub revision: String,
    pub weight_bytes: u64,
}

impl ModelFiles {
    /// `name` is a folder, a hub id, or a hub id and a revision as `id@revision`.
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

    fn new(folder: PathBuf, revision: String) -> Result<Self> {
        let weights = folder.join(WEIGHTS);
        Ok(Self { weight_bytes: fs::metadata(&weights).at(&weights)?.len(), folder, revision })
    }
}

/// Whether a name is safe in a URL and as a file name.
fn is_plain_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

/// The folder under which programs keep their caches.
pub fn cache_home() -> Option<PathBuf> {
    variable("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .or_else(|| Some(std::env::home_dir()?.join(".cache")))
}

struct Hub {
    cache: PathBuf,
    endpoint: String,
    token: Option<String>,
    offline: bool,
    agent: ureq::Agent,
}

impl Hub {
    fn from_environment() -> Result<Self> {
        let home = variable("HF_HOME")
            .map(PathBuf::from)
            .or(cache_home().map(|caches| caches.join("huggingface")));
        let saved_token =
            || Some(fs::read_to_string(home.as_ref()?.join("token")).ok()?.trim().to_owned());
        let cache = variable("HF_HUB_CACHE")
            .map(PathBuf::from)
            .or(home.as_ref().map(|home| home.join("hub")));
        // rustls prefers aws-lc for its post-quantum exchange, but ring builds in a fraction of the time.
        #[allow(deprecated)]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls = TlsConfig::builder()
            .root_certs(RootCerts::PlatformVerifier)
            .unversioned_rustls_crypto_provider(provider);
        let config = ureq::Agent::config_builder()
            .tls_config(tls.build())
            .redirect_auth_headers(ureq::config::RedirectAuthHeaders::SameHost)
            .timeout_connect(Some(Duration::from_secs(30)))
            .timeout_recv_body(Some(Duration::from_secs(6 * 3600)))
            .user_agent(concat!("lexsub/", env!("CARGO_PKG_VERSION")));
        Ok(Self {
            cache: cache.ok_or_else(|| {
                Error::Usage("no home folder for the model cache; set HF_HOME".into())
            })?,
            endpoint: variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            token: variable("HF_TOKEN").or_else(saved_token),
            offline: variable("HF_HUB_OFFLINE").is_some_and(|value| {
                ["1", "on", "true", "yes"].contains(&value.to_lowercase().as_str())
            }),
            agent: config.build().into(),
        })
    }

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
            let [found, etag] = self.locate(&url)?;
            let blob = repository.join("blobs").join(&etag);
            if !blob.exists() {
                self.download(&url, &etag, &blob, &format!("download {file}"), progress)?;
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

    fn authorized<B>(&self, request: ureq::RequestBuilder<B>) -> ureq::RequestBuilder<B> {
        match &self.token {
            Some(token) => request.header("Authorization", format!("Bearer {token}")),
            None => request,
        }
    }

    /// The commit and the content hash of a file. The hub gives them before it redirects to storage.
    fn locate(&self, url: &str) -> Result<[String; 2]> {
        let ask = |redirects| {
            let request =
                self.authorized(self.agent.head(url)).config().max_redirects(redirects).build();
            let response = request.call().map_err(|cause| explain(url, cause))?;
            let header = |name| {
                Some(
                    response
                        .headers()
                        .get(name)?
                        .to_str()
                        .ok()?
                        .trim_start_matches("W/")
                        .trim_matches('"')
                        .to_owned(),
                )
            };
            let found =
                header("x-repo-commit").zip(header("x-linked-etag").or_else(|| header("etag")));
            Ok(found
                .map(<[String; 2]>::from)
                .filter(|names| names.iter().all(|name| is_plain_name(name))))
        };
        // A renamed model redirects to its new name first.
        let found = match ask(0)? {
            None => ask(1)?,
            found => found,
        };
        found.ok_or_else(|| {
            Error::Model(format!("{url}: the answer names no commit; is HF_ENDPOINT a hub?"))
        })
    }

    fn download(
        &self,
        url: &str,
        etag: &str,
        blob: &Path,
        name: &str,
        progress: &dyn Progress,
    ) -> Result<()> {
        let body = self
            .authorized(self.agent.get(url))
            .call()
            .map_err(|cause| explain(url, cause))?
            .into_body();
        let meter = progress.stage(name, body.content_length().unwrap_or(0), Unit::Bytes);
        let folder = create_parent(blob)?;
        let mut draft = tempfile::Builder::new()
            .suffix(".incomplete")
            .make_in(folder, |path| fs::File::create_new(path))
            .at(folder)?;
        let (mut body, mut hash, mut buffer) =
            (body.into_reader(), Sha256::new(), vec![0; 1 << 18]);
        loop {
            let read = body.read(&mut buffer).map_err(|cause| explain(url, cause.into()))?;
            if read == 0 {
                break;
            }
            hash.update(&buffer[..read]);
            draft.write_all(&buffer[..read]).at(folder)?;
            meter.advance(read as u64);
        }
        // Large files are named by their SHA-256, small ones by git's hash.
        if etag.len() == 64 && format!("{:x}", hash.finalize()) != etag {
            return Err(Error::Model(format!(
                "{url}: the download does not match its checksum; try again"
            )));
        }
        draft.as_file().sync_all().at(folder)?;
        draft.persist(blob).map(drop).map_err(|failure| failure.error).at(blob)
    }
}

fn explain(url: &str, cause: ureq::Error) -> Error {
    let advice = match cause {
        ureq::Error::StatusCode(401 | 403) => {
            "the model does not exist, or needs a token in HF_TOKEN"
        }
        ureq::Error::StatusCode(404) => {
            "the model needs config.json, tokenizer.json and model.safetensors"
        }
        _ => "give --model a folder to work offline, or use --method fast, which needs no model",
    };
    Error::Model(format!("cannot download {url} ({cause}): {advice}"))
}

fn create_parent(path: &Path) -> Result<&Path> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).at(parent).map(|()| parent)
}

fn link_blob(blob: &Path, etag: &str, file: &Path) -> Result<()> {
    create_parent(file)?;
    #[cfg(unix)]
    if std::os::unix::fs::symlink(Path::new("../../blobs").join(etag), file).is_ok() {
        return Ok(());
    }
    if file.exists() { Ok(()) } else { fs::rename(blob, file).at(file) }
}
