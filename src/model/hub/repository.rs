//! One model's folder in the cache that lexsub shares with Python's libraries, and the downloads
//! that fill it.
//!
//! There, `refs/<revision>` names a commit, `snapshots/<commit>/<file>` is a link to
//! `blobs/<etag>`, and `.no_exist/<commit>/<file>` records a file that the model lacks. Python
//! moves a ref whenever the hub does, so lexsub keeps its own copy in `.lexsub/refs/<revision>`.

use std::fs;
use std::path::{Path, PathBuf};

use super::download::{HubClient, RemoteFile, is_plain_name};
use super::environment::HubEnvironment;
use crate::error::{Error, IoContext, Result};
use crate::store::io::write_atomically;
use crate::util::progress::Progress;

const PINNED_REFS: &str = ".lexsub/refs";

pub struct Repository<'a> {
    id: &'a str,
    revision: &'a str,
    folder: PathBuf,
    /// What the revision stands for, once that is known.
    pub commit: Option<String>,
    hub: HubEnvironment,
    client: HubClient,
    progress: &'a dyn Progress,
}

impl<'a> Repository<'a> {
    pub fn open(
        hub: HubEnvironment,
        id: &'a str,
        revision: &'a str,
        progress: &'a dyn Progress,
    ) -> Self {
        let folder = hub.cache.join(format!("models--{}", id.replace('/', "--")));
        let named_in = |refs| {
            let commit = fs::read_to_string(folder.join(refs).join(revision)).ok()?;
            Some(commit.trim().to_owned()).filter(|commit| is_plain_name(commit))
        };
        let shared = named_in("refs").unwrap_or_else(|| revision.into());
        let shared = folder.join("snapshots").join(&shared).is_dir().then_some(shared);
        let (commit, client) =
            (named_in(PINNED_REFS).or(shared), HubClient::new(hub.token.clone()));
        Self { id, revision, folder, commit, hub, client, progress }
    }

    pub fn is_offline(&self) -> bool {
        self.hub.offline
    }

    fn at_commit(&self, kind: &str) -> PathBuf {
        self.folder.join(kind).join(self.commit.as_deref().unwrap_or(self.revision))
    }

    pub fn snapshot(&self) -> PathBuf {
        self.at_commit("snapshots")
    }

    /// Downloads `file` into the snapshot, unless it is there.
    pub fn require(&mut self, file: &str) -> Result<()> {
        if self.fetch(file)? {
            return Ok(());
        }
        let url = self.url(file);
        Err(Error::Model(format!(
            "cannot download {url}: no such model or revision, or it lacks {file}"
        )))
    }

    /// Like [`Self::require`], for a file that not every model has.
    pub fn fetch_if_present(&mut self, file: &str) -> Result<()> {
        let absent = self.at_commit(".no_exist").join(file);
        if !absent.exists() && !self.fetch(file)? {
            create_parent(&absent)?;
            fs::write(&absent, "").at(&absent)?;
        }
        Ok(())
    }

    /// Records the commit, so that later runs keep to it. A cache that cannot be written to is not
    /// moved by anyone else either, so a failure is ignored.
    pub fn pin(&self) {
        let pin = self.folder.join(PINNED_REFS).join(self.revision);
        if let Some(commit) =
            self.commit.as_ref().filter(|&commit| commit != self.revision && !pin.exists())
        {
            _ = create_parent(&pin).and_then(|()| write_atomically(&pin, commit.as_bytes()));
        }
    }

    fn url(&self, file: &str) -> String {
        let revision = self.commit.as_deref().unwrap_or(self.revision).replace('/', "%2F");
        format!("{}/{}/resolve/{revision}/{file}", self.hub.endpoint.trim_end_matches('/'), self.id)
    }

    /// Like [`Self::require`], but returns whether the model has the file.
    pub fn fetch(&mut self, file: &str) -> Result<bool> {
        if self.commit.is_some() && self.snapshot().join(file).exists() {
            return Ok(true);
        } else if self.hub.offline {
            let (id, snapshot) = (self.id, self.snapshot());
            return Err(Error::Model(format!(
                "{id}: {file} is not in {}, and HF_HUB_OFFLINE is set",
                snapshot.display()
            )));
        }
        let url = self.url(file);
        let Some(RemoteFile { commit, etag }) = self.client.locate(&url, self.progress)? else {
            return Ok(false);
        };
        let blob = self.folder.join("blobs").join(&etag);
        if !blob.exists() {
            create_parent(&blob)?;
            self.client.download(&url, &etag, &blob, &format!("download {file}"), self.progress)?;
        }
        let is_news = self.commit.replace(commit.clone()).is_none() && commit != self.revision;
        link_blob(&blob, &etag, &self.snapshot(), file)?;
        if is_news {
            let reference = self.folder.join("refs").join(self.revision);
            create_parent(&reference)?;
            let written = write_atomically(&reference, commit.as_bytes());
            // Another process that downloads the same model may have moved the draft into place.
            if !reference.exists() {
                written?;
            }
        }
        Ok(true)
    }
}

fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).at(parent)
}

/// Links `file` of the snapshot to the blob, or moves the blob there if symbolic links are not
/// available.
fn link_blob(blob: &Path, etag: &str, snapshot: &Path, file: &str) -> Result<()> {
    let link = snapshot.join(file);
    create_parent(&link)?;
    let target = format!("{}blobs/{etag}", "../".repeat(1 + file.split('/').count()));
    #[cfg(unix)]
    if std::os::unix::fs::symlink(target, &link).is_ok() {
        return Ok(());
    }
    if link.exists() { Ok(()) } else { fs::rename(blob, &link).at(&link) }
}
