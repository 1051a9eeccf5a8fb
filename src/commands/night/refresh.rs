//! Decides whether a run builds its resources again. That takes time in proportion to the whole
//! corpus, so a job may put it off until a share of the corpus has changed.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::config::Share;
use crate::stages::resources::ListedResources;
use crate::stages::split::ChunkFile;
use crate::store::io::Fingerprint;

/// What a folder's resources were built from.
#[derive(Clone, Serialize, Deserialize)]
pub struct ResourceOrigin {
    /// The hash of the resources.
    pub content: Fingerprint,
    /// The hash of their settings, and of the annotator.
    settings: Fingerprint,
    /// The size of each chunk's text, by the chunk's hash.
    chunks: BTreeMap<String, u64>,
}

fn sizes(chunks: &[ChunkFile]) -> BTreeMap<String, u64> {
    chunks.iter().map(|chunk| (chunk.content.to_string(), chunk.facts.prose_bytes)).collect()
}

impl ResourceOrigin {
    pub fn new(content: Fingerprint, settings: Fingerprint, chunks: &[ChunkFile]) -> Self {
        Self { content, settings, chunks: sizes(chunks) }
    }

    /// The text that was added or the text that was removed since then, whichever is more, as a
    /// share of the text at that time. A changed chunk counts as both. The corpus is now `chunks`, and
    /// `unread` bytes of text that have not been split yet.
    pub fn change_to(&self, chunks: &[ChunkFile], unread: u64) -> f64 {
        let (then, now) = (&self.chunks, &sizes(chunks));
        let only_in = |own: &BTreeMap<String, u64>, other: &BTreeMap<String, u64>| -> u64 {
            own.iter().filter(|(hash, _)| !other.contains_key(*hash)).map(|(_, bytes)| bytes).sum()
        };
        (only_in(now, then) + unread).max(only_in(then, now)) as f64
            / then.values().sum::<u64>().max(1) as f64
    }

    /// The resources in `out`, if they are these, have these `settings`, and the corpus has changed
    /// by less than `threshold`.
    pub fn still_usable(
        &self,
        out: &Path,
        settings: Fingerprint,
        chunks: &[ChunkFile],
        threshold: Share,
    ) -> Option<ListedResources> {
        if self.settings != settings || self.change_to(chunks, 0) >= threshold.0 {
            return None;
        }
        // Resources that cannot be opened are built again, which repairs them.
        ListedResources::of(out).ok().filter(|listed| listed.content == self.content)
    }
}
